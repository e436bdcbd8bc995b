//! A blueprint bound to one process: all that it takes to walk its threads in any copy of its
//! memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sample::{RawSample, Sample};
use crate::{
    Blueprint, Memory, Route,
    frame::{Ending, Start, Walked},
    place::Place,
    registers::Registers,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Binding {
    /// The process's id in its own pid namespace.
    pub pid: u32,
    /// Adding this turns an address of the file into one of the process.
    pub bias: u64,
    pub thread_state: Route,
}

impl Binding {
    /// Samples one thread, as `sample` in `bpf/sampler.c` does in the kernel.
    fn walk(&self, blueprint: &Blueprint, memory: &impl Memory, thread: Registers) -> RawSample {
        let route = &self.thread_state;
        let state = match route.search() {
            Some(search) => blueprint.layout.search(memory, &thread, search),
            None => route.follow(memory, thread.thread_pointer, self.bias),
        };
        let state = state.unwrap_or(0);
        let held_with = match blueprint.lock {
            Some(lock) => lock.held_with(memory, state, self.bias),
            None => Some(state),
        };
        let state = held_with.unwrap_or(state);
        let innermost = blueprint.innermost.follow(memory, state, self.bias);
        let walked = match innermost.filter(|_| state != 0) {
            Some(innermost) => {
                let start = Start {
                    thread_state: state,
                    innermost,
                    registers: thread,
                    bias: self.bias,
                };
                blueprint.layout.walk(memory, &start)
            }
            None => Walked {
                frames: Vec::new(),
                ending: Ending::Whole,
            },
        };
        let in_gc = held_with.is_some()
            && blueprint
                .gc
                .follow(memory, state, self.bias)
                .is_some_and(|word| word & blueprint.gc_mask != 0);
        RawSample {
            tid: thread.tid,
            thread_state: state,
            user_ip: thread.instruction_pointer,
            in_kernel: false,
            in_gc,
            walked,
        }
    }

    /// `names` has the objects that the frames refer to, as they were when the sample was taken.
    pub(super) fn symbolize(
        &self,
        blueprint: &Blueprint,
        names: &impl Memory,
        raw: &RawSample,
        place: Place,
        identity: Option<u64>,
    ) -> Sample {
        let mut symbolizer = blueprint.layout.symbolizer(names, self.bias);
        Sample {
            pid: self.pid,
            tid: raw.tid,
            identity,
            place,
            stack: symbolizer.stack(&raw.walked, raw.thread_state != 0 && raw.in_gc),
        }
    }

    /// Walks and names a thread that stays stopped in the meantime.
    pub(super) fn sample(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        thread: Registers,
        place: Place,
    ) -> Sample {
        let raw = self.walk(blueprint, memory, thread);
        let identity = self.identity(blueprint, memory, raw.thread_state);
        self.symbolize(blueprint, memory, &raw, place, identity)
    }

    /// What the interpreter's own accessor returns on the thread with this state.
    pub(super) fn identity(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        state: u64,
    ) -> Option<u64> {
        let identity = || blueprint.identity.follow(memory, state, self.bias);
        (state != 0).then(|| identity().unwrap_or(0))
    }

    /// What each probe finds, by the fact that it tests. A probe that starts at the thread state is
    /// given `identity`, so it suits only a runtime in which the two are the same.
    pub(super) fn probes(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        identity: u64,
    ) -> BTreeMap<String, Option<u64>> {
        blueprint
            .probes
            .iter()
            .map(|(fact, route)| (fact.clone(), route.follow(memory, identity, self.bias)))
            .collect()
    }
}
