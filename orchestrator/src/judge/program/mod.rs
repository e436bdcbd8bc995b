//! Judges one profiler on an unmodified program, by two truths.
//!
//! Now and then the program takes its own backtrace, and holds still in a function of the hook's.
//! Those samples have to equal the backtrace. All others have to be chains of the calls that the
//! interpreter's tracer saw. Nothing of a program goes into a golden.

mod graph;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use stackproof_guest::{
    HOLD_FUNCTION, HOOK_FOLDER, Language, MIN_HOLDS, ProgramRun, ProgramTally, Thread, Truth,
    TurnSamples, Witnessed,
};
use stackproof_profiler::{Frame, Stack};

use self::graph::CallGraph;
use super::{
    check::{Check, CheckName},
    fault::Fault,
    graded::{Grade, Graded, add_nearest_right_samples, count, most_frequent_wrong},
    parked::Parked,
    proof::Proof,
    rules::{Precision, Rules, Thresholds, base_name, check_enough, exceeds},
    sample::Sample,
    view::Aspect,
};

/// Too few samples are the profiler's fault only if this many times as many were due.
const MARGIN: u64 = 2;
/// A profiler may start late, and a busy machine may swallow a hold, but one in so many has to show.
const HOLDS_FOR_EACH_SEEN: usize = 3;

/// One profiler's turns on a program.
#[derive(Debug)]
pub struct ProgramSamples<'a> {
    pub name: &'a str,
    pub language: &'a Language,
    pub run: &'a ProgramRun,
    /// What happened in each turn, and its samples or why there are none.
    pub turns: Vec<(&'a Witnessed, Result<Vec<Sample>, String>)>,
}

/// A profiler's samples, by what the program was doing in them.
#[derive(Default)]
struct Sorted {
    held: Vec<Sample>,
    free: Vec<Sample>,
}

impl<'a> ProgramSamples<'a> {
    pub(super) fn of_own_profiler(
        name: &'a str,
        language: &'a Language,
        run: &'a ProgramRun,
    ) -> Self {
        let sample = |tally: &ProgramTally| Sample {
            count: tally.count.into(),
            pid: Some(tally.pid),
            tid: Some(tally.tid),
            stack: Stack {
                frames: run.frames_at(&tally.frames).unwrap_or_default(),
                cut: tally.cut,
                gc: false,
            },
            ..Sample::default()
        };
        let turns = run.turns.iter().filter_map(|turn| match &turn.samples {
            TurnSamples::Own(tallies) => {
                let tallies = tallies.as_ref().map_err(String::clone);
                let samples = tallies.map(|tallies| tallies.iter().map(sample).collect());
                Some((&turn.witnessed, samples))
            }
            TurnSamples::Subject(_) => None,
        });
        Self {
            name,
            language,
            run,
            turns: turns.collect(),
        }
    }

    pub fn judge(&self, precision: Precision, thresholds: Thresholds, proof: &mut Proof) {
        let name = self.name;
        let rules = Rules {
            frames: &self.language.frames,
            precision,
            thresholds,
        };
        let (Some(graph), Some(holds)) = (CallGraph::of(rules, self.run), self.holds()) else {
            let error = format!("{name}: the guest's evidence names a frame that it does not hold");
            proof.errors.push(error);
            return;
        };
        let sorted = match self.sorted(rules) {
            Ok(sorted) => sorted,
            Err(why) => {
                proof.record(Check::failed(CheckName::Stacks(name), why));
                return;
            }
        };
        self.judge_free(rules, &graph, &sorted.free, proof);
        self.judge_held(rules, &holds, &sorted.held, proof);
    }

    fn witnessed(&self) -> impl Iterator<Item = &Witnessed> {
        self.turns.iter().map(|(witnessed, _)| *witnessed)
    }

    /// How many times each process held each backtrace.
    fn holds(&self) -> Option<BTreeMap<(u32, Vec<Frame>), usize>> {
        let mut holds = BTreeMap::new();
        for hold in self.witnessed().flat_map(|witnessed| &witnessed.holds) {
            let frames = self.run.frames_at(&hold.frames)?;
            *holds.entry((hold.pid, frames)).or_default() += 1;
        }
        Some(holds)
    }

    /// Leaves aside what is not the program's: the hook's other work, and the threads that the
    /// interpreter does not run on. Such samples count for nothing, so no profiler gains by them.
    fn sorted(&self, rules: Rules<'_>) -> Result<Sorted, String> {
        let hook = self.language.programs.as_ref();
        let hook = hook.map_or("", |support| base_name(&support.hook));
        let is_of_hook = |frame: &Frame| {
            frame.file.as_deref().is_some_and(|file| {
                let is_shortened = !rules.precision.exact_names && base_name(file) == hook;
                is_shortened || Path::new(file).starts_with(HOOK_FOLDER)
            })
        };
        let holds = self.witnessed().flat_map(|witnessed| &witnessed.holds);
        let held_in = holds.filter_map(|hold| self.run.frames.get(*hold.frames.last()? as usize));
        let mut hold_functions = BTreeSet::from([HOLD_FUNCTION.to_owned()]);
        hold_functions.extend(held_in.map(|frame| rules.reduce_name(&frame.function)));
        let mut sorted = Sorted::default();
        for (witnessed, samples) in &self.turns {
            let is_foreign = |tid: u32| !witnessed.threads.contains(&tid);
            for mut sample in samples.clone()? {
                sample
                    .stack
                    .frames
                    .retain(|frame| !rules.frames.is_hidden(frame));
                let frames = &sample.stack.frames;
                let innermost = frames.last().map(|frame| rules.reduce_frame(frame));
                let is_of_another_thread = frames.is_empty() && sample.tid.is_some_and(is_foreign);
                if innermost.is_some_and(|frame| hold_functions.contains(&frame.function)) {
                    sorted.held.push(sample);
                } else if !is_of_another_thread && !frames.iter().any(is_of_hook) {
                    sorted.free.push(sample);
                }
            }
        }
        Ok(sorted)
    }

