//! The programs that are profiled, and where they lie in a guest.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use stackproof_profiler::Runtime;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    pub name: String,
    pub source: String,
}

/// The workloads of one folder, by name.
macro_rules! embedded {
    ($folder:literal, $extension:literal: $($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!("../workloads/", $folder, "/", stringify!($name), $extension)))),*]
    };
}

const CPYTHON: &[(&str, &str)] = embedded! {
    "cpython", ".py":
    stackproof chain threads recursion overflow callback fork calls coroutines exceptions syscalls gc lifecycle
    mixed hooks
};

const RUBY: &[(&str, &str)] = embedded! {
    "ruby", ".rb":
    stackproof chain threads recursion overflow callback fork ractors
    calls coroutines exceptions syscalls gc lifecycle yjit mixed hooks
};

/// A native workload is an argument of its program.
const NATIVE: &[(&str, &str)] = &[
    ("chain", ""),
    ("calls", ""),
    ("library", ""),
    ("signals", ""),
];

impl Workload {
    /// The same in every guest, because the paths show in stacks.
    pub const FOLDER: &str = "/stackproof";
    /// The library that gives workloads their `park` and `churn`.
    pub const SUPPORT: &str = "stackproof";
    /// The one that runs under hooks, and is not sampled.
    pub const HOOKS: &str = "hooks";
    /// The C library that it loads, as does `mixed`.
    pub const BRIDGE: &str = "/stackproof/bridge.so";

    /// Whether its samples have registers and stack memory.
    pub fn is_unwound(&self, runtime: Runtime) -> bool {
        runtime == Runtime::Native || self.name == "mixed"
    }

    pub fn built_in(runtime: Runtime) -> Vec<Self> {
        Self::embedded(runtime)
            .filter(|workload| workload.name != Self::SUPPORT)
            .collect()
    }

    pub fn support(runtime: Runtime) -> impl Iterator<Item = Self> {
        Self::embedded(runtime).filter(|workload| workload.name == Self::SUPPORT)
    }

    pub const fn extension(runtime: Runtime) -> &'static str {
        match runtime {
            Runtime::Cpython => "py",
            Runtime::Ruby => "rb",
            Runtime::Native => "c",
        }
    }

    /// How many of a blueprint's ways this workload is sampled by. Only `chain` takes them
    /// all, because some ways know of just one thread.
    pub fn ways_to_try(&self, offered: usize) -> usize {
        if self.name == "chain" {
            offered
        } else {
            offered.min(1)
        }
    }

    /// Its file in the guest.
    pub fn path(&self, runtime: Runtime) -> PathBuf {
        format!(
            "{}/{}.{}",
            Self::FOLDER,
            self.name,
            Self::extension(runtime)
        )
        .into()
    }

    fn embedded(runtime: Runtime) -> impl Iterator<Item = Self> {
        let files = match runtime {
            Runtime::Cpython => CPYTHON,
            Runtime::Ruby => RUBY,
            Runtime::Native => NATIVE,
        };
        files.iter().map(|&(name, source)| Self {
            name: name.into(),
            source: source.into(),
        })
    }
}
