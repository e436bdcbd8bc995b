//! Somebody else's profiler: how the agent starts it, and what comes back.

use serde::{Deserialize, Serialize};
use stackproof_profiler::Blob;

/// Each command is a list of words, in which [`External::PLACEHOLDERS`] are replaced.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct External {
    pub name: String,
    /// What `{profiler}` stands for: its file, after its own loader if it has one.
    pub program: Vec<String>,
    pub command: Vec<String>,
    pub version: Vec<String>,
    pub offsets: Option<Vec<String>>,
    /// With either of these it is a daemon, which runs until it is stopped.
    pub ready: Option<Vec<String>>,
    pub stop: Option<Vec<String>>,
    /// How long it samples one parked thread. Any other workload gets twice that.
    pub seconds: u32,
}

impl External {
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
    /// In the guest.
    pub const FOLDER: &str = "/stackproof/profilers";
}

/// How one of its commands ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub profiler: String,
    /// The file `{output}`, or the standard output of a command that has none. As it is.
    pub bytes: Blob,
    /// The end of what else it printed.
    pub log: String,
    pub failure: Option<String>,
}
