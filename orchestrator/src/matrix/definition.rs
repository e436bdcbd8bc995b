//! What a matrix says of a cell, as a digest, and the files of the user's that it names.

use std::path::PathBuf;

use serde_json::json;
use sha2::{Digest, Sha256};
use stackproof_images::KernelSource;
use stackproof_profiler::Arch;

use super::{cell::Cell, file::Matrix, kernel::KernelEntry, shard::source_key};

impl Matrix {
    /// The SHA-256 of the keys that make a cell what it is, wherever the matrix lies. Stored results
    /// hold it, so a new key may show only where it is set.
    pub fn definition_of(&self, cell: &Cell) -> String {
        let distro = self.distros.get(&cell.distro);
        let build = distro.and_then(|distro| distro.builds.get(&cell.build));
        let entry = cell
            .backend
            .kernel()
            .and_then(|name| self.kernels.get(name));
        let kernel = match entry.and_then(|entry| entry.source("".as_ref(), cell.arch)) {
            Some(KernelSource::Debian { suite, flavour }) => json!([suite.name, flavour]),
            Some(KernelSource::Path { image, modules }) => json!([image, modules]),
            Some(KernelSource::Installed(source)) => json!(source_key(cell.arch, Some(&source))),
            Some(KernelSource::Archive(location)) => json!(location.name()),
            None => json!(null),
        };
        let setup = &cell.setup;
        let mut keys = json!([
            cell.language.name,
            cell.source_key,
            setup.command,
            setup.strip,
            setup.library,
            setup.env,
            setup.watch,
            setup.hooks,
            build.and_then(|build| build.workloads.as_ref()),
            self.own_scripts(&cell.language.name),
            kernel,
        ]);
        if !setup.flags.is_empty() {
            keys = json!([keys, setup.flags]);
        }
        if let Some(headers) = build.and_then(|build| build.headers) {
            keys = json!([keys, headers]);
        }
        hex::encode(Sha256::digest(keys.to_string()))
    }

    /// The SHA-256 of the user's own workloads, if there are any.
    pub fn digest_of_own_workloads(&self) -> Option<String> {
        if self.own_workloads.is_empty() {
            return None;
        }
        let languages = self.own_workloads.keys();
        let scripts: Vec<_> = languages.map(|name| self.own_scripts(name)).collect();
        Some(hex::encode(Sha256::digest(json!(scripts).to_string())))
    }

    /// The name and the text of each of the user's workloads in a language.
    fn own_scripts(&self, language: &str) -> Vec<[&str; 2]> {
        let workloads = self.own_workloads.get(language).into_iter().flatten();
        workloads
            .filter_map(|workload| Some([&*workload.name, &*workload.script.as_ref()?.text]))
            .collect()
    }

    /// The workloads, requirements, keyrings, saved images, tarballs and kernels that the matrix names by a path.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = self.workload_files.clone();
        let programs = self.programs.values();
        files.extend(programs.filter_map(|program| Some(program.requirements()?.to_owned())));
        files.extend(
            self.distros
                .values()
                .filter_map(|distro| distro.keyring.clone()),
        );
        let images = self
            .builds()
            .filter_map(|listed| listed.build.image.as_ref());
        files.extend(
            images
                .filter(|image| image.starts_with(['.', '/']))
                .map(PathBuf::from),
        );
        for archives in self
            .builds()
            .filter_map(|listed| listed.build.archive.as_ref())
        {
            let written = Arch::ALL.into_iter().filter_map(|arch| archives.get(arch));
            files.extend(
                written
                    .filter(|text| !text.contains("://"))
                    .map(PathBuf::from),
            );
        }
        files.extend(self.kernels.values().flat_map(KernelEntry::files));
        files.iter().map(|file| self.folder.join(file)).collect()
    }
}
