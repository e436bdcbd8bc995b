//! A subject, which is somebody else's profiler: how the agent starts it, and what comes back.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use stackproof_profiler::Blob;

use crate::turn::Turn;

/// The rate that profilers are commonly run at.
pub const SUBJECT_HERTZ: u32 = 100;
/// How often a subject that takes one snapshot is run, at the least, on a parked workload.
pub const REPEATS_PER_PARK: u64 = 3;
/// How often it is run, at the least, on any other.
pub const REPEATS_PER_CHURN: u64 = 20;

/// How a subject meets a workload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It is aimed at a process that runs already.
    #[default]
    Attach,
    /// It starts the workload or is loaded into it, and writes its profile as that ends.
    Launch,
    /// It samples the whole guest, from before the first workload until after the last.
    System,
}

/// Each command is a list of words, in which [`SubjectCommands::PLACEHOLDERS`] are replaced. Words
/// of the form `NAME=value` at its start set variables.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubjectCommands {
    pub name: String,
    pub mode: Mode,
    /// What `{profiler}` stands for: the profiler's file, after its loader or its interpreter.
    pub program: Vec<String>,
    /// A command that complains if the loader cannot start the profiler. A static one has none.
    pub loader_check: Option<Vec<String>>,
    pub command: Vec<String>,
    /// Whether the command takes one snapshot, and so is run again and again.
    pub repeats: bool,
    /// The statuses with which the command ends well.
    pub exit_codes: Vec<u8>,
    /// A command that prints the profile, from what the first one has written.
    pub export: Option<Vec<String>>,
    pub version: Option<Vec<String>>,
    pub offsets: Option<Vec<String>>,
    /// A profiler with `ready` or `stop` is a daemon, which runs until it is stopped.
    pub ready: Option<Vec<String>>,
    pub stop: Option<Vec<String>>,
    /// How long the profiler samples one parked thread. Any other workload gets twice that.
    pub seconds: u32,
    /// How many seconds a whole-system profiler gets to find a workload, before it is judged.
    pub warm_up: u32,
    /// Whether it needs nothing of the root filesystem, and so starts before the guest has one.
    pub starts_early: bool,
    /// Whether a launched profiler also samples the processes that the workload forks.
    pub follows_children: bool,
    /// The flags that the workload's interpreter gets. They may hold placeholders.
    pub flags: Vec<String>,
    /// The variables that it gets. They may hold placeholders.
    pub env: BTreeMap<String, String>,
    /// The variables that lead the profiler's commands to its own modules.
    pub own_env: BTreeMap<String, String>,
    /// The variables that hold a list, each with what stands between two items. They are added to.
    pub separators: BTreeMap<String, String>,
}

impl SubjectCommands {
    pub const PLACEHOLDERS: [&str; 14] = [
        "profiler",
        "pid",
        "output",
        "seconds",
        "hertz",
        "microseconds",
        "module",
        "daemon",
        "interpreter",
        "workload",
        "files",
        "packages",
        "pids",
        "collector",
    ];
    /// Where the subjects' files lie in the guest, each in a folder of its name.
    pub const FOLDER: &str = "/stackproof/profilers";

    /// Whether the subject cannot share the run of a workload that the other profilers sample.
    pub fn needs_its_own_run(&self) -> bool {
        self.mode != Mode::Attach || !self.flags.is_empty() || !self.env.is_empty()
    }

    /// Whether the agent sends the profile in gzip, as it does with those that may be long text.
    pub fn is_output_compressed(&self) -> bool {
        !self.has_a_collector() && (self.mode == Mode::System || self.export.is_some())
    }

    /// Whether it sends its profiles by gRPC. Its output is then each request's body as it came,
    /// after its length in four big-endian bytes.
    pub fn has_a_collector(&self) -> bool {
        self.takes("{collector}")
    }

    /// Whether a placeholder, with its braces, is in what starts the sampling.
    pub fn takes(&self, placeholder: &str) -> bool {
        let mut words = self
            .command
            .iter()
            .chain(&self.flags)
            .chain(self.env.values());
        words.any(|word| word.contains(placeholder))
    }
}

/// How one of a subject's commands ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubjectOutput {
    pub profiler: String,
    /// The one process that the command was aimed at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The file `{output}` as it was written, or the standard output of a command that has none.
    pub bytes: Blob,
    /// The outputs of the later runs of a command that is repeated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeats: Vec<Blob>,
    /// A whole-system profiler has one output for a cell. In a turn, this stands for a part of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<Window>,
    /// The end of what else the command printed.
    pub log: String,
    pub failure: Option<String>,
    /// Whether the failure is that this machine could not start the command.
    pub unstarted: bool,
    /// Only a command that samples has a turn.
    pub turn: Option<Turn>,
    /// How long a whole-system profiler took to be ready.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Duration>,
    /// The last line that it printed at each start that was tried again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_starts: Vec<String>,
    /// How far the time since 1970 was ahead of `CLOCK_MONOTONIC`, for output that went to a collector.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_offset: Option<Duration>,
    /// The functions of the workloads' own C library, for output that has only their addresses. The
    /// host adds them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bridge_functions: Vec<(String, Range<u64>)>,
}

/// The processes of one workload, and the time for which they were to be sampled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub pids: BTreeSet<u32>,
    /// These are readings of `CLOCK_MONOTONIC`.
    pub time: Range<Duration>,
    /// When the workload and the profiler were both ready, if that was before the window opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ready: Option<Duration>,
}

impl Window {
    pub fn with_warm_up(&self) -> Range<Duration> {
        self.ready.unwrap_or(self.time.start)..self.time.end
    }
}

impl SubjectOutput {
    /// Adds a later run of a command that is repeated.
    pub fn add_repeat(&mut self, later: Self) {
        self.repeats.push(later.bytes);
        if later.failure.is_some() {
            self.log = later.log;
            self.failure = later.failure;
            self.unstarted = later.unstarted;
        }
    }
}
