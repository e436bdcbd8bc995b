//! Takes the snapshots of a workload that a capture is made of.

use std::{
    hash::{BuildHasher, RandomState},
    thread,
    time::Duration,
};

use stackproof_guest::{SNAPSHOTS_PER_CHURN, Truth};
use stackproof_profiler::{
    Blueprint,
    sampler::{Snapshot, Target, Threads},
};

use crate::console::note;

/// Each try pauses for less than this, by chance, so that it keeps step with no loop.
const MAX_PAUSE_MICROSECONDS: u64 = 4000;
/// A collection can outlast many short pauses under emulation, so the wait for a leaf has longer ones.
const MAX_PAUSE_FOR_A_LEAF: u64 = 30_000;
const MAX_TRIES: u64 = 300;
/// A workload that has refused this many stops does not merely have threads that end.
const MAX_REFUSALS: u64 = 50;
/// How many snapshots have to show each leaf of a workload that looks for the collector's mark.
const SNAPSHOTS_PER_LEAF: usize = 3;

/// A process that cannot be stopped has no snapshot. Its capture is the poorer for it, and it
/// confirms no fact.
pub fn take(
    truth: &Truth,
    targets: &[Target],
    blueprint: &Blueprint,
    mutants: &[Blueprint],
) -> Vec<Snapshot> {
    let tried = mutants
        .iter()
        .filter(|mutant| truth.tries(mutant, blueprint));
    let tried: Vec<_> = tried.collect();
    let mut snapshots = Vec::new();
    for target in targets {
        if !truth.is_parked() {
            snapshots.extend(of_churning(truth, target, blueprint, &tried));
            continue;
        }
        match Snapshot::take(target, Threads::All, truth.threads[0].identity, &tried) {
            Ok(snapshot) => snapshots.push(snapshot),
            Err(error) => note(error),
        }
    }
    snapshots
}

/// Keeps the first snapshots whatever they show, and later ones only for a leaf that is still wanted.
fn of_churning(
    truth: &Truth,
    target: &Target,
    blueprint: &Blueprint,
    mutants: &[&Blueprint],
) -> Vec<Snapshot> {
    let identity = truth.threads[0].identity;
    let mut wanted = Vec::new();
    if truth.looks_for_gc() {
        let leaves = truth.calls.iter().flat_map(|calls| &calls.leaves);
        wanted.extend(leaves.map(|leaf| (leaf, SNAPSHOTS_PER_LEAF)));
    }
    let chance = RandomState::new();
    let mut snapshots = Vec::new();
    let mut refusals = 0;
    for attempt in 0..MAX_TRIES {
        let needs_any = (snapshots.len() as u64) < SNAPSHOTS_PER_CHURN;
        if !needs_any && wanted.is_empty() {
            break;
        }
        let limit = if needs_any {
            MAX_PAUSE_MICROSECONDS
        } else {
            MAX_PAUSE_FOR_A_LEAF
        };
        let pause = chance.hash_one(attempt) % limit;
        thread::sleep(Duration::from_micros(pause));
        let snapshot = match Snapshot::take(target, Threads::Running, identity, mutants) {
            Ok(snapshot) => snapshot,
            Err(error) if refusals == MAX_REFUSALS => {
                note(error);
                return Vec::new();
            }
            Err(_) => {
                refusals += 1;
                continue;
            }
        };
        let samples = snapshot.replay(blueprint, identity).samples;
        let mut is_kept = needs_any && !samples.is_empty();
        for (leaf, missing) in &mut wanted {
            if samples.iter().any(|(sample, _)| sample.stack.shows(leaf)) {
                *missing -= 1;
                is_kept = true;
            }
        }
        wanted.retain(|&(_, missing)| missing > 0);
        if is_kept {
            snapshots.push(snapshot);
        }
    }
    snapshots
}
