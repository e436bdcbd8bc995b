//! One build on one architecture and backend, with all that is needed to run it.

use std::sync::Arc;

use stackproof_guest::Workload;
use stackproof_images::KernelSource;
use stackproof_profiler::{Arch, Runtime};

use super::{Minors, Name, Profiler, Setup};

#[derive(Clone, Debug)]
pub struct Cell {
    pub distro: Name,
    pub build: Name,
    pub arch: Arch,
    pub backend: Backend,
    /// The `auto` backend chose the backend, so a machine that cannot run the cell leaves it out.
    pub auto: bool,
    pub runtime: Runtime,
    pub setup: Setup,
    /// Why the build's range of versions could not be expanded.
    pub unresolved: Option<String>,
    /// Equal for cells that share a root filesystem.
    pub source_key: String,
    /// Whether stackproof's own profiler runs.
    pub own: bool,
    pub profilers: Vec<Arc<Profiler>>,
    pub workloads: Vec<Workload>,
    /// No selector has taken any of its workloads away.
    pub has_all_workloads: bool,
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
        self.has_all_workloads &= self.workloads.iter().all(|workload| keep(&workload.name));
        self.workloads.retain(|workload| keep(&workload.name));
    }
}
