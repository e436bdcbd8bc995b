//! Names Perl's frames as `caller` does. `bpf/perl.h` copies all that is read here.

use super::layout::{EVAL_FRAME, MAIN_FRAME, PerlLayout};
use crate::{Frame, Memory, frame::RawFrame, runtime::reader::FrameNamer};

/// A sub with the first flag has its name itself. One with the second is declared with `my`.
const NAMED: u64 = 0x8000;
const LEXICAL: u64 = 0x1_0000;
/// A key without this flag is Latin-1.
const UTF8: u8 = 1;
const MAX_NAME_BYTES: usize = 16 << 10;
const MAX_PATH_BYTES: u32 = 4096;
/// The name of a file's glob starts with `_<`.
const FILE_GLOB_PREFIX: usize = 2;

pub(super) struct PerlNamer<'a, M> {
    pub at: &'a PerlLayout,
    pub memory: &'a M,
}

impl<M: Memory> FrameNamer for PerlNamer<'_, M> {
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame> {
        let mut frames = Vec::with_capacity(raw.len());
        for alike in raw.chunk_by(|one, next| one == next) {
            let frame = self.frame(alike[0]).unwrap_or_else(Frame::unreadable);
            frames.extend(std::iter::repeat_n(frame, alike.len()));
        }
        frames
    }
}

impl<M: Memory> PerlNamer<'_, M> {
    fn frame(&self, raw: RawFrame) -> Option<Frame> {
        let cop = raw.position;
        Some(Frame {
            function: match raw.code {
                EVAL_FRAME => "(eval)".into(),
                MAIN_FRAME => "(main)".into(),
                sub => self.name_of_sub(sub)?,
            },
            file: Some(self.file(self.memory.word(cop, self.at.cop_file)?)?),
            line: self.memory.field::<4>(cop, self.at.cop_line)? as i32,
        })
    }

    fn file(&self, file: u64) -> Option<String> {
        let (at, memory) = (self.at, self.memory);
        if at.is_threaded != 0 {
            return Some(String::from_utf8_lossy(&memory.c_string(file, MAX_PATH_BYTES)?).into());
        }
        let (name, _) = self.key_bytes(memory.word(memory.word(file, 0)?, at.glob_name)?)?;
        Some(String::from_utf8_lossy(name.get(FILE_GLOB_PREFIX..)?).into())
    }

    fn name_of_sub(&self, sub: u64) -> Option<String> {
        let (at, memory) = (self.at, self.memory);
        let body = memory.word(sub, 0)?;
        let flags = memory.field::<4>(body, at.sub_flags)?;
        let (stash, name) = match memory.word(body, at.sub_name)? {
            0 => return Some("(unknown)".into()),
            key if flags & NAMED != 0 => (memory.word(body, at.sub_stash)?, key),
            glob => self.stash_and_name_of(glob)?,
        };
        let name = self.key(name)?;
        if flags & LEXICAL != 0 {
            return Some(name);
        }
        let package = match self.name_of_stash(stash)? {
            0 => "__ANON__".into(),
            key => self.key(key)?,
        };
        Some(format!("{package}::{name}"))
    }

    /// After `*alias = *original`, the original is the effective glob of both.
    fn stash_and_name_of(&self, glob: u64) -> Option<(u64, u64)> {
        let (at, memory) = (self.at, self.memory);
        let contents = memory.word(glob, at.value_contents)?;
        let body = match memory.word(contents, at.glob_effective)? {
            0 => memory.word(glob, 0)?,
            effective => memory.word(effective, 0)?,
        };
        memory
            .word(body, at.glob_stash)
            .zip(memory.word(body, at.glob_name))
    }

    /// Gives the address of a key, or 0 for a stash with no name.
    fn name_of_stash(&self, stash: u64) -> Option<u64> {
        let (at, memory) = (self.at, self.memory);
        if stash == 0 {
            return Some(0);
        }
        let body = memory.word(stash, 0)?;
        let extra = if at.hash_extra == 0 {
            let buckets = memory.word(body, at.hash_last_bucket)?.wrapping_add(1);
            let start = memory.word(stash, at.value_contents)?;
            start.wrapping_add(buckets.wrapping_mul(8))
        } else {
            body.wrapping_add(at.hash_extra.into())
        };
        let name = memory.word(extra, 0)?;
        match memory.field::<4>(extra, at.hash_name_count)? {
            0 => Some(name),
            // It has several names, and its own is the first.
            _ => memory.word(name, 0),
        }
    }

    fn key(&self, key: u64) -> Option<String> {
        let (bytes, flags) = self.key_bytes(key)?;
        Some(match flags & UTF8 {
            0 => bytes.into_iter().map(char::from).collect(),
            _ => String::from_utf8_lossy(&bytes).into(),
        })
    }

    /// A key's flags follow its bytes and their zero.
    fn key_bytes(&self, key: u64) -> Option<(Vec<u8>, u8)> {
        let length = self.memory.field::<4>(key, self.at.key_length)?;
        let start = key.wrapping_add(self.at.key_bytes.into());
        let mut bytes = self.memory.bytes(start, length + 2, MAX_NAME_BYTES)?;
        let flags = bytes.pop()?;
        bytes.pop();
        Some((bytes, flags))
    }
}
