//! CPython: its facts, its walker and the names of its frames.

mod lines;
mod symbolize;
mod walk;

#[cfg(feature = "inspect")]
mod debug_offsets;
#[cfg(feature = "inspect")]
pub(crate) mod facts;
#[cfg(feature = "inspect")]
mod planning;
#[cfg(feature = "inspect")]
mod table;

use serde::{Deserialize, Serialize};

#[cfg(feature = "inspect")]
pub(crate) use debug_offsets::DebugOffsets;
use lines::LineTable;
pub(crate) use symbolize::Symbolizer;
pub(crate) use walk::walk;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub walk: walk::Walk,
    code: CodeLayout,
    line_table: LineTable,
    /// Of any variable-sized object: a bytes object's length, a code object's instructions.
    size: u32,
    bytes_data: u32,
    str_length: u32,
    str_state: u32,
    str_kind_bit: u32,
    str_ascii_data: u32,
    str_compact_data: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct CodeLayout {
    name: u32,
    filename: u32,
    first_line: u32,
    line_table: u32,
    /// From 3.11, where a frame points into bytecode that lies inside the code object.
    inline: Option<InlineBytecode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct InlineBytecode {
    start: u32,
    first_traceable: u32,
    /// Free-threaded builds from 3.14 give each thread a copy of the bytecode.
    thread_copies: Option<u32>,
}
