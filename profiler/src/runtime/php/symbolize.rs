//! Names PHP's frames as `debug_backtrace` does. `bpf/php.h` copies all that is read here.

use super::layout::{DELEGATES, INTERNAL_FUNCTION, PhpLayout};
use crate::{Frame, Memory, frame::RawFrame, runtime::reader::FrameNamer};

const MAX_NAME_BYTES: usize = 16 << 10;

pub(super) struct PhpNamer<'a, M> {
    pub at: &'a PhpLayout,
    pub memory: &'a M,
}

impl<M: Memory> FrameNamer for PhpNamer<'_, M> {
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame> {
        let mut frames = Vec::with_capacity(raw.len());
        for run in raw.chunk_by(|one, next| one.position & next.position & DELEGATES != 0) {
            for &raw in run.iter().rev() {
                let frame = self.frame(raw, frames.is_empty());
                frames.push(frame.unwrap_or_else(Frame::unreadable));
            }
        }
        frames
    }
}

impl<M: Memory> PhpNamer<'_, M> {
    fn frame(&self, raw: RawFrame, is_innermost: bool) -> Option<Frame> {
        let (at, memory) = (self.at, self.memory);
        let function = raw.code;
        let mut frame = Frame::named(self.name(function)?);
        if memory.field::<1>(function, 0)? == INTERNAL_FUNCTION {
            return Some(frame);
        }
        frame.file = Some(self.string(memory.word(function, at.function_file)?)?);
        let instruction = raw.position & !DELEGATES;
        let offset = instruction.wrapping_sub(memory.word(function, at.function_code)?);
        let length = memory.field::<4>(function, at.function_length)?;
        let size = u64::from(at.instruction_size);
        if offset < length * size && offset.checked_rem(size) == Some(0) {
            frame.line = memory.field::<4>(instruction, at.instruction_line)? as i32;
        } else if is_innermost {
            // The frame still has what an earlier one left in its place.
            frame.line = memory.field::<4>(function, at.function_first_line)? as i32;
        }
        Some(frame)
    }

    fn name(&self, function: u64) -> Option<String> {
        let (at, memory) = (self.at, self.memory);
        let name = match memory.word(function, at.function_name)? {
            0 => return Some("{main}".into()),
            name => self.string(name)?,
        };
        Some(match memory.word(function, at.function_class)? {
            0 => name,
            class => {
                let class = self.string(memory.word(class, at.class_name)?)?;
                // An anonymous class has its place and a number after a zero.
                format!("{}::{name}", class.split('\0').next()?)
            }
        })
    }

    fn string(&self, string: u64) -> Option<String> {
        let length = self.memory.word(string, self.at.string_length)?;
        let start = string.wrapping_add(self.at.string_bytes.into());
        let bytes = self.memory.view(start, length, MAX_NAME_BYTES)?;
        Some(String::from_utf8_lossy(&bytes).into())
    }
}
