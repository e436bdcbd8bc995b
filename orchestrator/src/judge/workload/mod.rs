//! Judges one profiler on one workload. Every profiler's samples come through here.

#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, path::Path};

use stackproof_guest::{Calls, FrameConventions, Shares, Truth, Turn};
use stackproof_profiler::Frame;

use super::{
    check::{Check, CheckName},
    churning::Churning,
    counts::Counts,
    crossings::check_crossings,
    fault::Fault,
    graded::{Grade, Graded, count, landed},
    lines::check_lines,
    parked::Parked,
    rules::{Clock, Rules, base_name},
    sample::Sample,
    view::Aspect,
    weights::Weights,
};
use crate::golden::Stacks;

/// The samples of one turn on a workload. Our own profiler takes a turn for each way.
#[derive(Debug)]
pub struct SampleSet<'a> {
    /// The way to the thread state, which a fault is then said to be by.
    pub way: Option<&'a str>,
    /// The samples, or why there are none.
    pub samples: Result<Vec<Sample>, String>,
    /// The turns in which they were taken. A subject has one on each process.
    pub turns: Vec<Turn>,
}

/// What one profiler's samples of one workload come to.
pub(super) struct Judged<'a> {
    pub stacks: Check,
    /// The checks that are made only of right stacks, so that one fault fails one check.
    pub further: Vec<Check>,
    pub aspects: BTreeSet<Aspect>,
    /// Why the machine kept something from being judged.
    pub untested: Option<String>,
    pub graded: Vec<Graded<'a>>,
    /// The stacks for a golden, which count only if the check of stacks has passed.
    pub for_golden: Stacks,
}

/// The workload that is judged.
pub(super) struct JudgedWorkload<'a> {
    pub name: &'a str,
    /// The name of the check of its stacks.
    pub check: CheckName<'a>,
    /// Its own file, the only one whose lines a golden keeps.
    pub file: Option<&'a Path>,
    pub truth: &'a Truth,
}

