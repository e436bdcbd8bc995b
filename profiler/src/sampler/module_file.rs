//! The interpreter's file, at the addresses at which a process has mapped it.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use crate::{Memory, maps::Mapping};

/// This is what the process holds in each page that it has not touched, and it outlasts the process.
#[derive(Debug)]
pub(super) struct ModuleFile {
    file: Option<File>,
    mappings: Vec<Mapping>,
}

impl ModuleFile {
    /// If the file cannot be opened, nothing can be read from the result.
    pub(super) fn open(pid: u32, module: &Path, all: &[Mapping]) -> Self {
        let own = all.iter().filter(|mapping| mapping.path == module);
        let mappings: Vec<_> = own.cloned().collect();
        Self {
            file: mappings.first().and_then(|mapping| mapping.open(pid)),
            mappings,
        }
    }
}

impl Memory for ModuleFile {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        let mut mappings = self.mappings.iter();
        let mapping = mappings.find(|mapping| mapping.range.contains(&address))?;
        let offset = mapping.file_offset + (address - mapping.range.start);
        self.file.as_ref()?.read_exact_at(into, offset).ok()
    }
}
