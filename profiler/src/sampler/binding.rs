//! A blueprint bound to one process: all that it takes to walk its threads in any copy of its
//! memory.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::sample::{RawSample, Sample};
use crate::{
    Blueprint, Memory, Route,
    frame::{Ending, Walked},
    place::Place,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Binding {
    /// The process's id in its own pid namespace.
    pub pid: u32,
    /// Adding this turns an address of the file into one of the process.
    pub bias: u64,
    pub thread_state: Route,
}

/// The registers of a stopped thread that a walk starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Registers {
    pub tid: u32,
    pub instruction_pointer: u64,
    pub thread_pointer: u64,
}

impl Binding {
    /// Samples one thread, as `sample` in `bpf/sampler.c` does in the kernel.
    pub(super) fn walk(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        thread: Registers,
    ) -> RawSample {
        let state = self
            .thread_state
            .follow(memory, thread.thread_pointer, self.bias)
            .unwrap_or(0);
        let walked = match blueprint.innermost.follow(memory, state, self.bias) {
            Some(innermost) => blueprint.layout.walk(memory, state, innermost),
            None => Walked {
                frames: Vec::new(),
                ending: Ending::Whole,
            },
        };
        let in_gc = blueprint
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

    /// Names a batch of samples. Equal ones are named once, and come with their count.
    pub(super) fn symbolize(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        batch: impl IntoIterator<Item = (RawSample, Place)>,
    ) -> Vec<(Sample, u32)> {
        let mut alike = BTreeMap::<_, u32>::new();
        for (raw, place) in batch {
            *alike
                .entry((raw.tid, raw.thread_state, place, raw.in_gc, raw.walked))
                .or_default() += 1;
        }
        let mut symbolizer = blueprint.layout.symbolizer(memory, self.bias);
        let mut identities = HashMap::new();
        let identify = |state| {
            blueprint
                .identity
                .follow(memory, state, self.bias)
                .unwrap_or(0)
        };
        let mut named = Vec::new();
        for ((tid, state, place, in_gc, walked), count) in alike {
            let identity = match state {
                0 => None,
                _ => Some(*identities.entry(state).or_insert_with(|| identify(state))),
            };
            let stack = symbolizer.stack(&walked, state != 0 && in_gc);
            named.push((
                Sample {
                    pid: self.pid,
                    tid,
                    identity,
                    place,
                    stack,
                },
                count,
            ));
        }
        named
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
