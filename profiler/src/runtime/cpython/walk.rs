//! Walks CPython's list of frames. `bpf/cpython.h` takes the same steps in the kernel.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{
    Memory,
    frame::{RawFrame, Step, Walked},
};

/// From 3.14 a frame refers to its code through a tagged pointer.
const POINTER_TAGS: u64 = 7;
pub(super) const NO_SHIMS: u32 = u32::MAX;

/// The offsets within a frame: `struct cpython_walk` in `bpf/cpython.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(super) struct FrameOffsets {
    /// How many bytes of a frame hold the fields below.
    pub record_size: u32,
    pub previous: u32,
    pub code: u32,
    pub position: u32,
    pub position_is_int: u32,
    pub owner: u32,
    /// Frames with this owner or a higher one only mark an entry from C.
    pub shim_owner: u32,
    /// 3.11 has no shims, and marks an entry with the flag at this offset. With neither, every
    /// frame is an entry.
    #[serde(default)]
    pub is_entry: u32,
}

pub(super) fn walk(at: &FrameOffsets, memory: &impl Memory, mut next: u64) -> Walked {
    Walked::by(|| {
        let frame = next;
        if frame == 0 {
            return Some(Step::End);
        }
        next = memory.word(frame, at.previous)?;
        if memory.field::<1>(frame, at.owner)? >= at.shim_owner.into() {
            return Some(Step::Skip);
        }
        // Where there are shims the outermost record is one, so this frame is a generator that is
        // just leaving the stack.
        if next == 0 && at.shim_owner != NO_SHIMS {
            return None;
        }
        let position = match at.position_is_int {
            0 => memory.word(frame, at.position)?,
            _ => memory.field::<4>(frame, at.position)?,
        };
        let code = memory.word(frame, at.code)? & !POINTER_TAGS;
        Some(Step::Frame(RawFrame { code, position }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MAX_FRAMES, frame::Ending};

    const AT: FrameOffsets = FrameOffsets {
        record_size: 32,
        previous: 0,
        code: 8,
        position: 16,
        position_is_int: 0,
        owner: 24,
        shim_owner: 3,
        is_entry: 0,
    };

    fn frames(records: &[[u64; 4]]) -> Vec<u8> {
        [[0; 4]]
            .iter()
            .chain(records)
            .flatten()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    #[test]
    fn skips_shims_and_clears_tags() {
        let memory = frames(&[
            [64, 0x1001, 7, 0],
            [96, 0x2000, 8, 3],
            [128, 0x3000, 9, 1],
            [0, 0, 0, 3],
        ]);
        let walked = walk(&AT, &memory, 32);
        let expected = [
            RawFrame {
                code: 0x1000,
                position: 7,
            },
            RawFrame {
                code: 0x3000,
                position: 9,
            },
        ];
        assert_eq!(
            (walked.frames.as_slice(), walked.ending),
            (expected.as_slice(), Ending::Whole)
        );
    }

    #[test]
    fn a_cycle_is_cut_even_if_it_is_all_shims() {
        let walked = walk(&AT, &frames(&[[32, 0x1000, 0, 0]]), 32);
        assert_eq!(
            (walked.frames.len(), walked.ending),
            (MAX_FRAMES, Ending::Cut)
        );
        assert_eq!(
            walk(&AT, &frames(&[[32, 0x1000, 0, 3]]), 32).ending,
            Ending::Cut
        );
    }

    #[test]
    fn a_generator_that_has_let_go_of_its_caller_is_no_whole_stack() {
        let memory = frames(&[[0, 0x1000, 0, 1]]);
        assert_eq!(walk(&AT, &memory, 32).ending, Ending::Broken);
        assert_eq!(
            walk(
                &FrameOffsets {
                    shim_owner: NO_SHIMS,
                    ..AT
                },
                &memory,
                32
            )
            .ending,
            Ending::Whole
        );
    }

    #[test]
    fn a_dangling_link_is_broken_and_keeps_the_inner_frames() {
        let walked = walk(&AT, &frames(&[[0xdead_0000, 0x1000, 0, 0]]), 32);
        assert_eq!((walked.frames.len(), walked.ending), (1, Ending::Broken));
    }
}
