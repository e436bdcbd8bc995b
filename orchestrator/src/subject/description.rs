//! A subject as a cell runs it.

use std::{collections::BTreeMap, path::PathBuf};

use stackproof_guest::{Language, SubjectCommands};
use stackproof_profiler::Arch;

use super::{conventions::Conventions, formats::OutputFormat};

#[derive(Clone, Debug)]
pub struct Subject {
    /// The `program` of these commands is filled in when the files are placed in a guest.
    pub commands: SubjectCommands,
    /// The main command as it was written, for the report.
    pub command_line: String,
    pub binaries: BTreeMap<Arch, PathBuf>,
    pub(super) format: OutputFormat,
    pub(super) conventions: Conventions,
    pub languages: Vec<&'static Language>,
    /// The least memory that its guest needs, in MiB.
    pub memory: u32,
}

impl Subject {
    pub fn name(&self) -> &str {
        &self.commands.name
    }

    pub fn reads(&self, language: &Language) -> bool {
        self.languages.iter().any(|read| read.name == language.name)
    }
}