impl<'a> JudgedWorkload<'a> {
    pub fn judge(&self, rules: Rules<'a>, sets: &'a [SampleSet<'a>]) -> Judged<'a> {
        let mut judged = match &self.truth.calls {
            None => self.judge_parked(rules, sets),
            Some(calls) => self.judge_churning(rules, calls, sets),
        };
        if judged.stacks.ok {
            let turns: Vec<_> = sets.iter().flat_map(|set| set.turns.clone()).collect();
            self.judge_crossings(rules, &mut judged);
            self.judge_lines(rules, &mut judged);
            self.judge_weights(rules, &turns, &mut judged);
            self.judge_counts(&turns, &mut judged);
        }
        judged
    }

    fn judge_parked(&self, rules: Rules<'a>, sets: &'a [SampleSet<'a>]) -> Judged<'a> {
        let mut outcome = check_some(sets);
        let mut names = None;
        let mut graded = Vec::new();
        let mut for_golden = None;
        for set in sets {
            let parked = Parked::grade(rules, self.truth, set.samples());
            outcome = outcome.and(set.blame(parked.check_stacks()));
            if outcome.is_ok() && rules.precision.thread_names && self.truth.has_sibling_threads() {
                let named = parked
                    .check_names()
                    .map(|()| "each thread has its own name");
                names = Some(Check::new(CheckName::Names(self.name), named));
            }
            for_golden.get_or_insert_with(|| self.golden_stacks(rules.frames, &parked));
            graded.extend(parked.graded);
        }
        let mut judged =
            self.with_stacks_check(rules, outcome, graded, "equal the workload's own backtrace");
        judged.for_golden = for_golden.unwrap_or_default();
        judged.further.extend(names);
        let mut frames = self.truth.threads.iter().flat_map(|thread| &thread.frames);
        if rules.precision.lines && frames.any(|frame| frame.line > 0) {
            judged.aspects.insert(Aspect::Lines);
        }
        judged
    }

    fn judge_churning(
        &self,
        rules: Rules<'a>,
        calls: &'a Calls,
        sets: &'a [SampleSet<'a>],
    ) -> Judged<'a> {
        let mut outcome = check_some(sets);
        let mut graded = Vec::new();
        let mut for_golden = Stacks::new();
        for set in sets {
            let churning = Churning::grade(rules, self.truth, calls, set.samples());
            outcome = outcome.and(set.blame(churning.check_stacks()));
            for_golden.extend(churning.paths_to_leaves());
            graded.extend(churning.graded);
        }
        let judged =
            self.with_stacks_check(rules, outcome, graded, "are on a path that the tracer saw");
        Judged {
            for_golden,
            ..judged
        }
    }

    /// Completes the check of stacks by the places where samples have to land. `agreement` ends the
    /// sentence "N of M samples".
    fn with_stacks_check(
        &self,
        rules: Rules<'_>,
        mut outcome: Result<(), Fault>,
        graded: Vec<Graded<'a>>,
        agreement: &str,
    ) -> Judged<'a> {
        let counts = count(&graded);
        let mut agreement = format!(
            "{} of {} samples {agreement}",
            counts.right,
            counts.with_frames()
        );
        if rules.precision.places {
            for &place in &self.truth.places {
                let samples = landed(place, &graded);
                outcome = outcome.and(rules.thresholds.check_place(place, samples));
                agreement += &format!(", {samples} in {place}");
            }
        }
        if counts.lost > 0 {
            agreement += &format!("; {} more have no frames", counts.lost);
        }
        Judged {
            stacks: Check::new(self.check, outcome.map(|()| agreement)).with_samples(counts),
            further: Vec::new(),
            aspects: [Aspect::Stacks].into(),
            untested: None,
            graded,
            for_golden: Stacks::new(),
        }
    }

    fn judge_crossings(&self, rules: Rules<'_>, judged: &mut Judged<'_>) {
        if !rules.precision.native_frames || self.truth.crossings.is_empty() {
            return;
        }
        let (counts, outcome) = check_crossings(&self.truth.crossings, &judged.graded);
        let agreement = format!(
            "{} samples show the workload's own C where it lies",
            counts.right
        );
        let check = Check::new(CheckName::Native(self.name), outcome.map(|()| agreement));
        judged.further.push(check.with_samples(counts));
    }

    fn judge_lines(&self, rules: Rules<'_>, judged: &mut Judged<'_>) {
        let Some(calls) = &self.truth.calls else {
            return;
        };
        let under_jit = self.truth.threads.iter().any(|thread| thread.under_jit);
        let (counts, outcome) = check_lines(rules, &calls.lines, under_jit, &judged.graded);
        if !rules.precision.lines || counts.all() == 0 {
            return;
        }
        let agreement = format!(
            "{} of {} samples end on a line of their function",
            counts.right,
            counts.all()
        );
        let check = Check::new(CheckName::Lines(self.name), outcome.map(|()| agreement));
        judged.further.push(check.with_samples(counts));
        judged.aspects.insert(Aspect::Lines);
    }

    fn judge_weights(&self, rules: Rules<'_>, turns: &[Turn], judged: &mut Judged<'_>) {
        let is_weighed = match self.truth.shares() {
            Some(Shares::Functions) => true,
            Some(Shares::Threads) => rules.precision.clock == Clock::Cpu,
            None => false,
        };
        let ([Turn { clocks, .. }], true) = (turns, is_weighed) else {
            return;
        };
        if clocks.unstalled_time().is_zero() || clocks.have_stalled() {
            judged.untested = Some(format!(
                "{}: the machine stalled too much to weigh its samples; lower -j, or use a quieter one",
                self.name
            ));
            return;
        }
        let weights = Weights::of(rules, clocks, &judged.graded);
        let outcome = if weights.are_right() {
            Ok(&weights)
        } else {
            Err(&weights)
        };
        let check = Check::new(CheckName::Weights(self.name), outcome);
        judged.further.push(Check {
            shares: weights.shares,
            ..check
        });
        judged.aspects.insert(Aspect::Weights);
    }

    fn judge_counts(&self, turns: &[Turn], judged: &mut Judged<'_>) {
        let samples = count(&judged.graded).all();
        let Some(counts) = Counts::of(samples, turns, self.truth.shares()) else {
            return;
        };
        let outcome = if counts.fit() {
            Ok(&counts)
        } else {
            Err(&counts)
        };
        judged
            .further
            .push(Check::new(CheckName::Counts(self.name), outcome));
        if counts.at_least.is_some() {
            judged.aspects.insert(Aspect::Counts);
        }
    }

    /// Each thread's frames as the profiler names them.
    fn golden_stacks(&self, conventions: &FrameConventions, parked: &Parked<'_>) -> Stacks {
        let threads = self
            .truth
            .threads
            .iter()
            .enumerate()
            .map(|(index, thread)| {
                let right = parked
                    .of_thread(index)
                    .find(|graded| graded.grade == Grade::Right);
                let frames = right.iter().flat_map(|graded| &graded.frames);
                let lines = frames.map(|frame| golden_frame(conventions, frame, self.file));
                (thread.name.clone(), lines.collect())
            });
        numbered_by_name(threads.collect())
    }
}

impl SampleSet<'_> {
    pub(super) fn samples(&self) -> &[Sample] {
        self.samples.as_deref().unwrap_or_default()
    }

    /// Adds the way to a check's fault. If there are no samples at all, the reason is the fault.
    pub(super) fn blame(&self, checked: Result<(), Fault>) -> Result<(), Fault> {
        let checked = match &self.samples {
            Ok(_) => checked,
            Err(why) => Err(Fault::NoSamples(why.clone())),
        };
        match self.way {
            Some(way) => checked.map_err(|fault| fault.by_way(way)),
            None => checked,
        }
    }
}

fn check_some(sets: &[SampleSet<'_>]) -> Result<(), Fault> {
    if sets.is_empty() {
        return Err(Fault::NoSamples("it was not sampled".into()));
    }
    Ok(())
}

/// A golden's frame has no folder, and has a line only in the workload's own file, so that editing
/// a library moves no golden.
fn golden_frame(conventions: &FrameConventions, frame: &Frame, own_file: Option<&Path>) -> String {
    let function = &frame.function;
    match &frame.file {
        Some(file) if own_file == Some(Path::new(file)) => {
            format!("{function} ({}:{})", base_name(file), frame.line)
        }
        Some(file) if !conventions.is_internal(frame) => {
            format!("{function} ({})", base_name(file))
        }
        _ => function.clone(),
    }
}

/// Threads that share a name are numbered in the order of their frames, which no race decides.
fn numbered_by_name(mut threads: Vec<(String, Vec<String>)>) -> Stacks {
    threads.sort();
    let mut stacks = Stacks::new();
    for namesakes in threads.chunk_by(|(one, _), (other, _)| one == other) {
        for ((name, frames), number) in namesakes.iter().zip(1..) {
            let name = if number == 1 {
                name.clone()
            } else {
                format!("{name} #{number}")
            };
            stacks.insert(name, frames.clone());
        }
    }
    stacks
}
