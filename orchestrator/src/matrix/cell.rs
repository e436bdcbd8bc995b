//! One build on one architecture and backend, with all that is needed to run it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use stackproof_guest::{Language, Mode, Reader, Workload};
use stackproof_images::{KernelSource, Source, Suite};
use stackproof_profiler::Arch;

use crate::{
    additions::Build,
    golden::{KERNELS, Store},
    program::ProgramSetup,
    subject::{Destination, OWN_PROFILER, Subject},
    survey::{Setup, SurveyedBuild},
    values::Name,
};

/// Gives each minor version in a source's range, with the source narrowed to it.
pub type Minors<'a> = &'a dyn Fn(&Source, Arch) -> Result<Vec<(String, Source)>, String>;

#[derive(Clone, Debug)]
pub struct Cell {
    pub distro: Name,
    pub build: Name,
    pub arch: Arch,
    pub backend: Backend,
    /// Whether `auto` chose the backend. A machine that cannot run such a cell leaves it out.
    pub auto: bool,
    pub language: &'static Language,
    pub setup: Setup,
    /// The Debian suite of the distro, if it has one.
    pub suite: Option<Suite>,
    /// Why the build's range of versions could not be expanded.
    pub unresolved: Option<String>,
    /// This key is equal for cells that share a root filesystem.
    pub source_key: String,
    pub runs_own_profiler: bool,
    pub subjects: Vec<Arc<Subject>>,
    /// The selected profilers that do not read the language.
    pub unread_by: Vec<String>,
    /// The workloads that run.
    pub workloads: Vec<Workload>,
    /// All the workloads of the build, whatever was selected.
    pub all_workloads: Arc<[Workload]>,
    /// The programs in the build's language, by their names. Only those among the workloads run.
    pub programs: BTreeMap<String, Arc<ProgramSetup>>,
}

/// Where a cell runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Backend {
    Qemu { name: Name, kernel: KernelSource },
    Docker,
    Static,
}

impl Backend {
    /// The last part of a cell's id.
    pub fn label(&self) -> String {
        match self {
            Self::Qemu { name, .. } => format!("qemu-{name}"),
            Self::Docker => "docker".to_owned(),
            Self::Static => "static".to_owned(),
        }
    }

    pub fn kernel(&self) -> Option<&Name> {
        match self {
            Self::Qemu { name, .. } => Some(name),
            Self::Docker | Self::Static => None,
        }
    }
}

impl Cell {
    pub fn id(&self) -> String {
        format!(
            "{}/{}/{}/{}",
            self.distro,
            self.build,
            self.arch,
            self.backend.label()
        )
    }

    /// The names of the selected profilers that read the cell's language.
    pub fn profilers(&self) -> impl Iterator<Item = &str> {
        let own = if self.runs_own_profiler {
            Some(OWN_PROFILER)
        } else {
            None
        };
        own.into_iter()
            .chain(self.subjects.iter().map(|subject| subject.name()))
    }

    pub(super) fn has_a_profiler(&self) -> bool {
        self.profilers().next().is_some()
    }

    /// The selected profilers that cannot be judged in this cell, each with the reason.
    pub fn not_judged(&self) -> BTreeMap<String, String> {
        let mut reasons = BTreeMap::new();
        for name in &self.unread_by {
            reasons.insert(
                name.clone(),
                format!("it does not read {}", self.language.name),
            );
        }
        for subject in &self.subjects {
            if let Some(reason) = self.why_unfit(subject) {
                reasons.insert(subject.name().into(), reason.into());
            }
        }
        reasons
    }

    /// Why a subject that reads the language cannot run here, whatever the build's release is.
    pub fn why_unfit(&self, subject: &Subject) -> Option<&'static str> {
        let is_debians = matches!(self.setup.source, Source::Debian(_));
        match self.backend {
            Backend::Static => Some("the static backend has no guest"),
            Backend::Docker if subject.commands.mode == Mode::System => {
                Some("in a container it would sample the host")
            }
            _ if subject.is_loaded_from_packages() && !is_debians => {
                Some("its packages are made for Debian's own interpreter")
            }
            _ => None,
        }
    }

    /// Where the cell's subjects are installed. `results` is left out of their files.
    pub fn destination(
        &self,
        build: Build,
        surveyed: &SurveyedBuild,
        results: &Path,
    ) -> Destination {
        Destination {
            build,
            arch: self.arch,
            language: self.language,
            suite: self.suite.clone(),
            interpreter: surveyed.command.clone(),
            module: surveyed.module.clone(),
            results: results.into(),
        }
    }

    /// Whether no profiler samples in this cell, because ours only finds the language's facts.
    pub fn judges_facts_alone(&self) -> bool {
        self.language.reader == Some(Reader::FactsAlone) && self.subjects.is_empty()
    }

    pub fn has_all_workloads(&self) -> bool {
        let is_run = |name: &str| self.workloads.iter().any(|workload| workload.name == name);
        self.all_workloads
            .iter()
            .all(|workload| is_run(&workload.name))
    }

    pub fn build_golden(&self, store: &Store) -> PathBuf {
        store.path(&self.distro, &self.build, self.arch)
    }

    pub fn kernel_golden(&self, store: &Store) -> Option<PathBuf> {
        Some(store.path(KERNELS, self.backend.kernel()?, self.arch))
    }

    /// If the range cannot be listed, the cell stays, and will be an `error`.
    pub(super) fn for_each_minor(self, minors: Minors<'_>) -> Vec<Self> {
        let narrowed = |(minor, source): (String, _)| {
            let setup = Setup {
                source,
                command: self.setup.command.replace("{minor}", &minor),
                ..self.setup.clone()
            };
            let source_key = format!("{} {minor}", self.source_key);
            Ok(Self {
                build: format!("{}{minor}", self.build).parse()?,
                setup,
                source_key,
                ..self.clone()
            })
        };
        let found = minors(&self.setup.source, self.arch).and_then(|minors| {
            minors
                .into_iter()
                .map(narrowed)
                .collect::<Result<Vec<_>, String>>()
        });
        match found {
            Ok(cells) if !cells.is_empty() => cells,
            other => vec![Self {
                unresolved: Some(other.err().unwrap_or("no version is in its range".into())),
                ..self
            }],
        }
    }

    pub(super) fn keep_workloads(&mut self, keep: impl Fn(&str) -> bool) {
        self.workloads.retain(|workload| keep(&workload.name));
    }
}
