//! What a workload says of itself, and the samples that it takes to hold a profiler against that.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Frame, Stack, sampler::Place};

use crate::Tally;

/// The samples with a thread state that each parked thread has to give.
pub const SAMPLES_PER_THREAD: u64 = 50;
/// The same for a churning workload as a whole.
pub const SAMPLES_PER_CHURN: u64 = 500;
pub const SAMPLES_PER_PLACE: u64 = 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Truth {
    /// The parked threads, or the one that churns.
    pub threads: Vec<Thread>,
    /// Only of a churning workload.
    pub calls: Option<Calls>,
    /// Where the workload spends its time, so that samples have to land there.
    pub places: BTreeSet<Place>,
    /// Outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crossings: Vec<Crossing>,
}

/// The workload's own C functions, where they lie between the interpreter's frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crossing {
    /// How many of the interpreter's frames are outside them.
    pub depth: usize,
    pub functions: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub name: String,
    pub pid: u32,
    /// Absent where the interpreter moves it between native threads.
    pub tid: Option<u32>,
    /// The address of CPython's thread state, or of Ruby's `Thread`.
    pub identity: u64,
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// What a probe should find, by the fact that it tests.
    pub probes: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calls {
    /// Every stack that the interpreter's tracer saw, in a process that was not sampled.
    pub paths: Vec<Stack>,
    /// The functions that samples have to show.
    pub leaves: Vec<String>,
}

impl Truth {
    pub fn pids(&self) -> BTreeSet<u32> {
        self.threads.iter().map(|thread| thread.pid).collect()
    }

    /// Under emulation, walking many frames takes up much of a tick, so deep stacks get a slower clock.
    pub fn bearable(&self, hertz: u32) -> u32 {
        const FRAMES_PER_TICK: usize = 150;
        let depth = self
            .threads
            .iter()
            .map(|thread| thread.frames.len())
            .max()
            .unwrap_or(0);
        hertz.div_ceil((1 + depth / FRAMES_PER_TICK) as u32)
    }

    /// The first place or leaf that has too few of these samples.
    pub fn unseen(&self, tallies: &[&Tally]) -> Option<String> {
        let place = self.places.iter().find_map(|place| {
            let there = Tally::sum(
                tallies
                    .iter()
                    .copied()
                    .filter(|tally| tally.place == *place),
            );
            (there < SAMPLES_PER_PLACE).then(|| {
                format!("{there} samples landed in {place}, and {SAMPLES_PER_PLACE} are needed")
            })
        });
        let is_seen = |leaf: &&String| tallies.iter().any(|tally| tally.stack.shows(leaf));
        let leaf = || {
            self.calls
                .as_ref()?
                .leaves
                .iter()
                .find(|leaf| !is_seen(leaf))
        };
        place.or_else(|| leaf().map(|leaf| format!("no sample shows {leaf}")))
    }
}

impl Thread {
    pub fn gave(&self, tally: &Tally) -> bool {
        self.tid
            .map_or(tally.identity == Some(self.identity), |tid| {
                tally.tid == tid
            })
    }
}
