//! What the agent saw. It draws no conclusions: those are the judge's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Frame, Stack, sampler::Place};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub guest: Guest,
    pub runs: Vec<Run>,
}

/// Where the job really ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guest {
    /// `uname -m`
    pub machine: String,
    /// `uname -r`
    pub kernel_release: String,
    /// The text of `/etc/os-release`, or else of `/usr/lib/os-release`.
    pub os_release: Option<String>,
    /// The [`hash`](crate::hash) of the job's module, if it can be read.
    pub module_hash: Option<u64>,
}

/// One process of one workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub workload: String,
    /// The error says why the workload did not park or stay parked, with its output.
    pub outcome: Result<Parked, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parked {
    pub truth: Vec<Truth>,
    /// One for each way that was tried, in the blueprint's order.
    pub profiles: Vec<Profile>,
}

/// What the interpreter itself says of one parked thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truth {
    pub name: String,
    pub tid: u32,
    /// The address of CPython's thread state, or of Ruby's `Thread`.
    pub identity: u64,
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// What a probe should find, by the fact that it tests.
    pub probes: BTreeMap<String, u64>,
}

/// What the profiler made of a process by one way to the thread state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// As the loader resolved it, such as `tlsdesc-static`.
    pub way: String,
    pub outcome: Result<Samples, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Samples {
    pub tallies: Vec<Tally>,
    /// What each of the blueprint's probes found; `None` where it led to unmapped memory.
    pub probes: BTreeMap<String, Option<u64>>,
}

/// Samples that are all alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u32,
    pub tid: u32,
    /// `None` if the thread had no thread state.
    pub identity: Option<u64>,
    pub place: Place,
    pub stack: Stack,
}
