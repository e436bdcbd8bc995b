//! Tries the ways to a thread's state in turn, until one yields frames.

use std::collections::BTreeSet;

/// A way is given up after this many samples without frames.
const PATIENCE: u64 = 10;

#[derive(Debug)]
pub(super) struct WayTrial {
    ways: usize,
    /// The index of the way in use. The best way comes first.
    pub current: usize,
    pub is_settled: bool,
    frameless: u64,
    have_worked: BTreeSet<usize>,
}

impl WayTrial {
    pub fn among(ways: usize) -> Self {
        Self {
            ways,
            current: 0,
            is_settled: false,
            frameless: 0,
            have_worked: BTreeSet::new(),
        }
    }

    /// No way works while an interpreter starts. So when a later one first does, the better ones
    /// get another try.
    pub fn found_frames(&mut self) {
        if self.current == 0 || !self.have_worked.insert(self.current) {
            self.is_settled = true;
        } else {
            self.current = 0;
            self.frameless = 0;
        }
    }

    pub fn found_none(&mut self, samples: u64) {
        self.frameless += samples;
        if !self.is_settled && self.frameless >= PATIENCE {
            self.give_up_current();
        }
    }

    pub fn give_up_current(&mut self) {
        self.current = (self.current + 1) % self.ways;
        self.frameless = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `works` is given the tick and the way.
    fn settles_on(works: impl Fn(u32, usize) -> bool) -> Option<usize> {
        let mut trial = WayTrial::among(3);
        for tick in 0..100 {
            if works(tick, trial.current) {
                trial.found_frames();
            } else {
                trial.found_none(5);
            }
        }
        trial.is_settled.then_some(trial.current)
    }

    #[test]
    fn the_best_way_that_works_is_kept_however_long_the_start_takes() {
        for start in 0..10 {
            assert_eq!(settles_on(|tick, _| tick >= start), Some(0));
            assert_eq!(settles_on(|tick, way| tick >= start && way > 0), Some(1));
        }
        assert_eq!(settles_on(|_, _| false), None);
    }
}
