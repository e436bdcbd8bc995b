//! The offsets of one PHP build. Blueprints store them, so the fields keep their names.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A function starts with its type, which is this if it is written in C.
pub(super) const INTERNAL_FUNCTION: u64 = 1;
/// This bit of a frame's position marks a generator that waits for another.
pub(super) const DELEGATES: u64 = 1;

/// `struct php_layout` in `bpf/php.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct PhpLayout {
    pub(super) frame_position: u32,
    pub(super) frame_function: u32,
    pub(super) frame_object: u32,
    pub(super) frame_previous: u32,
    pub(super) generator_frame: u32,
    pub(super) generator_delegate: u32,
    pub(super) function_name: u32,
    pub(super) function_class: u32,
    pub(super) function_length: u32,
    pub(super) function_code: u32,
    pub(super) function_file: u32,
    pub(super) function_first_line: u32,
    pub(super) instruction_size: u32,
    pub(super) instruction_line: u32,
    /// These two say of an instruction whether it calls a function with no frame, and which.
    pub(super) instruction_opcode: u32,
    pub(super) instruction_extra: u32,
    /// The file address of the pointer to the table of those functions. Before 8.4 it is 0.
    pub(super) frameless_functions: u32,
    pub(super) class_name: u32,
    pub(super) string_length: u32,
    pub(super) string_bytes: u32,
}
