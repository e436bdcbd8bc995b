//! How a subject's stacks differ by design from an interpreter's backtrace.

use serde::Deserialize;
use stackproof_profiler::Frame;

use crate::judge::{Clock, Precision, Sample};

/// rbspy ends the name of a C function with this, and gives it a file that is not its own.
const C_FUNCTION: &str = " [c function]";
/// It also shows the blocks that are written in C, which a backtrace leaves out.
const C_BLOCK: &str = "(unknown) [c function]";
/// It gives this file to code that has no path on disk.
const NO_FILE: &str = "unknown";

#[derive(Clone, Debug)]
pub(super) struct Conventions {
    pub lacks: Vec<Lack>,
    /// How many of the innermost frames the subject keeps, if not all.
    pub max_frames: Option<usize>,
    pub clock: Clock,
}

/// Something that a subject is not expected to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Lack {
    Lines,
    CFrames,
    ThreadNames,
}

impl Conventions {
    pub fn precision(&self) -> Precision {
        Precision {
            exact_names: false,
            lines: !self.lacks.contains(&Lack::Lines),
            c_frames: !self.lacks.contains(&Lack::CFrames),
            thread_names: !self.lacks.contains(&Lack::ThreadNames),
            marks: false,
            places: false,
            max_frames: self.max_frames.unwrap_or(usize::MAX),
            clock: self.clock,
        }
    }

    /// Gives C functions the form that they have in our own profiler's samples: a name alone.
    pub fn normalise(&self, sample: &mut Sample) {
        sample
            .stack
            .frames
            .retain(|frame| frame.function != C_BLOCK);
        for frame in &mut sample.stack.frames {
            if let Some(name) = frame.function.strip_suffix(C_FUNCTION) {
                *frame = Frame::named(name);
            } else if frame.file.as_deref() == Some(NO_FILE) {
                *frame = Frame::named(&frame.function);
            }
        }
    }
}
