//! The one type that every profiler's output becomes.

use std::time::Duration;

use stackproof_guest::Tally;
use stackproof_profiler::{Frame, Stack, sampler::Place};

/// Samples that are all alike. What the profiler does not say is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub count: u64,
    pub pid: Option<u32>,
    /// The kernel's id of the thread.
    pub tid: Option<u32>,
    /// The address by which the interpreter knows the thread.
    pub identity: Option<u64>,
    pub thread_name: Option<String>,
    /// What the processor was running.
    pub place: Option<Place>,
    /// When it was taken, by the guest's monotonic clock.
    pub time: Option<Duration>,
    pub stack: Stack,
    /// The frames of machine code that another profiler gave among the interpreter's, outermost first.
    pub native: Vec<NativeFrame>,
    /// The profiler's own reason for giving up on the stack before its end.
    pub gave_up: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NativeFrame {
    /// How many of the interpreter's frames are outside this one.
    pub depth: usize,
    pub function: String,
}

impl Sample {
    /// Whether another profiler has said of it only that the garbage collector ran.
    pub fn is_only_of_the_collector(&self) -> bool {
        self.stack.gc && self.stack.frames.is_empty()
    }

    /// `frames` start with the outermost.
    pub fn of_frames(frames: Vec<Frame>, count: u64) -> Self {
        Self {
            count,
            stack: Stack {
                frames,
                ..Stack::default()
            },
            ..Self::default()
        }
    }
}

impl From<&Tally> for Sample {
    fn from(tally: &Tally) -> Self {
        Self {
            count: tally.count.into(),
            pid: Some(tally.pid),
            tid: Some(tally.tid),
            identity: tally.identity,
            place: Some(tally.place),
            stack: tally.stack.clone(),
            ..Self::default()
        }
    }
}
