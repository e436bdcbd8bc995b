//! An unmodified program as a workload: how it is started, and what the agent saw of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use stackproof_profiler::Frame;

use crate::{subject::SubjectOutput, workload::Script};

/// Where a language's hook lies, beside the files through which the agent steers it.
pub const HOOK_FOLDER: &str = "/stackproof/hook";
/// The hook's function in which a program holds still, in a language whose functions have names.
pub const HOLD_FUNCTION: &str = "stackproof_hold";
/// With fewer holds than this, a profiler's samples of them say too little.
pub const MIN_HOLDS: usize = 6;

/// Every path is the guest's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Program {
    /// What follows the interpreter on the command line.
    pub arguments: Vec<String>,
    /// The command that gives a server its work. It ends, and is started again as needed.
    pub driver: Option<Vec<String>>,
    pub working_folder: PathBuf,
    /// The environment of the driver.
    pub env: BTreeMap<String, String>,
    /// The variables that are set beside those for the program, and make it load the hook.
    pub hook_env: BTreeMap<String, String>,
    /// The variables that are also set after the first run, so that all later runs start alike.
    pub warm_env: BTreeMap<String, String>,
    pub hook: Script,
}

/// A place in [`ProgramRun::frames`]. A program's stacks are deep and share most of their frames.
pub type FrameIndex = u32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramRun {
    pub frames: Vec<Frame>,
    /// Each distinct call that the interpreter's tracer saw, in a run that was not sampled.
    pub calls: Vec<Call>,
    /// The turns of each profiler, which takes as many as give it enough to sample.
    pub turns: Vec<ProgramTurn>,
    /// The subjects that cannot sample this program by their design, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unfit: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    /// The caller, at the line of the call. The first frame of a thread or a fiber has none.
    pub caller: Option<FrameIndex>,
    /// The function that was called. It has no line.
    pub callee: FrameIndex,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramTurn {
    pub samples: TurnSamples,
    pub witnessed: Witnessed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TurnSamples {
    /// What our own profiler took, or why it took nothing.
    Own(Result<Vec<ProgramTally>, String>),
    Subject(Box<SubjectOutput>),
}

/// What happened in a turn, by the word of the program and of the kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witnessed {
    pub holds: Vec<Hold>,
    /// The threads that the interpreter has called its own. Any other may well have no frames.
    pub threads: BTreeSet<u32>,
    /// The number of samples that follows from the rate, and from the processor time for which the
    /// program surely ran freely under the profiler.
    pub samples_due: u64,
    /// The samples that a launched profiler can have taken as the interpreter started and ended.
    #[serde(default)]
    pub samples_outside: u64,
    pub elapsed: Duration,
}

/// A moment at which a process took its own backtrace, and then held still.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub pid: u32,
    /// The backtrace, outermost frame first.
    pub frames: Vec<FrameIndex>,
}

/// Samples of our own profiler that are all alike, and how many there are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProgramTally {
    pub count: u32,
    pub pid: u32,
    pub tid: u32,
    pub frames: Vec<FrameIndex>,
    pub cut: bool,
}

impl Program {
    /// In a driver's command, this word stands for the build's interpreter.
    pub const INTERPRETER: &str = "{interpreter}";
    /// How many times a workload's time a program has: it is warmed up, sampled and traced.
    pub const TIME_FACTOR: u32 = 4;
}

impl ProgramRun {
    /// Gives `None` if an index lies outside the table.
    pub fn frames_at(&self, indices: &[FrameIndex]) -> Option<Vec<Frame>> {
        let frame = |&index: &FrameIndex| self.frames.get(index as usize).cloned();
        indices.iter().map(frame).collect()
    }
}

impl TurnSamples {
    pub fn has_failed(&self) -> bool {
        match self {
            Self::Own(tallies) => tallies.is_err(),
            Self::Subject(output) => output.failure.is_some(),
        }
    }
}
