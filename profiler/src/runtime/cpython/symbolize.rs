//! Names CPython's frames by reading their code objects.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};

use super::{
    layout::{CpythonLayout, InlineBytecode},
    lines::LineTable,
};
use crate::{Frame, Memory, frame::RawFrame, runtime::reader::FrameNamer};

const MAX_NAME_BYTES: usize = 16 << 10;
const MAX_LINE_TABLE_BYTES: usize = 16 << 20;
const MAX_THREAD_COPIES: u64 = 4096;

pub(super) struct CpythonNamer<'a, M> {
    at: &'a CpythonLayout,
    memory: &'a M,
}

impl<'a, M: Memory> CpythonNamer<'a, M> {
    pub(super) fn new(at: &'a CpythonLayout, memory: &'a M) -> Self {
        Self { at, memory }
    }
}

impl<M: Memory> FrameNamer for CpythonNamer<'_, M> {
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::with_capacity(raw.len());
        // A recursion has the same frame many times, and it is read only once.
        let mut first_index_of = HashMap::<RawFrame, usize>::with_capacity(raw.len());
        for &raw in raw {
            if let Some(&index) = first_index_of.get(&raw) {
                frames.push(frames[index].clone());
                continue;
            }
            let Some(frame) = self.frame(raw) else {
                // A record that is not a frame has no caller to be trusted either.
                frames.push(Frame::unreadable());
                break;
            };
            if let Some(frame) = frame {
                first_index_of.insert(raw, frames.len());
                frames.push(frame);
            }
        }
        frames
    }
}

impl<M: Memory> CpythonNamer<'_, M> {
    /// Gives `None` if the frame cannot be read, and `Some(None)` if the interpreter's own
    /// backtrace leaves it out.
    fn frame(&self, raw: RawFrame) -> Option<Option<Frame>> {
        let memory = self.memory;
        let at = &self.at.code;
        let offset = match at.inline {
            Some(inline) => {
                let offset = self.inline_offset(raw, inline)?;
                // Until its first traceable instruction a frame is still being set up.
                // The shim that checks what `__init__` returns never gets that far.
                let first_traceable = memory.field::<4>(raw.code, inline.first_traceable)?;
                if offset < 2 * first_traceable.cast_signed() {
                    return Some(None);
                }
                offset
            }
            None => {
                let index = i64::from(raw.position as i32);
                if self.at.line_table == LineTable::Ranges {
                    2 * index
                } else {
                    index
                }
            }
        };
        let first_line = memory.field::<4>(raw.code, at.first_line)? as i32;
        let line = match u64::try_from(offset) {
            // A table that is too long to be copied may be gone, which costs only the line.
            Ok(offset) => self
                .bytes(memory.word(raw.code, at.line_table)?)
                .and_then(|table| self.at.line_table.line(&table, first_line, offset))
                .unwrap_or(0),
            Err(_) => first_line,
        };
        let function = self.string(memory.word(raw.code, at.name)?)?;
        let file = self.string(memory.word(raw.code, at.filename)?)?;
        Some(Some(Frame {
            function,
            file: Some(file),
            line,
        }))
    }

    /// The frame's position in bytes from the start of the bytecode. It is -2 if the frame has not
    /// begun.
    fn inline_offset(&self, raw: RawFrame, inline: InlineBytecode) -> Option<i64> {
        let length = self
            .memory
            .word(raw.code, self.at.size)?
            .cast_signed()
            .checked_mul(2)?;
        let within = |start: u64| {
            Some(raw.position.wrapping_sub(start).cast_signed())
                .filter(|offset| (-2..=length).contains(offset))
        };
        within(raw.code.wrapping_add(inline.start.into())).or_else(|| {
            let copies = self.memory.word(raw.code, inline.thread_copies?)?;
            let count = self.memory.word(copies, 0)?.min(MAX_THREAD_COPIES) as u32;
            (1..=count).find_map(|index| within(self.memory.word(copies, 8 * index)?))
        })
    }

    fn bytes(&self, object: u64) -> Option<Cow<'_, [u8]>> {
        let length = self.memory.word(object, self.at.size)?;
        self.memory.view(
            object.wrapping_add(self.at.bytes_data.into()),
            length,
            MAX_LINE_TABLE_BYTES,
        )
    }

    fn string(&self, object: u64) -> Option<String> {
        const COMPACT: u64 = 1 << 3;
        const ASCII: u64 = 1 << 4;
        let state = self
            .memory
            .field::<4>(object, self.at.str_state)?
            .checked_shr(self.at.str_kind_bit)?;
        let width = state & 7;
        if !matches!(width, 1 | 2 | 4) {
            return None;
        }
        let data = match (state & COMPACT != 0, state & ASCII != 0) {
            (true, true) => object.wrapping_add(self.at.str_ascii_data.into()),
            (true, false) => object.wrapping_add(self.at.str_compact_data.into()),
            // An instance of a subclass has a pointer where a compact string has its characters.
            (false, _) => self.memory.word(object, self.at.str_compact_data)?,
        };
        let length = self
            .memory
            .word(object, self.at.str_length)?
            .checked_mul(width)?;
        let bytes = self.memory.view(data, length, MAX_NAME_BYTES)?;
        if state & ASCII != 0 && bytes.is_ascii() {
            return String::from_utf8(bytes.into_owned()).ok();
        }
        let character = |unit: &[u8]| {
            let point = unit
                .iter()
                .rev()
                .fold(0, |point, &byte| point << 8 | u32::from(byte));
            char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)
        };
        Some(bytes.chunks(width as usize).map(character).collect())
    }
}
