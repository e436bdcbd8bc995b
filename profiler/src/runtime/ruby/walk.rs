//! Walks Ruby's array of control frames. `bpf/ruby.h` takes the same steps in the kernel.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{
    Memory,
    frame::{RawFrame, Step, Walked},
};

const MAGIC_MASK: u64 = 0x7fff_0001;
const MAGIC_CFUNC: u64 = 0x5555_0001;
const MAGIC_TOP: u64 = 0x4444_0001;
const MAGIC_DUMMY: u64 = 0x7999_0001;
const FLAG_CFRAME: u64 = 0x80;

/// The offsets that lead to a frame's iseq or id: `struct ruby_walk` in `bpf/ruby.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(super) struct ControlFrameOffsets {
    pub vm_stack: u32,
    pub vm_stack_size: u32,
    pub frame_size: u32,
    pub pc: u32,
    pub iseq: u32,
    pub ep: u32,
    pub definition: u32,
    pub original_id: u32,
}

pub(super) fn walk(
    at: &ControlFrameOffsets,
    memory: &impl Memory,
    ec: u64,
    mut next: u64,
) -> Walked {
    let stack = memory
        .word(ec, at.vm_stack)
        .zip(memory.word(ec, at.vm_stack_size));
    // The outermost frame is a dummy that no backtrace shows.
    let end = stack.map(|(start, words)| {
        start
            .wrapping_add(words.wrapping_mul(8))
            .wrapping_sub(at.frame_size.into())
    });
    Walked::by(|| {
        let frame = next;
        if frame >= end? || frame == 0 {
            return Some(Step::End);
        }
        next = frame.wrapping_add(at.frame_size.into());
        step(at, memory, frame)
    })
}

fn step(at: &ControlFrameOffsets, memory: &impl Memory, frame: u64) -> Option<Step> {
    let iseq = memory.word(frame, at.iseq)?;
    let pc = memory.word(frame, at.pc)?;
    if iseq != 0 && pc != 0 {
        return Some(Step::Frame(RawFrame {
            code: iseq,
            position: pc,
        }));
    }
    let environment = memory.word(frame, at.ep)?;
    let flags = memory.word(environment, 0)?;
    if flags & MAGIC_MASK == MAGIC_CFUNC {
        let method_entry = memory.word(environment.wrapping_sub(16), 0)?;
        let id = memory.word(memory.word(method_entry, at.definition)?, at.original_id)?;
        return Some(Step::Frame(RawFrame {
            code: 0,
            position: id,
        }));
    }
    // A top frame with no pc stands for an extension that is being loaded.
    let is_hidden = matches!(flags & MAGIC_MASK, MAGIC_DUMMY | MAGIC_TOP);
    if iseq == 0 || flags & FLAG_CFRAME != 0 || is_hidden {
        return Some(Step::Skip);
    }
    // JIT code has not stored its pc yet.
    Some(Step::Frame(RawFrame {
        code: iseq,
        position: 0,
    }))
}
