//! A blueprint bound to one process: all that it takes to walk its threads in any copy of its memory.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Place, RawSample, Sample};
use crate::{
    Blueprint, Memory, Route,
    frame::{Ending, Walked},
    runtime::Symbolizer,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Binding {
    /// In its own pid namespace.
    pub pid: u32,
    /// From the file's addresses to the process's.
    pub bias: u64,
    pub thread_state: Route,
}

/// Those of a stopped thread that a walk starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Registers {
    pub tid: u32,
    pub instruction_pointer: u64,
    pub thread_pointer: u64,
}

impl Binding {
    /// What `sample` in `bpf/sampler.c` does.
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

    /// Samples that are alike come once, with their number, so that each is named only once.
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
        let mut symbolizer = Symbolizer::new(&blueprint.layout, memory, self.bias);
        let mut identities = HashMap::new();
        let identify = |state| {
            blueprint
                .identity
                .follow(memory, state, self.bias)
                .unwrap_or(0)
        };
        let named = alike
            .into_iter()
            .map(|((tid, state, place, in_gc, walked), count)| {
                let identity = (state != 0)
                    .then(|| *identities.entry(state).or_insert_with(|| identify(state)));
                (
                    Sample {
                        pid: self.pid,
                        tid,
                        identity,
                        place,
                        stack: symbolizer.stack(&walked, state != 0 && in_gc),
                    },
                    count,
                )
            });
        named.collect()
    }

    /// What each probe finds, by the fact that it tests. Those that start at a thread state are for
    /// runtimes in which that is the `identity`.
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
