//! What a profiler is held to, as data, and the comparison of frames that follows from it.

use serde::{Deserialize, Serialize};
use stackproof_guest::{
    FrameConventions, REPEATS_PER_CHURN, REPEATS_PER_PARK, SAMPLES_PER_CHURN, SAMPLES_PER_PLACE,
    SAMPLES_PER_THREAD,
};
use stackproof_profiler::{Frame, MAX_FRAMES, Stack, sampler::Place};

use super::{check::SampleCounts, fault::Fault};

#[derive(Clone, Copy, Debug)]
pub struct Rules<'a> {
    /// The conventions of the language's own backtrace.
    pub frames: &'a FrameConventions,
    pub precision: Precision,
    pub thresholds: Thresholds,
}

/// How much a profiler claims to tell of a sample. Truth is reduced to the same before the two are
/// compared, so that no convention counts against a profiler.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    /// Names and files are exactly the backtrace's. Otherwise classes and folders are left aside.
    pub exact_names: bool,
    /// A block's name says that it is one. Otherwise it may be its method's.
    pub block_labels: bool,
    pub lines: bool,
    /// Methods that are written in C have frames, where the backtrace shows them.
    pub c_frames: bool,
    /// Samples bring the frames of machine code that lie among the interpreter's.
    pub native_frames: bool,
    pub thread_names: bool,
    /// Samples bear the marks `[cut]` and `[gc]`.
    pub marks: bool,
    /// Samples say what the processor was running.
    pub places: bool,
    /// How many of the innermost frames are kept.
    pub max_frames: usize,
    pub clock: Clock,
}

/// What makes a profiler take a sample of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// The processor time that the thread has had.
    Cpu,
    /// The time that has passed, whether or not the thread ran.
    Wall,
}

/// How many samples it takes to pass, and how many of them may be bad.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// The samples that each parked thread needs.
    pub each_thread: u64,
    /// The samples that parked threads need on average.
    pub average_thread: u64,
    /// The samples that a churning workload needs.
    pub churning: u64,
    /// The right samples that each of a workload's places needs.
    pub each_place: u64,
    pub max_lost_percent: u64,
    /// So few lost samples pass, whatever their share.
    pub harmless_lost: u64,
    /// A churning sample can land between two of the stores that push a frame.
    pub max_stray_percent: u64,
}

/// Whether a sample's innermost line has to be the one that truth has there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InnermostLine {
    Compared,
    Free,
}

impl Precision {
    /// What stackproof's own profiler claims.
    pub const FULL: Self = Self {
        exact_names: true,
        block_labels: true,
        lines: true,
        c_frames: true,
        native_frames: false,
        thread_names: false,
        marks: true,
        places: true,
        max_frames: MAX_FRAMES,
        clock: Clock::Cpu,
    };
}

impl Thresholds {
    /// For a profiler that the agent runs until it has enough.
    pub const UNTIL_ENOUGH: Self = Self {
        each_thread: SAMPLES_PER_THREAD,
        average_thread: SAMPLES_PER_THREAD,
        churning: SAMPLES_PER_CHURN,
        each_place: SAMPLES_PER_PLACE,
        max_lost_percent: 5,
        harmless_lost: 0,
        max_stray_percent: 1,
    };

    /// For a profiler that runs for a set time, at a tenth of that rate. Under a global lock, chance
    /// decides how threads share those few seconds.
    pub const FOR_A_SET_TIME: Self = Self {
        each_thread: 1,
        average_thread: 10,
        churning: 100,
        ..Self::UNTIL_ENOUGH
    };

    /// For a tool that takes one snapshot, and is run a few times.
    pub const REPEATED: Self = Self {
        average_thread: REPEATS_PER_PARK,
        churning: REPEATS_PER_CHURN / 2,
        // Among twenty snapshots, chance alone would break the limit.
        harmless_lost: 3,
        ..Self::FOR_A_SET_TIME
    };

    /// For a capture, which has one sample of each thread.
    pub const CAPTURE: Self = Self {
        each_thread: 1,
        average_thread: 1,
        each_place: 0,
        ..Self::UNTIL_ENOUGH
    };

    pub(super) fn check_place(&self, place: Place, found: u64) -> Result<(), Fault> {
        if found < self.each_place {
            return Err(Fault::PlaceUnseen {
                place,
                found,
                needed: self.each_place,
            });
        }
        Ok(())
    }

    pub(super) fn check_lost(&self, counts: SampleCounts) -> Result<(), Fault> {
        if counts.lost > self.harmless_lost
            && exceeds(counts.lost, counts.all(), self.max_lost_percent)
        {
            return Err(Fault::Lost {
                lost: counts.lost,
                all: counts.all(),
            });
        }
        Ok(())
    }
}

