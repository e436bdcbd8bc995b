//! The offsets of one LuaJIT build. Blueprints store them, so the fields keep their names.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// The low bits of a pointer to a C frame are flags.
pub(super) const C_FRAME_FLAGS: u64 = 3;

/// `struct luajit_layout` in `bpf/luajit.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct LuajitLayout {
    pub(super) machine: Machine,
    /// How far into `global_State` its register points.
    pub(super) global_in_register: u32,
    /// The interpreter's code, as a file address and a size.
    pub(super) interpreter_start: u32,
    pub(super) interpreter_size: u32,
    pub(super) state_global: u32,
    pub(super) state_base: u32,
    pub(super) state_stack: u32,
    pub(super) state_c_frame: u32,
    pub(super) global_running: u32,
    pub(super) global_vm_state: u32,
    pub(super) global_jit_base: u32,
    pub(super) function_kind: u32,
    pub(super) function_code: u32,
    pub(super) prototype_size: u32,
    pub(super) prototype_length: u32,
    pub(super) prototype_file: u32,
    pub(super) prototype_first_line: u32,
    pub(super) prototype_line_count: u32,
    pub(super) prototype_lines: u32,
    pub(super) string_length: u32,
    pub(super) string_size: u32,
}

/// What the interpreter of one architecture keeps where. A register is an index in `struct pt_regs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(super) struct Machine {
    pub global_register: u32,
    pub base_register: u32,
    /// This one has the base while a helper in C runs.
    pub kept_base_register: u32,
    pub position_register: u32,
    pub stack_register: u32,
    pub c_frame_state: u32,
    pub c_frame_position: u32,
    pub c_frame_previous: u32,
}
