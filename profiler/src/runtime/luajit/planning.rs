//! Turns LuaJIT's facts into its routes and its layout.

use std::ops::Range;

use super::layout::{LuajitLayout, Machine};
use crate::{
    Arch, Route,
    extract::{ExtractError, Routes, Values},
};

/// The registers are r14, rdx, rbp, rbx and rsp.
const X86_64: Machine = Machine {
    global_register: 1,
    base_register: 12,
    kept_base_register: 4,
    position_register: 5,
    stack_register: 19,
    c_frame_state: 16,
    c_frame_position: 24,
    c_frame_previous: 32,
};

const AARCH64: Machine = Machine {
    global_register: 22,
    base_register: 19,
    kept_base_register: 19,
    position_register: 21,
    stack_register: 31,
    c_frame_state: 16,
    c_frame_position: 8,
    c_frame_previous: 0,
};

/// A coroutine is known by its table of globals, whose address a program can take. The walk finds
/// the innermost frame by itself.
pub(super) fn routes(values: Values<'_>) -> Result<Routes, ExtractError> {
    let environment = values.offset("luajit.state.environment")?;
    Ok(Routes::plain(
        Route::from_thread(&[environment.into()]),
        Route::from_thread(&[]),
    ))
}

pub(super) fn layout(
    values: Values<'_>,
    arch: Arch,
    interpreter: &Range<u64>,
) -> Result<LuajitLayout, ExtractError> {
    let (machine, global_in_register) = match arch {
        Arch::X86_64 => (X86_64, values.offset("luajit.global.dispatch")?),
        Arch::Aarch64 => (AARCH64, 0),
    };
    Ok(LuajitLayout {
        machine,
        global_in_register,
        interpreter_start: interpreter.start as u32,
        interpreter_size: interpreter.end.wrapping_sub(interpreter.start) as u32,
        state_global: values.offset("luajit.state.global")?,
        state_base: values.offset("luajit.state.base")?,
        state_stack: values.offset("luajit.state.stack")?,
        state_c_frame: values.offset("luajit.state.c_frame")?,
        global_running: values.offset("luajit.global.running")?,
        global_vm_state: values.offset("luajit.global.vm_state")?,
        global_jit_base: values.offset("luajit.global.jit_base")?,
        function_kind: values.offset("luajit.function.kind")?,
        function_code: values.offset("luajit.function.code")?,
        prototype_size: values.offset("luajit.prototype.size")?,
        prototype_length: values.offset("luajit.prototype.length")?,
        prototype_file: values.offset("luajit.prototype.file")?,
        prototype_first_line: values.offset("luajit.prototype.first_line")?,
        prototype_line_count: values.offset("luajit.prototype.line_count")?,
        prototype_lines: values.offset("luajit.prototype.lines")?,
        string_length: values.offset("luajit.string.length")?,
        string_size: values.offset("luajit.string.size")?,
    })
}
