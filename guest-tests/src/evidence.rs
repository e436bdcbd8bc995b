//! What the agent saw. It draws no conclusions: those are the judge's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_profiler::{
    Stack,
    native::Recording,
    sampler::{Place, Sample, Snapshot},
};

use crate::{Output, Truth};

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
    /// What each other profiler says its version is.
    pub versions: Vec<Output>,
}

/// One workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub workload: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Sampled(Sampled),
    Hooked(Hooked),
    /// What the workload needs and the build lacks.
    Unsupported(String),
    /// Why the workload did not get ready or keep running, with its output.
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampled {
    pub truth: Truth,
    /// One for each way that was tried, in the blueprint's order.
    pub profiles: Vec<Profile>,
    /// Of the other profilers, for each process.
    pub outputs: Vec<Output>,
    /// Of those that report offsets, with the first workload.
    pub offsets: Vec<Output>,
    /// Of a workload that is unwound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Result<Box<Recording>, String>>,
}

/// Two runs of one workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooked {
    /// With its calls counted by the kernel's uprobes.
    pub plain: Counted,
    /// With them counted by the hooks.
    pub patched: Counted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    pub output: String,
    pub calls: BTreeMap<String, u64>,
}

/// What the profiler made of a process by one way to the thread state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// As the loader resolved it, such as `tlsdesc-static`.
    pub way: String,
    pub outcome: Result<Samples, String>,
    /// Of each parked process, taken after its samples.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<Snapshot>,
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

impl Tally {
    pub fn of(
        Sample {
            tid,
            identity,
            place,
            stack,
            ..
        }: Sample,
        count: u32,
    ) -> Self {
        Self {
            count,
            tid,
            identity,
            place,
            stack,
        }
    }

    /// A thread has none before it starts to interpret, and after it is done.
    pub fn has_frames(&self) -> bool {
        self.identity.is_some() && self.stack.has_readable_frames()
    }

    pub fn sum<'a>(tallies: impl IntoIterator<Item = &'a Self>) -> u64 {
        tallies
            .into_iter()
            .map(|tally| u64::from(tally.count))
            .sum()
    }
}
