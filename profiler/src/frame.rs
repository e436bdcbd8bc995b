//! Frames and stacks, raw and named.

use std::fmt;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The innermost frames that a sample keeps. A deeper stack is marked as cut.
pub const MAX_FRAMES: usize = 1024;

/// The records that a walker visits at most, those that it skips included.
pub(crate) const MAX_STEPS: usize = 2 * MAX_FRAMES + 64;
const UNREADABLE: &str = "[unreadable]";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub function: String,
    /// Absent for a C function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// 0 where the interpreter has no line.
    #[serde(default)]
    pub line: u32,
}

impl Frame {
    pub fn named(function: impl Into<String>) -> Self {
        Self {
            function: function.into(),
            file: None,
            line: 0,
        }
    }

    /// One of Ruby's built-in methods that is written in Ruby.
    pub fn is_internal(&self) -> bool {
        self.file
            .as_ref()
            .is_some_and(|file| file.starts_with("<internal:"))
    }

    pub(crate) fn unreadable() -> Self {
        Self::named(UNREADABLE)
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
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// Outer frames are missing because the stack is deeper than [`MAX_FRAMES`].
    pub cut: bool,
    /// The garbage collector was running.
    pub gc: bool,
}

impl Stack {
    pub const CUT: &str = "[cut]";
    pub const GC: &str = "[gc]";

    /// False for a sample that was taken as the interpreter entered its eval loop. To 3.12, CPython
    /// publishes the record that leads to its frames before it has filled that in.
    pub fn has_readable_frames(&self) -> bool {
        self.frames.iter().any(|frame| frame.function != UNREADABLE)
    }

    /// Whether one of its frames or marks has this name.
    pub fn shows(&self, function: &str) -> bool {
        self.gc && function == Self::GC
            || self.frames.iter().any(|frame| frame.function == function)
    }

    /// The frames with the two marks as frames of their own, as a profile shows them.
    pub fn labelled(self) -> Vec<Frame> {
        let cut = self.cut.then(|| Frame::named(Self::CUT));
        let gc = self.gc.then(|| Frame::named(Self::GC));
        cut.into_iter().chain(self.frames).chain(gc).collect()
    }
}

/// A frame as a walker emits it: `struct frame` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RawFrame {
    /// A code object or an iseq; 0 for one of Ruby's C functions.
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

/// What one record of an interpreter's stack turned out to be.
pub(crate) enum Step {
    Frame(RawFrame),
    Skip,
    End,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Walked {
    /// Innermost first.
    pub frames: Vec<RawFrame>,
    pub ending: Ending,
}

impl Walked {
    /// Takes steps within the same bounds as the eBPF walker. `None` is a failed read.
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
