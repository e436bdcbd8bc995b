//! Counts the samples that are alike, and says when there are enough to judge by.

use std::collections::BTreeMap;

use stackproof_guest::{
    SAMPLES_PER_CHURN, SAMPLES_PER_PLACE, SAMPLES_PER_THREAD, SAMPLES_PER_WEIGHING, Tally, Truth,
};
use stackproof_profiler::sampler::Sample;

#[derive(Default)]
pub struct Tallies {
    all: Vec<Tally>,
    positions: BTreeMap<Sample, usize>,
}

impl Tallies {
    pub fn add(&mut self, samples: Vec<(Sample, u32)>) {
        for (sample, count) in samples {
            let position = *self.positions.entry(sample).or_insert_with_key(|sample| {
                self.all.push(Tally::of(sample.clone(), 0));
                self.all.len() - 1
            });
            self.all[position].count += count;
        }
    }

    pub fn into_vec(self) -> Vec<Tally> {
        self.all
    }

    /// Whether there are enough samples with frames to pass, or enough without to fail.
    pub fn are_enough(&self, truth: &Truth) -> bool {
        let (found, lost): (Vec<_>, Vec<_>) = self.all.iter().partition(|tally| tally.has_frames());
        let can_pass = reach_minimum(truth, &found) && show_places_and_leaves(truth, &found);
        can_pass || reach_minimum(truth, &lost)
    }
}

fn reach_minimum(truth: &Truth, tallies: &[&Tally]) -> bool {
    if truth.shares().is_some() {
        return count(tallies, |_| true) >= SAMPLES_PER_WEIGHING;
    }
    if !truth.is_parked() {
        return count(tallies, |_| true) >= SAMPLES_PER_CHURN;
    }
    truth.threads.iter().all(|thread| {
        count(tallies, |tally| thread.gave(tally.tid, tally.identity)) >= SAMPLES_PER_THREAD
    })
}

fn show_places_and_leaves(truth: &Truth, tallies: &[&Tally]) -> bool {
    let shows_place = |place| count(tallies, |tally| tally.place == place) >= SAMPLES_PER_PLACE;
    let shows_leaf = |leaf: &String| tallies.iter().any(|tally| tally.stack.shows(leaf));
    let mut leaves = truth.calls.iter().flat_map(|calls| &calls.leaves);
    truth.places.iter().copied().all(shows_place) && leaves.all(shows_leaf)
}

fn count(tallies: &[&Tally], counts: impl Fn(&Tally) -> bool) -> u64 {
    let counted = tallies.iter().filter(|tally| counts(tally));
    counted.map(|tally| u64::from(tally.count)).sum()
}
