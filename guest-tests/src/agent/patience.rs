//! How long the agent goes on looking for something.

use std::time::{Duration, Instant};

/// The guest's clock runs on while the host has it paused. That shows as one long gap between two
/// looks, in which the workload had no chance, so the longest gap is not counted.
pub struct Patience {
    limit: Duration,
    start: Instant,
    last_look: Duration,
    longest_gap: Duration,
}

impl Patience {
    pub fn of(limit: Duration) -> Self {
        Self {
            limit,
            start: Instant::now(),
            last_look: Duration::ZERO,
            longest_gap: Duration::ZERO,
        }
    }

    /// To be asked once at each look.
    pub fn lasts(&mut self) -> bool {
        self.lasts_at(self.start.elapsed())
    }

    /// The same by another clock, such as processor time: a pause is charged to whatever was running.
    pub fn lasts_at(&mut self, now: Duration) -> bool {
        self.longest_gap = self.longest_gap.max(now.saturating_sub(self.last_look));
        self.last_look = now;
        now.saturating_sub(self.longest_gap) < self.limit
    }
}
