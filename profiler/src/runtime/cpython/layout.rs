//! The offsets of one CPython build. Blueprints store them, so the fields keep their names.

use serde::{Deserialize, Serialize};

use super::{lines::LineTable, walk::FrameOffsets};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CpythonLayout {
    pub(super) walk: FrameOffsets,
    pub(super) code: CodeObjectLayout,
    pub(super) line_table: LineTable,
    /// The offset of `ob_size`, which counts a bytes object's bytes and a code object's
    /// instructions.
    pub(super) size: u32,
    pub(super) bytes_data: u32,
    pub(super) str_length: u32,
    pub(super) str_state: u32,
    pub(super) str_kind_bit: u32,
    pub(super) str_ascii_data: u32,
    pub(super) str_compact_data: u32,
}

impl CpythonLayout {
    /// `struct cpython_names` in `bpf/cpython.h`.
    pub(super) fn bpf_names(&self) -> [u32; 12] {
        let code = &self.code;
        let last_pointer = code.name.max(code.filename).max(code.line_table);
        let code_size = match code.inline {
            Some(inline) => inline.start,
            None => last_pointer.saturating_add(8),
        };
        let thread_copies = code.inline.and_then(|inline| inline.thread_copies);
        [
            code_size,
            code.name,
            code.filename,
            code.line_table,
            thread_copies.unwrap_or(0),
            self.size,
            self.bytes_data,
            self.str_length,
            self.str_state,
            self.str_kind_bit,
            self.str_ascii_data,
            self.str_compact_data,
        ]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct CodeObjectLayout {
    pub(super) name: u32,
    pub(super) filename: u32,
    pub(super) first_line: u32,
    pub(super) line_table: u32,
    /// From 3.11 a frame points into bytecode that lies inside the code object.
    pub(super) inline: Option<InlineBytecode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct InlineBytecode {
    pub(super) start: u32,
    pub(super) first_traceable: u32,
    /// Free-threaded builds from 3.14 give each thread a copy of the bytecode.
    pub(super) thread_copies: Option<u32>,
}
