//! A program that is profiled, and how it is sampled.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Where workloads lie. It is the same in every guest, because their paths show in stacks.
pub const GUEST_FOLDER: &str = "/stackproof";
/// The C library that mixed and hooked workloads load.
pub const BRIDGE: &str = "/stackproof/bridge.so";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workload {
    pub name: String,
    pub sampling: Sampling,
    /// A workload that is compiled into its program has no script.
    pub script: Option<Script>,
}

/// A text file that the agent writes in the guest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    pub path: PathBuf,
    pub text: String,
}

/// What stackproof's own profiler does with a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Walks the interpreter's frames, by the preferred way to the thread state.
    FirstWay,
    /// Walks them by each way in turn. Such a workload has one thread, as some ways know no other.
    EveryWay,
    /// Walks them by the preferred way, and then again with the native frames among them.
    Mixed,
    /// Unwinds the native stack of a program that has no interpreter.
    Unwound,
    /// Takes no samples, and runs the workload with its interpreter's functions hooked.
    Hooked,
    /// Follows an unmodified program and its children, by the preferred way.
    Program,
}

impl Sampling {
    /// How many of a blueprint's ways are put to the proof.
    pub fn ways_to_try(self, offered: usize) -> usize {
        match self {
            Self::EveryWay => offered,
            Self::FirstWay | Self::Mixed => offered.min(1),
            Self::Unwound | Self::Hooked | Self::Program => 0,
        }
    }

    /// Whether samples have to bring registers and stack memory.
    pub fn unwinds(self) -> bool {
        matches!(self, Self::Mixed | Self::Unwound)
    }
}

impl Workload {
    /// The word on the command line that selects this workload.
    pub fn argument(&self) -> String {
        match &self.script {
            Some(script) => script.path.display().to_string(),
            None => self.name.clone(),
        }
    }
}
