//! Walks a coroutine's stack. `bpf/luajit.h` takes the same steps in the kernel.

use super::layout::{C_FRAME_FLAGS, LuajitLayout};
use crate::{
    Memory,
    frame::{RawFrame, Start, Step, Walked},
};

/// A value has its type above its pointer.
const POINTER_BITS: u32 = 47;
const FUNCTION_TYPE: u64 = 0x1_fff7;
/// `vmstate` while a function in C runs.
const IN_C: u64 = 0xffff_fffe;

/// The kinds of link that are no position.
const FROM_C: u64 = 1;
const FROM_METAMETHOD: u64 = 2;
const FROM_OWN_START: u64 = 3;
const FROM_PROTECTED_C: u64 = 5;

/// The frame of a function that is not written in Lua.
const C_FUNCTION: RawFrame = RawFrame {
    code: 0,
    position: 1,
};

struct Walk<'a, M> {
    at: &'a LuajitLayout,
    memory: &'a M,
    state: u64,
    /// The base below the outermost frame.
    bottom: u64,
    base: u64,
    position: u64,
    c_frame: u64,
    /// Whether the frame at `base` is only where a function with `...` was called.
    is_moved: bool,
}

pub(super) fn walk(at: &LuajitLayout, memory: &impl Memory, start: &Start) -> Walked {
    let mut walk = Walk::begin(at, memory, start);
    Walked::by(|| walk.as_mut()?.step())
}

impl<'a, M: Memory> Walk<'a, M> {
    fn begin(at: &'a LuajitLayout, memory: &'a M, start: &Start) -> Option<Self> {
        let Start {
            thread_state: state,
            registers,
            ..
        } = *start;
        let global = memory.word(state, at.state_global)?;
        let mut walk = Self {
            at,
            memory,
            state,
            bottom: memory.word(state, at.state_stack)?.wrapping_add(16),
            base: memory.word(global, at.global_jit_base)?,
            position: 0,
            c_frame: memory.word(state, at.state_c_frame)? & !C_FRAME_FLAGS,
            is_moved: false,
        };
        if walk.base != 0 {
            return Some(walk);
        }
        let interpreter = start.bias.wrapping_add(at.interpreter_start.into());
        let offset = registers.instruction_pointer.wrapping_sub(interpreter);
        walk.position = registers.at(at.machine.position_register);
        if offset < at.interpreter_size.into()
            && memory.field::<4>(global, at.global_vm_state)? != IN_C
        {
            walk.base = registers.at(at.machine.base_register);
            // In the middle of a call or of a return, the position is the caller's.
            if walk.frame().is_none_or(|frame| frame.position == 0) || !walk.has_a_caller() {
                walk.follow(walk.position)?;
            }
            return Some(walk);
        }
        walk.base = registers.at(at.machine.kept_base_register);
        let is_kept = match walk.frame() {
            Some(C_FUNCTION) => walk.link() == Some(walk.position),
            frame => frame.is_some_and(|frame| frame.position != 0),
        };
        if !is_kept {
            walk.base = memory.word(state, at.state_base)?;
            walk.position = memory.word(walk.c_frame, at.machine.c_frame_position)?;
        }
        Some(walk)
    }

    fn step(&mut self) -> Option<Step> {
        if self.base <= self.bottom {
            return Some(Step::End);
        }
        // The frame of an error's message has the coroutine in place of a function.
        let step = if self.is_moved || pointer_in(self.function()?) == self.state {
            Step::Skip
        } else {
            Step::Frame(self.frame()?)
        };
        self.follow(self.link()?)?;
        Some(step)
    }

    /// A function that calls itself has its position in both frames, so only the link tells that the
    /// inner one is not complete.
    fn has_a_caller(&self) -> bool {
        let mut caller = Self { ..*self };
        let link = self.link().unwrap_or(0);
        let is_its_call = |frame: RawFrame| frame.position != 0 || link & 3 != 0;
        caller.follow(link).is_some()
            && (caller.base == self.bottom || caller.frame().is_some_and(is_its_call))
    }

    fn function(&self) -> Option<u64> {
        self.memory.word(self.base.wrapping_sub(16), 0)
    }

    fn link(&self) -> Option<u64> {
        self.memory.word(self.base.wrapping_sub(8), 0)
    }

    /// A Lua function's frame has its prototype, and one more than the index of its next instruction.
    /// That is 0 if the position is not in the function.
    fn frame(&self) -> Option<RawFrame> {
        let (at, memory) = (self.at, self.memory);
        let value = self.function()?;
        if value >> POINTER_BITS != FUNCTION_TYPE {
            return None;
        }
        let function = pointer_in(value);
        if memory.field::<1>(function, at.function_kind)? != 0 {
            return Some(C_FUNCTION);
        }
        let code = memory.word(function, at.function_code)?;
        let prototype = code.wrapping_sub(at.prototype_size.into());
        let index = self.position.wrapping_sub(code) / 4;
        let is_inside = index <= memory.field::<4>(prototype, at.prototype_length)?;
        Some(RawFrame {
            code: prototype,
            position: if is_inside { index + 1 } else { 0 },
        })
    }

    /// Moves to the caller's frame.
    fn follow(&mut self, link: u64) -> Option<()> {
        let (machine, memory) = (&self.at.machine, self.memory);
        self.is_moved = link & 7 == FROM_OWN_START;
        if link & 3 == 0 {
            // The second byte of the call instruction is the slot of the function that it calls.
            let slot = memory.field::<1>(link.wrapping_sub(3), 0)?;
            self.base = self.base.wrapping_sub(16 + 8 * slot);
            self.position = link;
            return Some(());
        }
        self.position = match link & 7 {
            FROM_METAMETHOD => memory.word(self.base.wrapping_sub(24), 0)?,
            FROM_C | FROM_PROTECTED_C => {
                let previous = memory.word(self.c_frame, machine.c_frame_previous);
                self.c_frame = previous.unwrap_or(0) & !C_FRAME_FLAGS;
                let position = memory.word(self.c_frame, machine.c_frame_position);
                position.unwrap_or(0)
            }
            _ => 0,
        };
        self.base = self.base.wrapping_sub(link & !7);
        Some(())
    }
}

fn pointer_in(value: u64) -> u64 {
    value & ((1 << POINTER_BITS) - 1)
}
