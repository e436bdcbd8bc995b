//! What the profiler needs from the reader of one runtime.

#[cfg(feature = "inspect")]
use crate::extract::{Description, ExtractError, Extracted, Extractor};
use crate::{
    Frame, Memory,
    frame::{RawFrame, Start, Walked},
    registers::Registers,
    route::Search,
};

/// A reader implements this on its layout: the offsets of one build's frames and objects.
pub(super) trait Reader: Sized {
    /// The runtime's name in facts, matrix files and JSON.
    const NAME: &str;
    /// The program in `bpf/sampler.c` that walks this runtime's frames.
    const BPF_PROGRAM: &str;
    #[cfg(feature = "inspect")]
    const DESCRIPTION: Description;

    /// Records the facts of the interpreter's file, and makes the layout from them.
    #[cfg(feature = "inspect")]
    fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<Self>, ExtractError>;

    /// The bytes that the eBPF program finds in the `offsets` field of its plan.
    fn bpf_offsets(&self) -> Vec<u8>;

    /// Finds the thread state, for a way that starts at no variable.
    fn search(&self, _: &impl Memory, _: &Registers, _: Search) -> Option<u64> {
        None
    }

    /// Walks outwards from the innermost frame, as the eBPF program does.
    fn walk(&self, memory: &impl Memory, start: &Start) -> Walked;

    /// `bias` turns an address of the interpreter's file into one of `memory`.
    fn namer<'a>(&'a self, memory: &'a impl Memory, bias: u64) -> impl FrameNamer + 'a;

    /// Makes one offset wrong, so that a test can show that a wrong layout is caught.
    fn skew(&mut self);
}

pub(super) trait FrameNamer {
    /// Names frames as the interpreter's own backtrace would. Both lists are innermost first.
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame>;
}
