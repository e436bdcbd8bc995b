//! A profile that `record` has taken.

use std::collections::BTreeMap;

use stackproof_profiler::Frame;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub title: String,
    pub hertz: u32,
    /// How often each stack was seen. The outermost frame is first.
    pub stacks: BTreeMap<Vec<Frame>, u64>,
}

impl Profile {
    pub fn samples(&self) -> u64 {
        self.stacks.values().sum()
    }

    pub(super) fn period_nanoseconds(&self) -> u64 {
        1_000_000_000 / u64::from(self.hertz.max(1))
    }
}
