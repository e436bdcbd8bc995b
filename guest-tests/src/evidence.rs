//! What the agent saw. It draws no conclusions: those are the judge's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_profiler::{
    Stack,
    native::Recording,
    sampler::{Place, Sample, Snapshot},
};

use crate::{
    core_file::CoreFile,
    program::{ProgramRun, TurnSamples},
    subject::SubjectOutput,
    truth::Truth,
    turn::Turn,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub guest: GuestIdentity,
    pub runs: Vec<WorkloadRun>,
    /// What each whole-system profiler wrote in all of the runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recordings: Vec<SubjectOutput>,
}

impl Evidence {
    /// Each output in which some subject has written a profile.
    pub fn profiles_mut(&mut self) -> Vec<&mut SubjectOutput> {
        let mut outputs: Vec<_> = self.recordings.iter_mut().collect();
        for run in &mut self.runs {
            match &mut run.outcome {
                Outcome::Sampled(sampled) => outputs.extend(&mut sampled.outputs),
                Outcome::Program(program) => {
                    for turn in &mut program.turns {
                        if let TurnSamples::Subject(output) = &mut turn.samples {
                            outputs.push(output);
                        }
                    }
                }
                Outcome::Hooked(_) | Outcome::Unsupported(_) | Outcome::Failed(_) => {}
            }
        }
        outputs
    }
}

/// Where the job really ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GuestIdentity {
    /// What `uname -m` prints.
    pub machine: String,
    /// What `uname -r` prints.
    pub kernel_release: String,
    /// The text of `/etc/os-release`, or else of `/usr/lib/os-release`.
    pub os_release: Option<String>,
    /// The [`hash`](crate::hash) of the job's module, if it can be read.
    pub module_hash: Option<u64>,
    /// What each subject says its version is.
    pub versions: Vec<SubjectOutput>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkloadRun {
    pub workload: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Sampled(Box<Sampled>),
    Hooked(Hooked),
    Program(ProgramRun),
    /// What the workload needs and the build lacks.
    Unsupported(String),
    /// Why the workload did not get ready or keep running, with its output.
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampled {
    pub truth: Truth,
    /// Our own profiler's samples by each way that was tried, in the blueprint's order.
    pub profiles: Vec<WayProfile>,
    /// Each subject's profile of each process.
    pub outputs: Vec<SubjectOutput>,
    /// The truth of each subject that had a run of the workload to itself, by the subject's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub own_truths: BTreeMap<String, Truth>,
    /// The subjects under whose flags the workload cannot run, each with the workload's reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unfit: BTreeMap<String, String>,
    /// The offsets that subjects report. They are asked with the first workload only.
    pub offsets: Vec<SubjectOutput>,
    /// The native samples of a workload that is unwound.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Result<Box<Recording>, String>>,
    /// The turn in which those were taken.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native_turn: Option<Box<Turn>>,
    /// A core of each parked process, if the job asks for them, or why there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cores: Vec<Result<CoreFile, String>>,
}

/// The two runs of a hooked workload.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hooked {
    /// The run whose calls the kernel's uprobes counted.
    pub plain: Counted,
    /// The run whose calls the hooks counted.
    pub patched: Counted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counted {
    pub output: String,
    pub calls: BTreeMap<String, u64>,
}

/// What our own profiler made of a workload by one way to the thread state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WayProfile {
    /// The way's name as the loader resolved it, such as `tlsdesc-static`.
    pub way: String,
    pub outcome: Result<WaySamples, String>,
    /// Snapshots taken after the samples: one of each parked process, or several of a churning one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<Snapshot>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaySamples {
    pub tallies: Vec<Tally>,
    /// Samples that a capture gives were taken in no turn.
    pub turn: Option<Turn>,
    /// What each of the blueprint's probes found, or `None` where it led to unmapped memory.
    pub probes: BTreeMap<String, Option<u64>>,
}

/// Samples of our own profiler that are all alike, and how many there are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub count: u32,
    pub pid: u32,
    pub tid: u32,
    /// The thread's identity, or `None` if it had no thread state.
    pub identity: Option<u64>,
    pub place: Place,
    pub stack: Stack,
}

impl Tally {
    pub fn of(sample: Sample, count: u32) -> Self {
        Self {
            count,
            pid: sample.pid,
            tid: sample.tid,
            identity: sample.identity,
            place: sample.place,
            stack: sample.stack,
        }
    }

    /// A thread has no frames before it starts to interpret, and after it is done.
    pub fn has_frames(&self) -> bool {
        self.identity.is_some() && self.stack.has_readable_frames()
    }
}
