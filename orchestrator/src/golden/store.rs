//! Where goldens lie, and how they are read and written.

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use stackproof_profiler::{Arch, Value};

use super::content::Golden;
use crate::{
    files,
    yaml::{self, Document},
};

/// The folder of the kernels' goldens, beside those of the distros.
pub const KERNELS: &str = "kernels";

const HEADING: &str = "# Written by `stackproof bless` from a run that agreed with truth.\n";

#[derive(Clone, Debug)]
pub struct Store(pub PathBuf);

impl Store {
    pub fn path(&self, distro: &str, build: &str, arch: Arch) -> PathBuf {
        self.0.join(format!("{distro}/{build}/{arch}.yaml"))
    }

    pub fn files(&self) -> BTreeSet<PathBuf> {
        let entries = walkdir::WalkDir::new(&self.0)
            .min_depth(3)
            .max_depth(3)
            .into_iter()
            .flatten();
        entries
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.extension() == Some("yaml".as_ref()))
            .collect()
    }
}

impl Golden {
    pub fn read(path: &Path) -> Result<Option<Self>, yaml::Error> {
        match Document::read(path) {
            Err(error) if error.is_not_found() => Ok(None),
            document => document?.parse().map(Self::with_numbers_unquoted).map(Some),
        }
    }

    /// A quoted `"72"` would otherwise drift to `72`.
    fn with_numbers_unquoted(mut self) -> Self {
        for value in self.facts.values_mut() {
            if let Ok(number) = value.to_string().parse() {
                *value = Value::Number(number);
            }
        }
        self
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        let text = serde_yaml::to_string(self).map_err(io::Error::other)?;
        files::replace(path, format!("{HEADING}{text}").as_bytes())
    }
}
