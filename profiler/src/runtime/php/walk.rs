//! Walks PHP's list of frames. `bpf/php.h` takes the same steps in the kernel.

use std::ops::RangeInclusive;

use super::layout::{DELEGATES, INTERNAL_FUNCTION, PhpLayout};
use crate::{
    Memory,
    frame::{RawFrame, Start, Step, Walked},
};

/// A value's type follows its word, and is this for an object.
const OBJECT: u64 = 8;
/// The opcodes that call a function with no frame.
const FRAMELESS_CALLS: RangeInclusive<u64> = 204..=207;

pub(super) fn walk(at: &PhpLayout, memory: &impl Memory, start: &Start) -> Walked {
    let mut list = List {
        next: start.innermost,
        waiting_generator: 0,
    };
    let mut callee = None;
    // This frame follows the function that it has called with no frame.
    let mut postponed = None;
    Walked::by(|| {
        if let Some(frame) = postponed.take() {
            return Some(Step::Frame(frame));
        }
        let step = list.step(at, memory)?;
        let Step::Frame(frame) = step else {
            return Some(step);
        };
        let Some(callee) = callee.replace(frame.code) else {
            return Some(step);
        };
        let Some(code) = frameless_callee(at, memory, frame, start.bias).filter(|&it| it != callee)
        else {
            return Some(step);
        };
        postponed = Some(frame);
        Some(Step::Frame(RawFrame { code, position: 0 }))
    })
}

fn frameless_callee(
    at: &PhpLayout,
    memory: &impl Memory,
    caller: RawFrame,
    bias: u64,
) -> Option<u64> {
    if at.frameless_functions == 0 || caller.position & DELEGATES != 0 {
        return None;
    }
    let opcode = memory.field::<1>(caller.position, at.instruction_opcode);
    opcode.filter(|opcode| FRAMELESS_CALLS.contains(opcode))?;
    let index = memory.field::<4>(caller.position, at.instruction_extra)?;
    let table = memory.word(bias, at.frameless_functions)?;
    memory.word(table.wrapping_add(8 * index), 0)
}

/// How far a walk has got in the list of frames.
struct List {
    next: u64,
    waiting_generator: u64,
}

impl List {
    fn step(&mut self, at: &PhpLayout, memory: &impl Memory) -> Option<Step> {
        if self.waiting_generator != 0 {
            let frame = memory.word(self.waiting_generator, at.generator_frame)?;
            let delegate = memory.word(self.waiting_generator, at.generator_delegate)?;
            // The one that waits for no other is running, and has been seen.
            let waits = memory.word(delegate, at.generator_delegate)? != 0;
            self.waiting_generator = if waits { delegate } else { 0 };
            return read_frame(at, memory, frame, DELEGATES);
        }
        let frame = self.next;
        if frame == 0 {
            return Some(Step::End);
        }
        self.next = memory.word(frame, at.frame_previous)?;
        if memory.word(frame, at.frame_function)? != 0 {
            return read_frame(at, memory, frame, 0);
        }
        if memory.field::<1>(frame, at.frame_object.wrapping_add(8))? == OBJECT {
            self.waiting_generator = memory.word(frame, at.frame_object)?;
        }
        Some(Step::Skip)
    }
}

fn read_frame(at: &PhpLayout, memory: &impl Memory, frame: u64, mark: u64) -> Option<Step> {
    let function = memory.word(frame, at.frame_function)?;
    let mut position = 0;
    if memory.field::<1>(function, 0)? != INTERNAL_FUNCTION {
        position = memory.word(frame, at.frame_position)? & !DELEGATES | mark;
    } else if memory.word(function, at.function_name)? == 0 {
        // A fiber starts with such a frame.
        return Some(Step::Skip);
    }
    Some(Step::Frame(RawFrame {
        code: function,
        position,
    }))
}
