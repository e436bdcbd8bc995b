//! Frames and stacks, raw and named.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::registers::Registers;

/// The innermost frames that a sample keeps. A deeper stack is marked as cut.
pub const MAX_FRAMES: usize = 1024;

/// The most records that a walker visits, including those that it skips.
pub(crate) const MAX_STEPS: usize = 2 * MAX_FRAMES + 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// A C function has no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line is 0 where the interpreter has none. A template may number its lines from below 1.
    #[serde(default)]
    pub line: i32,
}

impl Frame {
    pub fn named(function: impl Into<String>) -> Self {
        Self {
            function: function.into(),
            file: None,
            line: 0,
        }
    }

    pub(crate) fn unreadable() -> Self {
        Self::named(Stack::UNREADABLE)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{} ({file}:{})", self.function, self.line),
            None => f.write_str(&self.function),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// The frames, outermost first.
    pub frames: Vec<Frame>,
    /// Outer frames are missing because the stack is deeper than [`MAX_FRAMES`].
    pub cut: bool,
    /// The garbage collector was running.
    pub gc: bool,
}

impl Stack {
    pub const CUT: &str = "[cut]";
    pub const GC: &str = "[gc]";
    pub const UNREADABLE: &str = "[unreadable]";

    /// Whether any frame could be named. None can in a sample that was taken just as the
    /// interpreter entered its eval loop, if it publishes the record that leads to its frames
    /// before filling it in.
    pub fn has_readable_frames(&self) -> bool {
        self.frames
            .iter()
            .any(|frame| frame.function != Self::UNREADABLE)
    }

    /// Whether one of its frames or marks has this name.
    pub fn shows(&self, function: &str) -> bool {
        self.gc && function == Self::GC
            || self.frames.iter().any(|frame| frame.function == function)
    }

    /// The frames with the two marks as frames of their own, as a profile shows them.
    pub fn labelled(self) -> Vec<Frame> {
        let mut frames = self.frames;
        if self.cut {
            frames.insert(0, Frame::named(Self::CUT));
        }
        if self.gc {
            frames.push(Frame::named(Self::GC));
        }
        frames
    }
}

/// A frame as a walker emits it: `struct frame` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RawFrame {
    /// The address of the object that holds the function's bytecode. A reader may give the smallest
    /// numbers a meaning of its own, such as 0 for a C function.
    pub code: u64,
    /// The position in the bytecode, or the id of the C function's name.
    pub position: u64,
}

/// How a walk ended: `enum ending` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    Whole,
    Cut,
    /// A pointer led to memory that cannot be read.
    Broken,
}

/// What a walk starts from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Start {
    pub thread_state: u64,
    /// The value at the end of the blueprint's route to the innermost frame.
    pub innermost: u64,
    pub registers: Registers,
    /// Adding this turns an address of the interpreter's file into one of the process.
    pub bias: u64,
}

/// What one record of an interpreter's stack turned out to be.
pub(crate) enum Step {
    Frame(RawFrame),
    Skip,
    End,
}

/// The result of walking one thread's frames, before they are named.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Walked {
    /// The frames, innermost first.
    pub frames: Vec<RawFrame>,
    pub ending: Ending,
}

impl Walked {
    /// Calls `step` within the same bounds as the eBPF walker. `step` gives `None` if a read fails.
    pub(crate) fn by(mut step: impl FnMut() -> Option<Step>) -> Self {
        let mut frames = Vec::new();
        for _ in 0..MAX_STEPS {
            match step() {
                None => {
                    return Self {
                        frames,
                        ending: Ending::Broken,
                    };
                }
                Some(Step::End) => {
                    return Self {
                        frames,
                        ending: Ending::Whole,
                    };
                }
                Some(Step::Frame(_)) if frames.len() == MAX_FRAMES => break,
                Some(Step::Frame(frame)) => frames.push(frame),
                Some(Step::Skip) => {}
            }
        }
        Self {
            frames,
            ending: Ending::Cut,
        }
    }
}
