//! Tells whether a thread holds its interpreter's lock.
//!
//! The collector's flag belongs to the whole interpreter. It says nothing of a thread that has
//! released the lock and runs C code in the meantime.

use serde::{Deserialize, Serialize};

use crate::{Memory, Route};

/// How an interpreter records who holds its lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Lock {
    /// The route leads to the thread state of the holder.
    Holder {
        route: Route,
        /// Where one thread can have several states, this is the offset in each of the thread's id.
        thread_id: Option<u32>,
    },
    /// The route leads to a word of the thread's own state, in which `mask` is set while it holds
    /// the lock.
    Flag { route: Route, mask: u64 },
}

impl Lock {
    /// The state with which the thread of `state` holds the lock, if it does. `consult_lock` in
    /// `bpf/sampler.c` is its twin.
    pub(crate) fn held_with(self, memory: &impl Memory, state: u64, bias: u64) -> Option<u64> {
        match self {
            Self::Flag { route, mask } => {
                (route.follow(memory, state, bias)? & mask != 0).then_some(state)
            }
            Self::Holder { route, thread_id } => {
                let holder = route.follow(memory, state, bias)?;
                let is_same_thread = holder == state
                    || memory.word(holder, thread_id?)? == memory.word(state, thread_id?)?;
                is_same_thread.then_some(holder)
            }
        }
    }
}
