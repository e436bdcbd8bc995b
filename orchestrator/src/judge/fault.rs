//! The ways in which a profiler's samples can be wrong, each with its numbers.

use stackproof_guest::Crossing;
use stackproof_profiler::{Frame, sampler::Place};

use crate::golden::fold;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    /// The profiler, or the workload, gave nothing to judge.
    #[error("{0}")]
    NoSamples(String),
    #[error("by {way}, {fault}")]
    ByWay { way: String, fault: Box<Self> },
    #[error("thread {thread}: {fault}")]
    OfThread { thread: String, fault: Box<Self> },

    #[error("{lost} of {all} samples have no frames")]
    Lost { lost: u64, all: u64 },
    #[error("{found} samples, and {needed} {} needed", if *needed == 1 { "is" } else { "are" })]
    TooFew { found: u64, needed: u64 },
    #[error(
        "{wrong} of {of} samples differ, at frame {} from the outermost\n  expected {}\n  seen     {}",
        index + 1, or_no_more(expected.as_deref()), or_no_more(seen.as_deref())
    )]
    Differs {
        wrong: u64,
        of: u64,
        /// Where the most frequent wrong stack leaves the backtrace.
        index: usize,
        expected: Option<Box<Frame>>,
        seen: Option<Box<Frame>>,
    },
    #[error("the backtrace is empty")]
    EmptyBacktrace,
    #[error(
        "{wrong} of {of} samples are on no path that the tracer saw, such as{}",
        listing(example)
    )]
    Stray {
        wrong: u64,
        of: u64,
        example: Vec<Frame>,
    },
    #[error(
        "{wrong} of {of} samples end on a line that is not their function's, such as {example}"
    )]
    ForeignLine {
        wrong: u64,
        of: u64,
        example: Box<Frame>,
    },
    #[error(
        "{wrong} of {of} samples are no chain of calls that the tracer saw: {}, in{}",
        never_called(caller.as_deref(), callee), listing(example)
    )]
    Unchained {
        wrong: u64,
        of: u64,
        /// The first call in the example that the tracer did not see. A root has no caller.
        caller: Option<Box<Frame>>,
        callee: Box<Frame>,
        example: Vec<Frame>,
    },
    #[error(
        "{wrong} of {of} samples lack the workload's own C inside frame {} from the outermost\n  expected {}\n  seen     {}",
        crossing.depth, crossing.functions.join(", "), if seen.is_empty() { "no native frame".into() } else { seen.join(", ") }
    )]
    Uncrossed {
        wrong: u64,
        of: u64,
        crossing: Crossing,
        seen: Vec<String>,
    },
    #[error("samples show {seen} of the {made} times that the program held still")]
    HoldsUnseen { seen: usize, made: usize },
    #[error("no sample shows {0}")]
    LeafUnseen(String),
    #[error("{found} samples landed in {place}, and {needed} are needed")]
    PlaceUnseen {
        place: Place,
        found: u64,
        needed: u64,
    },

    #[error("the interpreter says {expected:#x}, the way led to {seen:#x}")]
    OtherIdentity { expected: u64, seen: u64 },
    #[error("thread names are lost: {0} has none")]
    Unnamed(String),
    #[error("thread {thread} is called {seen}")]
    Misnamed { thread: String, seen: String },
}

impl Fault {
    pub fn of_thread(self, thread: &str) -> Self {
        Self::OfThread {
            thread: thread.into(),
            fault: self.into(),
        }
    }

    pub fn by_way(self, way: &str) -> Self {
        Self::ByWay {
            way: way.into(),
            fault: self.into(),
        }
    }
}

fn or_no_more(frame: Option<&Frame>) -> String {
    frame.map_or("no more frames".into(), Frame::to_string)
}

fn never_called(caller: Option<&Frame>, callee: &Frame) -> String {
    let function = &callee.function;
    match caller {
        Some(caller) => format!("{caller} never called {function}"),
        None => format!("no stack starts with {function}"),
    }
}

fn listing(frames: &[Frame]) -> String {
    let lines: Vec<_> = frames.iter().map(Frame::to_string).collect();
    fold(&lines)
        .iter()
        .map(|line| format!("\n  {line}"))
        .collect()
}
