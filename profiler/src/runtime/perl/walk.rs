//! Walks Perl's stacks of contexts. `bpf/perl.h` takes the same steps in the kernel.

use super::layout::{EVAL_FRAME, MAIN_FRAME, PerlLayout};
use crate::{
    Memory,
    frame::{RawFrame, Start, Step, Walked},
};

/// A context starts with a byte that has its type and its flags.
const TYPE_MASK: u32 = 0xf;
const SUB: u32 = 9;
const FORMAT: u32 = 10;
const EVAL: u32 = 11;
/// A pattern's code block enters its sub a second time, with this flag.
const REENTERED: u32 = 0x80;

struct Walk<'a, M> {
    at: &'a PerlLayout,
    memory: &'a M,
    /// The stack to go on with, once the contexts that are left have been seen.
    next_stack: u64,
    contexts: u64,
    contexts_left: u64,
    /// The position of the next frame. It is 0 after the main program.
    cop: u64,
    has_frames: bool,
}

pub(super) fn walk(at: &PerlLayout, memory: &impl Memory, start: &Start) -> Walked {
    let stack = match at.is_threaded {
        0 => Some(start.thread_state),
        _ => memory.word(start.thread_state, at.interpreter_stack),
    };
    let mut walk = Walk {
        at,
        memory,
        next_stack: stack.unwrap_or(0),
        contexts: 0,
        contexts_left: 0,
        cop: start.innermost,
        has_frames: false,
    };
    Walked::by(|| walk.step())
}

impl<M: Memory> Walk<'_, M> {
    fn step(&mut self) -> Option<Step> {
        let (at, memory) = (self.at, self.memory);
        if self.cop == 0 {
            return Some(Step::End);
        }
        if let Some(index) = self.contexts_left.checked_sub(1) {
            self.contexts_left = index;
            let offset = index.wrapping_mul(at.context_size.into());
            return self.context(self.contexts.wrapping_add(offset));
        }
        let stack = self.next_stack;
        if stack == 0 {
            return Some(self.frame(MAIN_FRAME, 0));
        }
        self.next_stack = memory.word(stack, at.stack_previous)?;
        self.contexts = memory.word(stack, at.stack_contexts)?;
        // The top of an empty stack is -1.
        let top = memory.field::<4>(stack, at.stack_top)? as u32;
        self.contexts_left = top.wrapping_add(1).into();
        Some(Step::Skip)
    }

    fn context(&mut self, context: u64) -> Option<Step> {
        let (at, memory) = (self.at, self.memory);
        let flags = memory.field::<1>(context, 0)? as u32;
        let kind = flags & TYPE_MASK;
        let code = match kind {
            SUB if flags & REENTERED == 0 => memory.word(context, at.context_sub)?,
            FORMAT => memory.word(context, at.context_sub)?,
            EVAL if flags & at.try_flag == 0 => EVAL_FRAME,
            _ => return Some(Step::Skip),
        };
        let callers_cop = memory.word(context, at.context_cop)?;
        if !self.has_frames {
            let mut has_begun = callers_cop != self.cop;
            if kind == SUB {
                let before = memory.field::<4>(context, at.context_depth)?;
                let body = memory.word(code, 0).unwrap_or(0);
                let is_active = memory.field::<4>(body, at.sub_depth) == Some(before + 1);
                // A sub that calls itself may well be at the same statement as its caller.
                has_begun = is_active && (has_begun || before > 0);
            }
            if !has_begun {
                // A sub that has just ended may still have its last statement as the current one.
                if callers_cop != 0 {
                    self.cop = callers_cop;
                }
                return Some(Step::Skip);
            }
        }
        Some(self.frame(code, callers_cop))
    }

    fn frame(&mut self, code: u64, callers_cop: u64) -> Step {
        self.has_frames = true;
        Step::Frame(RawFrame {
            code,
            position: std::mem::replace(&mut self.cop, callers_cop),
        })
    }
}
