//! What the orchestrator asks of the agent.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Blob, Blueprint, hooks::Patch};

use crate::{
    program::Program,
    subject::{Mode, SubjectCommands},
    workload::{Script, Workload},
};

/// Every path in a job is the guest's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub command: PathBuf,
    /// The arguments that stand between the command and each workload.
    pub flags: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The ELF file that holds the interpreter: the command itself, or a library that it loads.
    pub module: PathBuf,
    /// Without a blueprint, stackproof's own profiler reads no interpreter.
    pub blueprint: Option<Blueprint>,
    /// Blueprints that each have one wrong fact. Snapshots keep what these read as well.
    pub mutants: Vec<Blueprint>,
    /// The files that give workloads their `park` and `churn`.
    pub library: Vec<Script>,
    /// The content of [`BRIDGE`](crate::BRIDGE).
    pub bridge: Blob,
    /// Whether the agent takes native samples of the workloads that are unwound.
    pub unwinds: bool,
    pub patches: Vec<Patch>,
    pub subjects: Vec<SubjectCommands>,
    /// The highest rate that a subject is asked for on a process with several threads.
    pub max_hertz_on_threads: Option<u32>,
    /// Whether a launched workload is told to end by SIGINT, and not by SIGTERM.
    pub ends_by_interrupt: bool,
    /// Whether the guest's processor is emulated, and so is many times slower than a real one.
    pub is_emulated: bool,
    /// Whether each parked process leaves a core file.
    pub dumps_cores: bool,
    /// The rows and columns of a terminal, which the agent opens in place of running workloads.
    pub terminal: Option<[u16; 2]>,
    /// Where the kernel keeps the thread pointer. With `None`, the agent reads it from the BTF.
    pub tpbase: Option<u64>,
    pub workloads: Vec<Workload>,
    /// The workloads that may start while the one before them is sampled, if that is named here too.
    pub may_overlap: BTreeSet<String>,
    /// How to start each of the workloads that are programs, by its name.
    pub programs: BTreeMap<String, Program>,
    /// Our own profiler's samples for each second of processor time. At 0 its clock never fires.
    pub hertz: u32,
    /// Whether to have the kernel's verifier refuse the sampler, to show that this is caught.
    pub provoke_verifier: bool,
    /// Whether to load the sampler without privileges, to show that the machine gets the blame.
    pub provoke_denial: bool,
    /// How long a workload may take to park.
    pub patience: Duration,
}

impl Job {
    /// The usual rate is a prime, so that it keeps step with no timer of the interpreter's.
    pub const HERTZ: u32 = 997;

    pub fn has_a_system_subject(&self) -> bool {
        let mut subjects = self.subjects.iter();
        subjects.any(|subject| subject.mode == Mode::System)
    }
}
