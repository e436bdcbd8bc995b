//! Holds the samples of a parked thread against the interpreter's own backtrace.

use stackproof_guest::{SAMPLES_PER_THREAD, Tally, Thread};
use stackproof_profiler::{Frame, MAX_FRAMES, Runtime, Stack, sampler::Place};

use super::frames::Rules;

const MAX_STATELESS_PERCENT: u64 = 5;

/// Those of `tallies` that count, if there are `needed` of them and few others.
pub(super) fn enough<'a>(
    tallies: impl Iterator<Item = &'a Tally>,
    counts: impl Fn(&Tally) -> bool,
    needed: u64,
) -> Result<Vec<&'a Tally>, String> {
    let (kept, stateless): (Vec<_>, Vec<_>) =
        tallies.filter(|tally| tally.count > 0).partition(|tally| counts(tally));
    let (found, lost) = (Tally::sum(kept.iter().copied()), Tally::sum(stateless));
    if 100 * lost > MAX_STATELESS_PERCENT * (found + lost) {
        Err(format!("{lost} of {} samples have no thread state", found + lost))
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
    pub(super) fn select(thread: &'a Thread, all: &'a [Tally]) -> Result<Self, String> {
        let own = all.iter().filter(|tally| thread.gave(tally));
        let tallies = enough(own, |tally| tally.identity.is_some(), SAMPLES_PER_THREAD);
        Ok(Self { thread, tallies: tallies.map_err(|why| format!("thread {}: {why}", thread.name))? })
    }

    pub(super) fn count(&self) -> u64 {
        Tally::sum(self.tallies.iter().copied())
    }

    /// Whether every sample reached the thread state that the interpreter named.
    pub(super) fn arrive(&self) -> Result<(), String> {
        let Thread { name, identity, .. } = self.thread;
        // 0 is also what the profiler reports for an identity that it cannot read.
        let wrong = |seen: &u64| seen != identity || *seen == 0;
        match self.tallies.iter().filter_map(|tally| tally.identity).find(wrong) {
            Some(seen) => {
                Err(format!("thread {name}: the interpreter says {identity:#x}, the way led to {seen:#x}"))
            }
            None => Ok(()),
        }
    }

    /// The frames as the profiler names them, if every sample equals the backtrace.
    pub(super) fn agreed_frames(&self, runtime: Runtime) -> Result<Vec<Frame>, String> {
        let Thread { name, frames, .. } = self.thread;
        let rules =
            Rules { runtime, innermost_line: self.tallies.iter().all(|tally| tally.place != Place::Jit) };
        let beyond = frames.len().saturating_sub(MAX_FRAMES);
        let expected = Stack { frames: frames[beyond..].to_vec(), cut: beyond > 0, gc: false }.labelled();
        let differing = self.tallies.iter().filter_map(|&tally| {
            let seen = tally.stack.labelled();
            Some((tally, rules.first_difference(&expected, &seen)?, seen))
        });
        let differing: Vec<_> = differing.collect();
        if let Some((_, at, seen)) = differing.iter().max_by_key(|(tally, ..)| tally.count) {
            let show = |frames: &[Frame]| frames.get(*at).map_or("no more frames".into(), Frame::to_string);
            return Err(format!(
                "thread {name}: {} of {} samples differ, at frame {} from the outermost\n  expected {}\n  seen     {}",
                Tally::sum(differing.iter().map(|(tally, ..)| *tally)),
                self.count(),
                at + 1,
                show(&expected),
                show(seen),
            ));
        }
        let frames = self.tallies.first().map(|tally| tally.stack.labelled());
        frames.filter(|frames| !frames.is_empty()).ok_or(format!("thread {name}: the backtrace is empty"))
    }
}
