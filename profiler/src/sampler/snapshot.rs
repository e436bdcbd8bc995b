//! The registers of a stopped process and the memory that a walk of it reads, to walk it again
//! anywhere.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    bind::bind,
    binding::Binding,
    cached::Cached,
    error::SamplerError,
    kept::{KeptMemory, Playback, Recorder},
    sample::Sample,
    stopping::{Stopped, is_running, thread_ids},
    target::Target,
};
use crate::{Blob, Blueprint, Memory, place::Place, registers::Registers};

/// A wrong blueprint may wander through any amount of memory, and only this much of it is kept.
const MAX_BYTES_PER_MUTANT: usize = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    binding: Binding,
    /// Which of the blueprint's ways was bound.
    #[serde(default)]
    way: usize,
    threads: Vec<(Registers, Place)>,
    #[serde(default)]
    memory: KeptMemory,
    /// The first format kept whole pages, by their address, in place of `memory`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pages: BTreeMap<u64, Blob>,
}

/// Which threads of a process a snapshot is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    All,
    /// Those that are on a processor or waiting for one, which are all that a CPU clock samples.
    Running,
}

/// What a walk of a snapshot gives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Replayed {
    /// One sample of each thread.
    pub samples: Vec<(Sample, u32)>,
    pub probes: BTreeMap<String, Option<u64>>,
}

impl Snapshot {
    /// Stops the threads until all are walked. `identity` is that of the thread which is probed.
    /// The snapshot also keeps what each of `mutants` reads, so that they can be replayed too.
    pub fn take(
        target: &Target,
        threads: Threads,
        identity: u64,
        mutants: &[&Blueprint],
    ) -> Result<Self, SamplerError> {
        let mut tids = thread_ids(target.pid())?;
        tids.retain(|&tid| threads == Threads::All || is_running(target.pid(), tid));
        let stop =
            |tid| Stopped::with_registers(tid).map_err(|source| SamplerError::Stop { tid, source });
        let stopped = tids.into_iter().map(stop).collect::<Result<Vec<_>, _>>()?;
        let threads = stopped
            .iter()
            .map(|(_, thread)| (*thread, target.place(thread.instruction_pointer, false)));
        let mut snapshot = Self {
            binding: target.binding,
            way: target.way_index,
            threads: threads.collect(),
            memory: KeptMemory::default(),
            pages: BTreeMap::new(),
        };
        let cached = Cached::new(&target.memory);
        let memory = Recorder::new(&cached);
        snapshot.bind_and_walk(target.blueprint, &memory, identity);
        for mutant in mutants {
            memory.allow(MAX_BYTES_PER_MUTANT);
            snapshot.bind_and_walk(mutant, &memory, identity);
        }
        snapshot.memory = memory.into_kept();
        Ok(snapshot)
    }

    pub fn pid(&self) -> u32 {
        self.binding.pid
    }

    /// Walks from the route to the thread state that was bound in the process.
    pub fn replay(&self, blueprint: &Blueprint, identity: u64) -> Replayed {
        let memory = self.playback();
        self.walk(self.binding, blueprint, &memory, identity)
    }

    /// Gives just what the process would have given if it had been sampled with this blueprint, or
    /// `None` if that depends on memory which was not kept.
    pub fn replay_exactly(&self, blueprint: &Blueprint, identity: u64) -> Option<Replayed> {
        let memory = self.playback();
        let replayed = self.bind_and_walk(blueprint, &memory, identity);
        (!memory.has_missed()).then_some(replayed)
    }

    fn playback(&self) -> Playback<'_> {
        if self.pages.is_empty() {
            Playback::of(&self.memory)
        } else {
            Playback::of_pages(&self.pages)
        }
    }

    /// A way that cannot be bound gives no samples.
    fn bind_and_walk(
        &self,
        blueprint: &Blueprint,
        memory: &impl Memory,
        identity: u64,
    ) -> Replayed {
        let way = blueprint.ways.get(self.way);
        let Some((_, thread_state)) = way.and_then(|way| bind(way, memory, self.binding.bias).ok())
        else {
            return Replayed::default();
        };
        let binding = Binding {
            thread_state,
            ..self.binding
        };
        self.walk(binding, blueprint, memory, identity)
    }

    fn walk(
        &self,
        binding: Binding,
        blueprint: &Blueprint,
        memory: &impl Memory,
        identity: u64,
    ) -> Replayed {
        let sample = |&(thread, place)| (binding.sample(blueprint, memory, thread, place), 1);
        let mut samples: Vec<_> = self.threads.iter().map(sample).collect();
        samples.sort();
        Replayed {
            samples,
            probes: binding.probes(blueprint, memory, identity),
        }
    }
}
