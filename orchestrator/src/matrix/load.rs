//! Reads a matrix, and refuses one that cannot be run.

use std::path::Path;

use serde_json::json;
use stackproof_images::Source;

use super::{file::Matrix, flaw::Flaw, validate, workloads};
use crate::{
    languages,
    yaml::{self, Document},
};

impl Matrix {
    pub fn load(path: &Path) -> Result<Self, yaml::Error> {
        Self::of(&Document::read(path)?, path)
    }

    /// The project's own matrix, as if it lay at `path`.
    pub fn built_in(path: &Path) -> Result<Self, yaml::Error> {
        Self::of(
            &Document::new(path, include_str!("../../../matrix.yaml")),
            path,
        )
    }

    pub fn of(document: &Document, path: &Path) -> Result<Self, yaml::Error> {
        let mut matrix: Self = document.parse_leniently()?;
        let folder = path.parent().unwrap_or(path);
        let at_its_line = |flaw: Flaw| document.error_at(&flaw.place, flaw.message);
        matrix.folder = folder.to_owned();
        matrix.golden = folder.join(&matrix.golden);
        matrix.own_workloads =
            workloads::read(folder, &matrix.workload_files).map_err(at_its_line)?;
        validate::check(&matrix).map_err(at_its_line)?;
        Ok(matrix)
    }

    /// Keeps the profilers, workloads and timeouts, and replaces the builds by one: `history/NAME`,
    /// on Debian's stable kernel.
    pub fn with_only(self, name: &str, source: Source, command: &str) -> anyhow::Result<Self> {
        let runtime = &languages::guess(command).name;
        let build = json!({ "runtime": runtime, "command": command, "kernels": ["stable"] });
        let Self {
            kernels,
            mut distros,
            defaults,
            ..
        } = serde_json::from_value(json!({
            "version": 1,
            "kernels": { "stable": { "debian": "trixie" } },
            "distros": { "history": { "builds": { name: build } } },
        }))?;
        for build in distros
            .values_mut()
            .flat_map(|distro| distro.builds.values_mut())
        {
            build.source = Some(source.clone());
        }
        Ok(Self {
            kernels,
            distros,
            defaults,
            known: Vec::new(),
            ..self
        })
    }
}
