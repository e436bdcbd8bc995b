//! Takes the snapshots of a workload that a capture is made of.

use stackproof_guest::Truth;
use stackproof_profiler::sampler::{Snapshot, Target};

use crate::console::note;

/// A process that cannot be stopped has no snapshot, and only its capture is the poorer for it.
pub fn take(truth: &Truth, targets: &[Target]) -> Vec<Snapshot> {
    let mut snapshots = Vec::new();
    if !truth.is_parked() {
        return snapshots;
    }
    for target in targets {
        match Snapshot::take(target, truth.threads[0].identity) {
            Ok(snapshot) => snapshots.push(snapshot),
            Err(error) => note(error),
        }
    }
    snapshots
}