pub(super) fn exceeds(part: u64, whole: u64, percent: u64) -> bool {
    100 * u128::from(part) > u128::from(percent) * u128::from(whole)
}

pub(super) fn check_enough(found: u64, needed: u64) -> Result<(), Fault> {
    if found < needed {
        return Err(Fault::TooFew { found, needed });
    }
    Ok(())
}

impl Rules<'_> {
    /// A stack's frames and marks, with only what the profiler claims to tell.
    pub(super) fn reduce(&self, stack: &Stack) -> Vec<Frame> {
        let frames = stack.frames.iter().map(|frame| self.reduce_frame(frame));
        Stack {
            frames: frames.collect(),
            cut: stack.cut && self.precision.marks,
            gc: stack.gc && self.precision.marks,
        }
        .labelled()
    }

    pub(super) fn reduce_frame(&self, frame: &Frame) -> Frame {
        let mut frame = frame.clone();
        frame.function = self.reduce_name(&frame.function);
        if !self.precision.exact_names {
            if self.frames.is_built_in(&frame) {
                frame.line = 0;
            } else {
                frame.file = frame.file.as_deref().map(|file| base_name(file).into());
            }
        }
        if !self.precision.lines || frame.file.is_none() {
            frame.line = 0;
        }
        frame
    }

    /// A block has its method's name, unless the profiler claims labels.
    pub(super) fn reduce_name(&self, name: &str) -> String {
        let name = if self.precision.exact_names {
            name.to_owned()
        } else {
            self.frames.unqualified(name)
        };
        if self.precision.block_labels {
            name
        } else {
            self.frames.without_nesting(&name).into()
        }
    }

    /// What a sample of a thread with this reduced backtrace has to be.
    pub(super) fn expected(&self, backtrace: &[Frame], seen: &[Frame]) -> Vec<Frame> {
        let mut frames = self.without_unshown_c_frames(backtrace, seen);
        // A profiler that marks no cut may keep more than it promises, and those have to be right too.
        let kept = if self.precision.marks {
            self.precision.max_frames
        } else {
            self.precision.max_frames.max(seen.len())
        };
        let beyond = frames.len().saturating_sub(kept);
        frames.drain(..beyond);
        let cut = beyond > 0 && self.precision.marks;
        Stack {
            frames,
            cut,
            gc: false,
        }
        .labelled()
    }

    /// Whether `seen` is the reduced `path`, or the outer part of it.
    pub(super) fn is_on(&self, path: &[Frame], seen: &[Frame]) -> bool {
        let is_outer_part = |path: &[Frame]| {
            path.get(..seen.len()).is_some_and(|outer| {
                self.first_difference(outer, seen, InnermostLine::Free)
                    .is_none()
            })
        };
        if self.precision.c_frames {
            is_outer_part(path)
        } else {
            is_outer_part(&self.without_unshown_c_frames(path, seen))
        }
    }

    pub(super) fn first_difference(
        &self,
        expected: &[Frame],
        seen: &[Frame],
        innermost_line: InnermostLine,
    ) -> Option<usize> {
        let agrees = |index: usize| {
            let (Some(true_frame), Some(frame)) = (expected.get(index), seen.get(index)) else {
                return false;
            };
            let is_line_free = innermost_line == InnermostLine::Free && index + 1 == seen.len();
            let same_place =
                true_frame.file == frame.file && (is_line_free || true_frame.line == frame.line);
            let name_is_enough = self.frames.is_built_in(frame) && self.may_be_c(expected, index);
            true_frame.function == frame.function && (same_place || name_is_enough)
        };
        (0..expected.len().max(seen.len())).find(|&index| !agrees(index))
    }

    /// A backtrace gives a C function its caller's place, as it does a block on the caller's line.
    /// So it cannot say for certain which of its frames are C.
    fn may_be_c(&self, backtrace: &[Frame], index: usize) -> bool {
        let frame = &backtrace[index];
        let has_callers_place = backtrace[..index]
            .last()
            .is_some_and(|caller| caller.file == frame.file && caller.line == frame.line);
        self.frames.shows_built_ins && frame.file.is_none()
            || self.frames.shows_c_functions
                && (has_callers_place || self.frames.is_built_in(frame))
    }

    /// For a profiler that claims no C frames, drops each frame that may be C and that it lacks.
    fn without_unshown_c_frames(&self, backtrace: &[Frame], seen: &[Frame]) -> Vec<Frame> {
        let mut kept = Vec::new();
        for (index, frame) in backtrace.iter().enumerate() {
            let is_shown = seen
                .get(kept.len())
                .is_some_and(|next| next.function == frame.function);
            if self.precision.c_frames || is_shown || !self.may_be_c(backtrace, index) {
                kept.push(frame.clone());
            }
        }
        kept
    }
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
