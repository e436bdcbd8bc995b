//! Holds the samples of a parked thread against the interpreter's own backtrace.

use std::path::Path;

use stackproof_guest::{SAMPLES_PER_THREAD, Tally, Truth};
use stackproof_profiler::{Frame, Runtime};

const MAX_STATELESS_PERCENT: u64 = 5;

/// The samples of one thread that found a thread state. There are enough to judge by.
pub(super) struct ThreadSamples<'a> {
    truth: &'a Truth,
    tallies: Vec<&'a Tally>,
}

impl<'a> ThreadSamples<'a> {
    pub(super) fn select(truth: &'a Truth, all: &'a [Tally]) -> Result<Self, String> {
        let own = all.iter().filter(|tally| tally.tid == truth.tid && tally.count > 0);
        let (tallies, stateless): (Vec<_>, Vec<_>) = own.partition(|tally| tally.identity.is_some());
        let (found, lost) = (count(&tallies), count(&stateless));
        let thread = &truth.name;
        if 100 * lost > MAX_STATELESS_PERCENT * (found + lost) {
            Err(format!("thread {thread}: {lost} of {} samples have no thread state", found + lost))
        } else if found < SAMPLES_PER_THREAD {
            Err(format!("thread {thread}: {found} samples, and {SAMPLES_PER_THREAD} are needed"))
        } else {
            Ok(Self { truth, tallies })
        }
    }

    pub(super) fn count(&self) -> u64 {
        count(&self.tallies)
    }

    /// Whether every sample reached the thread state that the interpreter named.
    pub(super) fn arrive(&self) -> Result<(), String> {
        let Truth { name, identity, .. } = self.truth;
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
    pub(super) fn agreed_frames(&self, runtime: Runtime) -> Result<&'a [Frame], String> {
        let Truth { name, frames: expected, .. } = self.truth;
        let differing = self.tallies.iter().filter_map(|&tally| {
            let seen = tally.stack.labelled();
            Some((tally, first_difference(runtime, expected, &seen)?, seen))
        });
        let differing: Vec<_> = differing.collect();
        if let Some((_, at, seen)) = differing.iter().max_by_key(|(tally, ..)| tally.count) {
            let wrong: Vec<_> = differing.iter().map(|(tally, ..)| *tally).collect();
            let show = |frames: &[Frame]| frames.get(*at).map_or("no more frames".into(), Frame::to_string);
            return Err(format!(
                "thread {name}: {} of {} samples differ, at frame {} from the outermost\n  expected {}\n  seen     {}",
                count(&wrong),
                self.count(),
                at + 1,
                show(expected),
                show(seen),
            ));
        }
        let frames = self.tallies.first().map(|tally| tally.stack.frames.as_slice());
        frames.filter(|frames| !frames.is_empty()).ok_or(format!("thread {name}: the backtrace is empty"))
    }
}

fn count(tallies: &[&Tally]) -> u64 {
    tallies.iter().map(|tally| u64::from(tally.count)).sum()
}

fn first_difference(runtime: Runtime, truth: &[Frame], seen: &[Frame]) -> Option<usize> {
    let agree = |at: usize| {
        let (expected, seen) = truth.get(at).zip(seen.get(at))?;
        // Ruby's backtrace gives a C function the location of its caller.
        let caller = at.checked_sub(1).map(|outer| &truth[outer]);
        let may_be_c =
            caller.is_some_and(|caller| (&caller.file, caller.line) == (&expected.file, expected.line));
        let by_name = runtime == Runtime::Ruby && is_name_only(seen) && (expected.is_internal() || may_be_c);
        Some(if by_name { expected.function == seen.function } else { expected == seen })
    };
    (0..truth.len().max(seen.len())).find(|&at| agree(at) != Some(true))
}

fn is_name_only(frame: &Frame) -> bool {
    frame.file.is_none() || frame.is_internal()
}

/// A frame for a golden. It has no folder, and a line only in the workload's own file, so
/// that editing a library moves no golden.
pub(super) fn golden_frame(frame: &Frame, workload: &Path) -> String {
    let Some(file) = frame.file.as_deref().filter(|_| !is_name_only(frame)) else {
        return frame.function.clone();
    };
    let name = file.rsplit_once('/').map_or(file, |(_, name)| name);
    if Path::new(file) == workload {
        format!("{} ({name}:{})", frame.function, frame.line)
    } else {
        format!("{} ({name})", frame.function)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(function: &str, file: &str, line: u32) -> Frame {
        Frame { function: function.into(), file: Some(file.into()), line }
    }

    #[test]
    fn a_name_alone_stands_only_for_a_c_or_internal_frame_of_ruby() {
        let differs = |runtime, truth, seen| {
            first_difference(runtime, &[at("main", "a.rb", 3), truth], &[at("main", "a.rb", 3), seen])
        };
        let internal = |line| at("each", "<internal:array>", line);
        assert_eq!(differs(Runtime::Ruby, at("each", "a.rb", 3), Frame::named("each")), None);
        assert_eq!(differs(Runtime::Ruby, at("each", "a.rb", 3), internal(7)), None);
        assert_eq!(differs(Runtime::Ruby, internal(9), Frame::named("each")), None);
        assert_eq!(differs(Runtime::Ruby, at("each", "a.rb", 3), Frame::named("map")), Some(1));
        assert_eq!(differs(Runtime::Ruby, at("each", "a.rb", 4), Frame::named("each")), Some(1));
        assert_eq!(differs(Runtime::Ruby, at("each", "b.rb", 3), internal(7)), Some(1));
        assert_eq!(differs(Runtime::Cpython, at("each", "a.rb", 3), Frame::named("each")), Some(1));
    }

    #[test]
    fn a_golden_has_lines_only_for_the_workload() {
        let show = |frame| golden_frame(&frame, Path::new("/stackproof/chain.rb"));
        assert_eq!(show(at("weigh", "/stackproof/chain.rb", 15)), "weigh (chain.rb:15)");
        assert_eq!(show(at("park", "/stackproof/stackproof.rb", 59)), "park (stackproof.rb)");
        assert_eq!(show(at("times", "<internal:numeric>", 237)), "times");
        assert_eq!(show(Frame::named("sort_by")), "sort_by");
    }
}