    /// A launched profiler also samples the interpreter before the hook is loaded. Such a sample has
    /// another root than the program's holds, and is set aside if all of them fit into that time.
    fn set_start_and_end_aside(&self, rules: Rules<'_>, graded: &mut Vec<Graded<'_>>) {
        let holds = self.witnessed().flat_map(|witnessed| &witnessed.holds);
        let roots = holds.filter_map(|hold| self.run.frames.get(*hold.frames.first()? as usize));
        let roots: BTreeSet<_> = roots
            .map(|root| rules.reduce_frame(root).function)
            .collect();
        let is_outside = |graded: &Graded<'_>| {
            let root = graded.frames.first();
            graded.grade != Grade::Right && root.is_none_or(|root| !roots.contains(&root.function))
        };
        let room = self.witnessed().map(|witnessed| witnessed.samples_outside);
        let outside = count(graded.iter().filter(|graded| is_outside(graded)));
        if outside.all() <= room.fold(0, u64::saturating_add) {
            graded.retain(|graded| !is_outside(graded));
        }
    }

    fn judge_free(
        &self,
        rules: Rules<'_>,
        graph: &CallGraph<'_>,
        samples: &[Sample],
        proof: &mut Proof,
    ) {
        let first_break = |sample: &Sample| {
            let Stack { frames, cut, .. } = &sample.stack;
            let frames: Vec<_> = frames
                .iter()
                .map(|frame| rules.reduce_frame(frame))
                .collect();
            graph.first_break(&frames, *cut || frames.len() >= rules.precision.max_frames)
        };
        let grade = |sample| Graded {
            sample,
            frames: rules.reduce(&sample.stack),
            thread: None,
            nearest: None,
            grade: match first_break(sample) {
                _ if !sample.stack.has_readable_frames() => Grade::Lost,
                None => Grade::Right,
                Some(_) => Grade::Wrong,
            },
        };
        let mut graded: Vec<_> = samples.iter().map(grade).collect();
        self.set_start_and_end_aside(rules, &mut graded);
        let counts = count(&graded);
        let thresholds = rules.thresholds;
        let needed = thresholds.churning;
        let due = self.witnessed().map(|witnessed| witnessed.samples_due);
        let due = due.fold(0, u64::saturating_add);
        if counts.all() < needed && due < MARGIN * needed {
            proof.errors.push(format!(
                "{}: the program ran for long enough to give {due} samples, and {} are wanted; \
                 give it more work",
                self.name,
                MARGIN * needed
            ));
            return;
        }

        let mut outcome = thresholds.check_lost(counts);
        if exceeds(
            counts.wrong,
            counts.with_frames(),
            thresholds.max_stray_percent,
        ) && let Some(example) = most_frequent_wrong(&graded)
            && let Some(at) = first_break(example.sample)
        {
            outcome = outcome.and(Err(Fault::Unchained {
                wrong: counts.wrong,
                of: counts.with_frames(),
                caller: at.caller.map(Box::new),
                callee: at.callee.into(),
                example: example.frames.clone(),
            }));
        }
        let outcome = outcome.and(check_enough(counts.all(), needed)).map(|()| {
            let (right, all) = (counts.right, counts.with_frames());
            format!("{right} of {all} samples are chains of calls that the tracer saw")
        });
        proof.record(Check::new(CheckName::Stacks(self.name), outcome).with_samples(counts));
        add_nearest_right_samples(&mut graded);
        proof.view.add(self.name, &Truth::default(), &graded);
        proof.view.judged.insert(Aspect::Stacks);
    }

    fn judge_held(
        &self,
        rules: Rules<'_>,
        holds: &BTreeMap<(u32, Vec<Frame>), usize>,
        samples: &[Sample],
        proof: &mut Proof,
    ) {
        let made: usize = holds.values().sum();
        if made < MIN_HOLDS {
            proof.errors.push(format!(
                "{}: the program held still {made} times, and {MIN_HOLDS} are needed; \
                 its main thread has to run for longer, and leave SIGURG alone",
                self.name
            ));
            return;
        }
        // Each distinct backtrace stands for a parked thread, and a sample for the one most like it.
        let threads = holds.keys().zip(1..).map(|((pid, frames), number)| Thread {
            name: format!("hold {number}"),
            pid: *pid,
            frames: frames.clone(),
            ..Thread::default()
        });
        let truth = Truth {
            threads: threads.collect(),
            ..Truth::default()
        };
        let parked = Parked::grade(rules, &truth, samples);
        let times_held = holds.values().enumerate();
        let shown: BTreeSet<_> = times_held
            .filter(|&(index, _)| count(parked.of_thread(index)).right > 0)
            .collect();
        let seen: usize = shown.into_iter().map(|(_, times)| times).sum();
        let mut outcome = parked.check_frames_of_all();
        if seen * HOLDS_FOR_EACH_SEEN < made {
            outcome = outcome.and(Err(Fault::HoldsUnseen { seen, made }));
        }
        let counts = count(&parked.graded);
        let outcome = outcome.map(|()| {
            let samples = counts.right;
            format!(
                "{samples} samples equal the program's own backtrace, in {seen} of {made} holds"
            )
        });
        if outcome.is_err() {
            proof
                .view
                .add_wrong_threads(self.name, &truth, &parked.graded);
        }
        proof.record(Check::new(CheckName::Held(self.name), outcome).with_samples(counts));
        if rules.precision.lines {
            proof.view.judged.insert(Aspect::Lines);
        }
    }
}
