//! Names LuaJIT's frames by their prototypes. `bpf/luajit.h` copies all that is read here.

use super::layout::LuajitLayout;
use crate::{Frame, Memory, frame::RawFrame, runtime::reader::FrameNamer};

const NOT_LUA: &str = "[C]";
const MAX_NAME_BYTES: usize = 16 << 10;

pub(super) struct LuajitNamer<'a, M> {
    pub at: &'a LuajitLayout,
    pub memory: &'a M,
}

impl<M: Memory> FrameNamer for LuajitNamer<'_, M> {
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame> {
        let frame = |&raw| self.frame(raw).unwrap_or_else(Frame::unreadable);
        raw.iter().map(frame).collect()
    }
}

impl<M: Memory> LuajitNamer<'_, M> {
    fn frame(&self, raw: RawFrame) -> Option<Frame> {
        let (at, memory) = (self.at, self.memory);
        let prototype = raw.code;
        if prototype == 0 {
            return Some(Frame::named(NOT_LUA));
        }
        let first_line = memory.field::<4>(prototype, at.prototype_first_line)? as i32;
        // Some built-in functions are bytecode.
        if first_line < 0 {
            return Some(Frame::named(NOT_LUA));
        }
        let file = self.file(memory.word(prototype, at.prototype_file)?)?;
        let base_name = file.rsplit('/').next()?;
        let distance = self.lines_from_start(raw);
        Some(Frame {
            function: match first_line {
                0 => "main chunk".into(),
                _ => format!("function <{base_name}:{first_line}>"),
            },
            line: distance.map_or(0, |distance| first_line.wrapping_add(distance as i32)),
            file: Some(file),
        })
    }

    /// Each instruction after the first has its line in as few bytes as the function's last one takes.
    fn lines_from_start(&self, raw: RawFrame) -> Option<u64> {
        let (at, memory) = (self.at, self.memory);
        let next_instruction = raw.position.checked_sub(1)?;
        let lines = memory.word(raw.code, at.prototype_lines)?;
        let Some(entry) = next_instruction.checked_sub(2) else {
            return Some(0);
        };
        match memory.field::<4>(raw.code, at.prototype_line_count)? {
            ..0x100 => memory.field::<1>(lines.wrapping_add(entry), 0),
            0x100..0x1_0000 => memory.field::<2>(lines.wrapping_add(2 * entry), 0),
            _ => memory.field::<4>(lines.wrapping_add(4 * entry), 0),
        }
    }

    /// A chunk's name is `@PATH` or `=NAME`, or else the chunk's own source.
    fn file(&self, name: u64) -> Option<String> {
        let (at, memory) = (self.at, self.memory);
        if !b"@=".contains(&(memory.field::<1>(name, at.string_size)? as u8)) {
            return Some("[string]".into());
        }
        let length = memory.field::<4>(name, at.string_length)?;
        let start = name.wrapping_add(at.string_size.into());
        let bytes = memory.view(start, length, MAX_NAME_BYTES)?;
        Some(String::from_utf8_lossy(bytes.get(1..)?).into())
    }
}
