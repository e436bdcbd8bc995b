//! One build on one architecture and backend, with all that is needed to run it.

use stackproof_guest::Workload;
use stackproof_profiler::{Arch, Runtime};

use super::{Kernel, Listed, Name};

#[derive(Clone, Debug)]
pub struct Cell {
    pub distro: Name,
    pub build: Name,
    pub arch: Arch,
    pub venue: Venue,
    pub runtime: Runtime,
    pub suite: Name,
    pub packages: Vec<Name>,
    pub debug_packages: Vec<Name>,
    pub command: String,
    pub workloads: Vec<Workload>,
}

/// Where a cell runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Venue {
    /// `auto` says that a machine without QEMU leaves the cell out, and does not fail it.
    Qemu {
        name: Name,
        kernel: Kernel,
        auto: bool,
    },
    Static,
}

impl Venue {
    /// The last part of a cell's id.
    pub fn label(&self) -> String {
        match self {
            Self::Qemu { name, .. } => format!("qemu-{name}"),
            Self::Static => "static".to_owned(),
        }
    }

    pub fn kernel(&self) -> Option<&Name> {
        match self {
            Self::Qemu { name, .. } => Some(name),
            Self::Static => None,
        }
    }
}

impl Cell {
    pub(super) fn new(listed: &Listed<'_>, arch: Arch, venue: Venue) -> Self {
        let runtime = listed.build.runtime.0;
        Self {
            distro: listed.distro_name.clone(),
            build: listed.name.clone(),
            arch,
            venue,
            runtime,
            suite: listed.distro.debian.clone(),
            packages: listed.build.packages.clone(),
            debug_packages: listed.build.debug_packages.clone(),
            command: listed.build.command.clone(),
            workloads: Workload::built_in(runtime),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/{}/{}/{}", self.distro, self.build, self.arch, self.venue.label())
    }

    pub fn has_all_workloads(&self) -> bool {
        self.workloads.len() == Workload::built_in(self.runtime).len()
    }
}
