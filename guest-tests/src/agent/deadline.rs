//! How long the agent goes on polling for something.

use std::time::{Duration, Instant};

/// How long the agent sleeps between two polls.
pub const POLL: Duration = Duration::from_millis(20);

/// The guest's clock runs on while the host has it paused. That shows as one long gap between two
/// polls, in which the workload had no chance, so the longest gap is not counted.
pub struct Deadline {
    limit: Duration,
    start: Instant,
    last_poll: Duration,
    longest_gap: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        Self {
            limit,
            start: Instant::now(),
            last_poll: Duration::ZERO,
            longest_gap: Duration::ZERO,
        }
    }

    /// The caller asks this once at each poll.
    pub fn has_passed(&mut self) -> bool {
        self.has_passed_at(self.start.elapsed())
    }

    /// Asks by another clock. Processor time has gaps too: a pause is charged to whatever ran.
    pub fn has_passed_at(&mut self, now: Duration) -> bool {
        self.longest_gap = self.longest_gap.max(now.saturating_sub(self.last_poll));
        self.last_poll = now;
        now.saturating_sub(self.longest_gap) >= self.limit
    }
}
