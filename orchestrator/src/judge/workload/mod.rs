//! Judges one profiler on one workload. Every profiler's samples come through here.

#[cfg(test)]
mod tests;

use std::path::Path;

use stackproof_guest::{Calls, FrameConventions, Truth};
use stackproof_profiler::Frame;

use super::{
    check::{Check, CheckName},
    churning::Churning,
    fault::Fault,
    graded::{Grade, Graded, count},
    parked::Parked,
    rules::{Rules, base_name},
    sample::Sample,
};
use crate::golden::Stacks;

/// The samples of one turn on a workload. Our own profiler takes a turn for each way.
pub(super) struct SampleSet<'a> {
    /// The way to the thread state, which a fault is then said to be by.
    pub way: Option<&'a str>,
    /// The samples, or why there are none.
    pub samples: Result<Vec<Sample>, String>,
}

/// What one profiler's samples of one workload come to.
pub(super) struct Judged<'a> {
    pub stacks: Check,
    /// Whether the samples bear their threads' names, where that is claimed and can be told.
    pub names: Option<Check>,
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
        match &self.truth.calls {
            None => self.judge_parked(rules, sets),
            Some(calls) => self.judge_churning(rules, calls, sets),
        }
    }

    fn judge_parked(&self, rules: Rules<'a>, sets: &'a [SampleSet<'a>]) -> Judged<'a> {
        let mut outcome = check_some(sets);
        let mut names = None;
        let mut graded = Vec::new();
        let mut for_golden = None;
        for set in sets {
            let parked = Parked::grade(rules, &self.truth.threads, set.samples());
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
        let counts = count(&graded);
        let agreement = format!(
            "{0} of {0} samples equal the workload's own backtrace",
            counts.right
        );
        Judged {
            stacks: Check::new(self.check, outcome.map(|()| agreement)).with_samples(counts),
            names,
            graded,
            for_golden: for_golden.unwrap_or_default(),
        }
    }

    fn judge_churning(
        &self,
        rules: Rules<'a>,
        calls: &'a Calls,
        sets: &'a [SampleSet<'a>],
    ) -> Judged<'a> {
        let mut outcome = check_some(sets);
        let mut landings = String::new();
        let mut graded = Vec::new();
        let mut for_golden = Stacks::new();
        for set in sets {
            let churning = Churning::grade(rules, calls, set.samples());
            outcome = outcome.and(set.blame(churning.check_stacks(&self.truth.places)));
            let places = churning.landings(&self.truth.places).into_iter();
            landings.extend(places.map(|(place, samples)| format!(", {samples} in {place}")));
            for_golden.extend(churning.paths_to_leaves());
            graded.extend(churning.graded);
        }
        let counts = count(&graded);
        let agreement = format!(
            "{} of {} samples are on a path that the tracer saw{landings}",
            counts.right,
            counts.with_frames()
        );
        Judged {
            stacks: Check::new(self.check, outcome.map(|()| agreement)).with_samples(counts),
            names: None,
            graded,
            for_golden,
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
    pub fn samples(&self) -> &[Sample] {
        self.samples.as_deref().unwrap_or_default()
    }

    /// Adds the way to a check's fault. If there are no samples at all, the reason is the fault.
    pub fn blame(&self, checked: Result<(), Fault>) -> Result<(), Fault> {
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
