//! A subject as a cell runs it.

use std::{collections::BTreeMap, path::PathBuf};

use stackproof_guest::{Language, Mode, SubjectCommands};
use stackproof_images::{go, pip::Requirements};
use stackproof_profiler::Arch;

use super::{reading::Reading, releases::Releases};
use crate::additions::Folder;

#[derive(Clone, Debug)]
pub struct Subject {
    /// What depends on the files is filled in when they are placed in a guest.
    pub commands: SubjectCommands,
    /// How it is started, as that was written, for the report.
    pub command_line: String,
    pub binaries: BTreeMap<Arch, PathBuf>,
    pub(super) sources: Sources,
    pub(super) releases: Option<Releases>,
    pub(super) converter: Option<Converter>,
    pub reading: Reading,
    pub languages: Vec<&'static Language>,
    /// The least memory that its guest needs, in MiB.
    pub memory: u32,
}

/// Where a subject's files come from, beside a binary.
#[derive(Clone, Debug)]
pub(super) struct Sources {
    pub wheels: Requirements,
    /// Whether the wheels hold a program that needs no interpreter.
    pub is_standalone: bool,
    pub packages: Vec<String>,
    pub go: Option<go::Program>,
    /// Whether the wheels, the packages and the program in Go are an adapter's, which a binary takes the place of.
    pub are_a_fallback: bool,
    pub files: Option<Folder>,
    /// The name of the file among these that `{profiler}` stands for.
    pub program: String,
}

/// A command of the host that turns a subject's output into its `format`.
#[derive(Clone, Debug)]
pub(super) struct Converter {
    pub words: Vec<String>,
    pub working_folder: PathBuf,
}

impl Subject {
    pub fn name(&self) -> &str {
        &self.commands.name
    }

    pub fn reads(&self, language: &Language) -> bool {
        self.languages.iter().any(|read| read.name == language.name)
    }

    /// Whether its wheels, its packages and its program in Go are installed for this architecture.
    pub fn uses_archives(&self, arch: Arch) -> bool {
        let sources = &self.sources;
        let is_replaced = sources.are_a_fallback && self.binaries.contains_key(&arch);
        let has_none =
            sources.wheels.is_empty() && sources.packages.is_empty() && sources.go.is_none();
        !is_replaced && !has_none
    }

    /// Whether the interpreter itself loads what its packages hold.
    pub fn is_loaded_from_packages(&self) -> bool {
        self.commands.mode == Mode::Launch
            && !self.sources.packages.is_empty()
            && !self.commands.takes("{profiler}")
    }

    /// Why it is not run on this release of an interpreter.
    pub fn why_unclaimed(&self, language: &Language, release: &str, arch: Arch) -> Option<String> {
        let releases = self.releases.as_ref()?;
        let is_another_version = releases.are_of_a_pin && !self.uses_archives(arch);
        let range = releases
            .of(&language.name)
            .filter(|_| !is_another_version)?;
        (!range.includes(release)).then(|| format!("it claims only the releases {range}"))
    }
}
