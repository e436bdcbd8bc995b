//! Holds the samples of a parked thread against the interpreter's own backtrace.

use stackproof_guest::{Tally, Thread};
use stackproof_profiler::{Frame, MAX_FRAMES, Runtime, Stack, sampler::Place};

use super::{frames::Rules, view::Graded};

const MAX_STATELESS_PERCENT: u64 = 5;

/// Those of `tallies` that count, if there are `needed` of them and few others.
pub(super) fn enough<'a>(
    tallies: impl Iterator<Item = &'a Tally>,
    counts: impl Fn(&Tally) -> bool,
    needed: u64,
) -> Result<Vec<&'a Tally>, String> {
    let (kept, stateless): (Vec<_>, Vec<_>) = tallies
        .filter(|tally| tally.count > 0)
        .partition(|tally| counts(tally));
    let (found, lost) = (Tally::sum(kept.iter().copied()), Tally::sum(stateless));
    if 100 * lost > MAX_STATELESS_PERCENT * (found + lost) {
        Err(format!(
            "{lost} of {} samples have no thread state",
            found + lost
        ))
    } else if found < needed {
        Err(format!("{found} samples, and {needed} are needed"))
    } else {
        Ok(kept)
    }
}

/// The samples of one thread that found a thread state. There are enough to judge by.
pub(super) struct ThreadSamples<'a> {
    thread: &'a Thread,
    tallies: Vec<&'a Tally>,
}

impl<'a> ThreadSamples<'a> {
    pub(super) fn select(
        thread: &'a Thread,
        all: &'a [Tally],
        needed: u64,
    ) -> Result<Self, String> {
        let own = all.iter().filter(|tally| thread.gave(tally));
        let tallies = enough(own, |tally| tally.identity.is_some(), needed);
        Ok(Self {
            thread,
            tallies: tallies.map_err(|why| format!("thread {}: {why}", thread.name))?,
        })
    }

    pub(super) fn count(&self) -> u64 {
        Tally::sum(self.tallies.iter().copied())
    }

    /// Whether every sample reached the thread state that the interpreter named.
    pub(super) fn arrive(&self) -> Result<(), String> {
        let Thread { name, identity, .. } = self.thread;
        // 0 is also what the profiler reports for an identity that it cannot read.
        let wrong = |seen: &u64| seen != identity || *seen == 0;
        match self
            .tallies
            .iter()
            .filter_map(|tally| tally.identity)
            .find(wrong)
        {
            Some(seen) => Err(format!(
                "thread {name}: the interpreter says {identity:#x}, the way led to {seen:#x}"
            )),
            None => Ok(()),
        }
    }

    /// The frames as the profiler names them, if every sample equals the backtrace.
    pub(super) fn agreed_frames(&self, runtime: Runtime) -> Result<Vec<Frame>, String> {
        let name = &self.thread.name;
        let (rules, expected) = expectation(runtime, self.thread, &self.tallies);
        let differing = self.tallies.iter().filter_map(|&tally| {
            let seen = tally.stack.clone().labelled();
            Some((tally, rules.first_difference(&expected, &seen)?, seen))
        });
        let differing: Vec<_> = differing.collect();
        if let Some((_, at, seen)) = differing.iter().max_by_key(|(tally, ..)| tally.count) {
            let show = |frames: &[Frame]| {
                frames
                    .get(*at)
                    .map_or("no more frames".into(), Frame::to_string)
            };
            return Err(format!(
                "thread {name}: {} of {} samples differ, at frame {} from the outermost\n  expected {}\n  seen     {}",
                Tally::sum(differing.iter().map(|(tally, ..)| *tally)),
                self.count(),
                at + 1,
                show(&expected),
                show(seen),
            ));
        }
        let frames = self
            .tallies
            .first()
            .map(|tally| tally.stack.clone().labelled());
        frames
            .filter(|frames| !frames.is_empty())
            .ok_or(format!("thread {name}: the backtrace is empty"))
    }
}

fn expectation(runtime: Runtime, thread: &Thread, tallies: &[&Tally]) -> (Rules, Vec<Frame>) {
    let rules = Rules {
        runtime,
        innermost_line: tallies.iter().all(|tally| tally.place != Place::Jit),
    };
    let beyond = thread.frames.len().saturating_sub(MAX_FRAMES);
    (
        rules,
        Stack {
            frames: thread.frames[beyond..].to_vec(),
            cut: beyond > 0,
            gc: false,
        }
        .labelled(),
    )
}

pub(super) fn grade(runtime: Runtime, threads: &[Thread], all: &[Tally]) -> Vec<Graded> {
    let of_thread = |(index, thread): (usize, &Thread)| {
        let own: Vec<_> = all
            .iter()
            .filter(|tally| thread.gave(tally) && tally.identity.is_some())
            .collect();
        let (rules, expected) = expectation(runtime, thread, &own);
        own.into_iter().map(move |tally| {
            let frames = tally.stack.clone().labelled();
            Graded {
                thread: Some(index),
                count: tally.count.into(),
                exact: rules.first_difference(&expected, &frames).is_none(),
                frames,
            }
        })
    };
    threads.iter().enumerate().flat_map(of_thread).collect()
}
