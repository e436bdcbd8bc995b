//! Names Ruby's frames by reading their iseqs, and its C functions from the table of ids.

use std::collections::HashMap;

use super::{layout::RubyLayout, lines};
use crate::{Frame, Memory, frame::RawFrame, runtime::reader::FrameNamer};

const IDS_PER_PAGE: u64 = 512;
/// A page holds a string and a symbol for each id.
const SLOTS_PER_ID: u64 = 2;
const ID_SCOPE_BITS: u32 = 4;

/// These are kinds of iseq. A body starts with its kind.
const RESCUE: u64 = 4;
const ENSURE: u64 = 5;
const EVAL: u64 = 6;
/// An `eval` that is nested deeper than this keeps the label `<compiled>`.
const MAX_SCOPES: u32 = 8;

pub(super) struct RubyNamer<'a, M> {
    at: &'a RubyLayout,
    memory: &'a M,
    bias: u64,
    known: HashMap<RawFrame, Frame>,
}

impl<'a, M: Memory> RubyNamer<'a, M> {
    pub(super) fn new(at: &'a RubyLayout, memory: &'a M, bias: u64) -> Self {
        Self {
            at,
            memory,
            bias,
            known: HashMap::new(),
        }
    }
}

impl<M: Memory> FrameNamer for RubyNamer<'_, M> {
    fn frames(&mut self, raw: &[RawFrame]) -> Vec<Frame> {
        let mut frames: Vec<Frame> = Vec::with_capacity(raw.len());
        for &raw in raw {
            let frame = self.frame(raw);
            if self.at.folds_rescue
                && let Some(clause) = frames.last_mut().filter(|inner| is_clause(inner))
            {
                clause.function = frame.function;
                continue;
            }
            if self.at.folds_internal && is_internal(&frame) {
                let is_folded = |inner: &Frame| inner.file.is_none() || is_internal(inner);
                while frames.last().is_some_and(is_folded) {
                    frames.pop();
                }
            }
            frames.push(frame);
        }
        frames
    }
}

impl<M: Memory> RubyNamer<'_, M> {
    fn frame(&mut self, raw: RawFrame) -> Frame {
        if let Some(frame) = self.known.get(&raw) {
            return frame.clone();
        }
        let frame = match raw.code {
            0 => self.name_of_id(raw.position).map(Frame::named),
            iseq => self.iseq_frame(iseq, raw.position),
        };
        self.known
            .entry(raw)
            .or_insert(frame.unwrap_or_else(Frame::unreadable))
            .clone()
    }

    fn iseq_frame(&self, iseq: u64, pc: u64) -> Option<Frame> {
        let memory = self.memory;
        let at = &self.at.iseq;
        let objects = &self.at.objects;
        let body = memory.word(iseq, at.body)?;
        // The path is one string, or an array of the path as it was given and the real path.
        let path = memory.word(body, at.path)?;
        let path = objects.element(memory, path, 0).unwrap_or(path);
        Some(Frame {
            function: objects.string(memory, memory.word(self.labelling_body(body)?, at.label)?)?,
            file: Some(objects.string(memory, path)?),
            line: self.line(body, pc).unwrap_or(0),
        })
    }

    /// The body whose label a backtrace shows. For an `eval` that is the method or the block in
    /// whose scope it runs.
    fn labelling_body(&self, mut body: u64) -> Option<u64> {
        let (memory, at) = (self.memory, &self.at.iseq);
        let Some(parent) = at.parent else {
            return Some(body);
        };
        for depth in 0..MAX_SCOPES {
            let kind = memory.field::<4>(body, 0)?;
            if kind != EVAL && (depth == 0 || kind != RESCUE && kind != ENSURE) {
                break;
            }
            match memory.word(body, parent)? {
                0 => break,
                iseq => body = memory.word(iseq, at.body)?,
            }
        }
        Some(body)
    }

    fn line(&self, body: u64, pc: u64) -> Option<i32> {
        let memory = self.memory;
        let at = &self.at.iseq;
        let words = pc.checked_sub(memory.word(body, at.encoded)?)? / 8;
        if words > memory.field::<4>(body, at.size)? {
            return None;
        }
        // The pc is already past the instruction that runs.
        let position = words.saturating_sub(1) as u32;
        let entry = match memory.field::<4>(body, at.line_entry_count)? {
            0 => return None,
            1 => 0,
            _ => {
                lines::rank(memory, memory.word(body, at.line_index)?, position)?.checked_sub(1)?
            }
        };
        let entry = memory
            .word(body, at.line_entries)?
            .wrapping_add(entry.wrapping_mul(at.line_entry_size.into()));
        Some(memory.field::<4>(entry, 0)? as i32)
    }

    fn name_of_id(&self, id: u64) -> Option<String> {
        let memory = self.memory;
        let objects = &self.at.objects;
        let serial = if id > self.at.last_operator_id {
            id >> ID_SCOPE_BITS
        } else {
            id
        };
        let pages = memory.word(self.at.names.wrapping_add(self.bias), 0)?;
        let page = objects.element(memory, pages, serial / IDS_PER_PAGE)?;
        objects.string(
            memory,
            objects.element(memory, page, serial % IDS_PER_PAGE * SLOTS_PER_ID)?,
        )
    }
}

/// Whether the frame is of a built-in method that is written in Ruby.
fn is_internal(frame: &Frame) -> bool {
    frame
        .file
        .as_ref()
        .is_some_and(|file| file.starts_with("<internal:"))
}

fn is_clause(frame: &Frame) -> bool {
    frame.function.starts_with("rescue in ") || frame.function.starts_with("ensure in ")
}
