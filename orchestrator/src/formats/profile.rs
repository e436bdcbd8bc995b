//! A profile that `record` has taken.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use stackproof_profiler::Frame;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub title: String,
    pub hertz: u32,
    /// Each frame is kept once, since a long profile has far more stacks than frames.
    frames: IndexSet<Frame, RandomState>,
    /// How often each stack was seen. A stack is a list of indices into `frames`.
    counts: BTreeMap<Box<[u32]>, u64>,
}

impl Profile {
    /// The outermost frame is first.
    pub fn add(&mut self, frames: Vec<Frame>, count: u64) {
        let index_of = |frame| self.frames.insert_full(frame).0 as u32;
        let stack = frames.into_iter().map(index_of).collect();
        *self.counts.entry(stack).or_default() += count;
    }

    /// Gives each distinct stack with its count.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<&Frame>, u64)> {
        self.counts.iter().map(|(stack, &count)| {
            let frames = stack.iter().map(|&index| &self.frames[index as usize]);
            (frames.collect(), count)
        })
    }

    pub fn samples(&self) -> u64 {
        self.counts.values().sum()
    }

    pub(super) fn period_nanoseconds(&self) -> u64 {
        1_000_000_000 / u64::from(self.hertz.max(1))
    }

    #[cfg(test)]
    pub fn of(hertz: u32, stacks: impl IntoIterator<Item = (Vec<Frame>, u64)>) -> Self {
        let mut profile = Self {
            hertz,
            ..Self::default()
        };
        for (frames, count) in stacks {
            profile.add(frames, count);
        }
        profile
    }
}
