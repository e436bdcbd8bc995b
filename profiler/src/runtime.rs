//! The runtimes that the profiler reads, and the one place that dispatches between them.

#[cfg(test)]
mod tests;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Frame, Memory, Stack, cpython,
    frame::{Ending, Walked},
    ruby,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Cpython,
    Ruby,
    /// Machine code alone.
    Native,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::Cpython, Self::Ruby, Self::Native];
    pub const INTERPRETED: [Self; 2] = [Self::Cpython, Self::Ruby];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpython => "cpython",
            Self::Ruby => "ruby",
            Self::Native => "native",
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The offsets of one build's frames and of the objects that name them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Layout {
    Cpython(cpython::Layout),
    Ruby(ruby::Layout),
}

impl Layout {
    /// The eBPF program that walks this runtime's frames, and its part of the plan.
    pub(crate) fn walker(&self) -> (&'static str, &[u8]) {
        match self {
            Self::Cpython(layout) => ("walk_cpython", bytemuck::bytes_of(&layout.walk)),
            Self::Ruby(layout) => ("walk_ruby", bytemuck::bytes_of(&layout.walk)),
        }
    }

    /// The frames from `cursor` outwards, and whether they ended where they should.
    pub(crate) fn walk(&self, memory: &impl Memory, state: u64, cursor: u64) -> Walked {
        match self {
            Self::Cpython(layout) => cpython::walk(&layout.walk, memory, cursor),
            Self::Ruby(layout) => ruby::walk(&layout.walk, memory, state, cursor),
        }
    }
}

/// Names raw frames. It remembers what it has read, so it must not outlive a batch
/// of samples: the interpreter frees code objects and reuses their addresses.
pub(crate) enum Symbolizer<'a, M> {
    Cpython(cpython::Symbolizer<'a, M>),
    Ruby(ruby::Symbolizer<'a, M>),
}

impl<'a, M: Memory> Symbolizer<'a, M> {
    pub(crate) fn new(layout: &'a Layout, memory: &'a M, bias: u64) -> Self {
        match layout {
            Layout::Cpython(layout) => Self::Cpython(cpython::Symbolizer::new(layout, memory)),
            Layout::Ruby(layout) => Self::Ruby(ruby::Symbolizer::new(layout, memory, bias)),
        }
    }

    pub(crate) fn stack(&mut self, walked: &Walked, gc: bool) -> Stack {
        let mut frames = match self {
            Self::Cpython(symbolizer) => symbolizer.frames(&walked.frames),
            Self::Ruby(symbolizer) => symbolizer.frames(&walked.frames),
        };
        frames.extend((walked.ending == Ending::Broken).then(Frame::unreadable));
        frames.reverse();
        Stack {
            frames,
            cut: walked.ending == Ending::Cut,
            gc,
        }
    }
}
