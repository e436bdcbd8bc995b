//! A subject, which is somebody else's profiler: how the agent starts it, and what comes back.

use serde::{Deserialize, Serialize};
use stackproof_profiler::Blob;

use crate::turn::Turn;

/// Each command is a list of words, in which [`SubjectCommands::PLACEHOLDERS`] are replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubjectCommands {
    pub name: String,
    /// What `{profiler}` stands for: the profiler's file, after its own loader if it has one.
    pub program: Vec<String>,
    /// A command that complains if the loader cannot start the profiler. A static one has none.
    pub loader_check: Option<Vec<String>>,
    pub command: Vec<String>,
    pub version: Vec<String>,
    pub offsets: Option<Vec<String>>,
    /// A profiler with `ready` or `stop` is a daemon, which runs until it is stopped.
    pub ready: Option<Vec<String>>,
    pub stop: Option<Vec<String>>,
    /// How long the profiler samples one parked thread. Any other workload gets twice that.
    pub seconds: u32,
}

impl SubjectCommands {
    pub const PLACEHOLDERS: [&str; 8] = [
        "profiler",
        "pid",
        "output",
        "seconds",
        "hertz",
        "microseconds",
        "module",
        "daemon",
    ];
    /// Where the subjects' files lie in the guest.
    pub const FOLDER: &str = "/stackproof/profilers";
}

/// How one of a subject's commands ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubjectOutput {
    pub profiler: String,
    /// The process that the command was aimed at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The file `{output}` as it was written, or the standard output of a command that has none.
    pub bytes: Blob,
    /// The end of what else the command printed.
    pub log: String,
    pub failure: Option<String>,
    /// Whether the failure is that this machine could not start the command.
    pub unstarted: bool,
    /// Only a command that samples has a turn.
    pub turn: Option<Turn>,
}
