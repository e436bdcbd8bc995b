//! A sample, before and after its frames are named.

use serde::{Deserialize, Serialize};

use crate::{Stack, frame::Walked, place::Place};

/// One look at one thread. Ids are those of the process's own pid namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sample {
    pub pid: u32,
    pub tid: u32,
    /// What the interpreter's own accessor should return on this thread; `None` if the
    /// thread had no thread state.
    pub identity: Option<u64>,
    pub place: Place,
    pub stack: Stack,
}

/// A sample as the eBPF program or the Rust walker gives it.
#[derive(Clone)]
pub(super) struct RawSample {
    pub tid: u32,
    pub thread_state: u64,
    pub user_ip: u64,
    pub in_kernel: bool,
    pub in_gc: bool,
    pub walked: Walked,
}
