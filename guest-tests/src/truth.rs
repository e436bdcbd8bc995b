//! What a workload says of itself, and how many samples it takes to hold a profiler against that.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Arch, Frame, Stack, sampler::Place};

/// The samples with a thread state that our own profiler has to take of each parked thread.
pub const SAMPLES_PER_THREAD: u64 = 50;
/// The samples with frames that it has to take of a churning workload as a whole.
pub const SAMPLES_PER_CHURN: u64 = 500;
/// The samples that it takes of a workload with clocks, which set how exactly it is weighed.
pub const SAMPLES_PER_WEIGHING: u64 = 1500;
/// The right samples that have to land in each of a workload's places.
pub const SAMPLES_PER_PLACE: u64 = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truth {
    /// The parked threads, or the one that churns.
    pub threads: Vec<Thread>,
    /// Only a churning workload has traced calls.
    pub calls: Option<Calls>,
    /// Where the workload spends its time, so that samples have to land there.
    pub places: BTreeSet<Place>,
    /// The crossings into C of a mixed workload, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crossings: Vec<Crossing>,
    /// The ids of threads that the interpreter runs for itself, such as a timer. They have no frames.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub service_threads: BTreeSet<u32>,
}

/// The workload's own C functions, where they lie between the interpreter's frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    /// How many of the interpreter's frames are outside these functions.
    pub depth: usize,
    pub functions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub name: String,
    pub pid: u32,
    /// A thread that the interpreter moves between native threads has no id of the kernel's.
    pub tid: Option<u32>,
    /// The address by which the interpreter itself knows the thread.
    pub identity: u64,
    /// The thread's backtrace, outermost frame first.
    pub frames: Vec<Frame>,
    /// Whether a JIT is on whose code does not keep the line of the frame that it runs.
    #[serde(default)]
    pub under_jit: bool,
    /// What each probe should find, by the fact that it tests.
    pub probes: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    /// Every stack that the interpreter's tracer saw, in a process that was not sampled.
    pub paths: Vec<Stack>,
    /// The functions that samples have to show.
    pub leaves: Vec<String>,
    /// The lines of each function that the tracer saw. Machine code has none.
    #[serde(default)]
    pub lines: Vec<FunctionLines>,
    /// What the workload's clocks are of, if it keeps any.
    #[serde(default)]
    pub shares: Option<Shares>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FunctionLines {
    pub function: String,
    pub file: String,
    pub lines: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shares {
    /// One thread that never waits shares its time among functions. Any clock weighs them alike.
    Functions,
    /// Each function is all that one thread runs. Only a CPU clock weighs them as the workload does.
    Threads,
}

impl Truth {
    pub fn pids(&self) -> BTreeSet<u32> {
        self.threads.iter().map(|thread| thread.pid).collect()
    }

    pub fn is_parked(&self) -> bool {
        self.calls.is_none()
    }

    pub fn shares(&self) -> Option<Shares> {
        self.calls.as_ref()?.shares
    }

    /// Whether some process of the workload has more than one thread that reported.
    pub fn has_sibling_threads(&self) -> bool {
        self.threads.len() > self.pids().len()
    }

    /// Lowers a rate for deep stacks, whose walk takes up much of a tick under emulation.
    pub fn rate_for_depth(&self, hertz: u32) -> u32 {
        const FRAMES_PER_TICK: usize = 150;
        let ticks_per_walk = 1 + self.depth() / FRAMES_PER_TICK;
        hertz.div_ceil(ticks_per_walk as u32)
    }

    /// The rate of our own walker. It stops at a number of samples, so a higher rate only saves time.
    /// Weights keep the usual rate, since a short turn would make each stall count for more. So does
    /// aarch64, whose emulation takes much longer over each sample.
    pub fn own_rate(&self, hertz: u32) -> u32 {
        const SHALLOW: usize = 12;
        if Arch::HOST == Arch::X86_64 && self.shares().is_none() && self.depth() <= SHALLOW {
            3 * hertz
        } else {
            self.rate_for_depth(hertz)
        }
    }

    fn depth(&self) -> usize {
        let depths = self.threads.iter().map(|thread| thread.frames.len());
        depths.max().unwrap_or(0)
    }
}

impl Thread {
    /// Whether a sample with this thread id and this identity is of this thread.
    pub fn gave(&self, tid: u32, identity: Option<u64>) -> bool {
        match self.tid {
            Some(own) => own == tid,
            None => identity == Some(self.identity),
        }
    }
}
