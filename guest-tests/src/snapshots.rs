//! What the agent, which takes snapshots, and the host, which replays them, have to agree on.

use stackproof_profiler::{Blueprint, Stack};

use crate::truth::Truth;

/// The snapshots that are taken of a churning workload.
pub const SNAPSHOTS_PER_CHURN: u64 = 16;
/// Deep stacks repeat a few frames, so they would cost each mutant much and show nothing new.
const MAX_FRAMES_FOR_MUTANTS: usize = 64;

impl Truth {
    /// Whether the workload has made sure when the collector runs.
    pub fn looks_for_gc(&self) -> bool {
        let mut leaves = self.calls.iter().flat_map(|calls| &calls.leaves);
        leaves.any(|leaf| leaf == Stack::GC)
    }

    /// Whether a mutant of `right` is tried on this workload's snapshots. Chance decides which
    /// frames a churning workload shows, and must not decide what is confirmed. So such a workload
    /// tries only the collector's mark, which its snapshots are sure to show both set and clear.
    pub fn tries(&self, mutant: &Blueprint, right: &Blueprint) -> bool {
        if self.is_parked() {
            let mut depths = self.threads.iter().map(|thread| thread.frames.len());
            depths.all(|depth| depth <= MAX_FRAMES_FOR_MUTANTS)
        } else {
            self.looks_for_gc() && !mutant.marks_gc_like(right)
        }
    }
}
