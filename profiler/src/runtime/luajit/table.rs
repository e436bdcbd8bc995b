//! LuaJIT's fields: what DWARF calls them, and the offsets that have held since 2020.

use crate::extract::table::{Field, field};

pub(super) const FIELDS: &[Field] = &[
    field("luajit.global.running", &["global_State.cur_L"], &[]),
    field("luajit.global.vm_state", &["global_State.vmstate"], &[]),
    field("luajit.global.jit_base", &["global_State.jit_base"], &[]),
    field(
        "luajit.global.dispatch",
        &["GG_State.dispatch - GG_State.g"],
        &[],
    ),
    field(
        "luajit.global.traces",
        &["GG_State.J.trace - GG_State.g"],
        &[],
    ),
    field("luajit.state.global", &["lua_State.glref"], &[]),
    field("luajit.state.base", &["lua_State.base"], &[(2_01, 32)]),
    field("luajit.state.stack", &["lua_State.stack"], &[(2_01, 56)]),
    field(
        "luajit.state.environment",
        &["lua_State.env"],
        &[(2_01, 72)],
    ),
    field("luajit.state.c_frame", &["lua_State.cframe"], &[(2_01, 80)]),
    field("luajit.function.kind", &["GCfuncL.ffid"], &[(2_01, 10)]),
    field("luajit.function.code", &["GCfuncL.pc"], &[(2_01, 32)]),
    field("luajit.prototype.size", &["GCproto"], &[(2_01, 104)]),
    field(
        "luajit.prototype.length",
        &["GCproto.sizebc"],
        &[(2_01, 12)],
    ),
    field(
        "luajit.prototype.file",
        &["GCproto.chunkname"],
        &[(2_01, 64)],
    ),
    field(
        "luajit.prototype.first_line",
        &["GCproto.firstline"],
        &[(2_01, 72)],
    ),
    field(
        "luajit.prototype.line_count",
        &["GCproto.numline"],
        &[(2_01, 76)],
    ),
    field(
        "luajit.prototype.lines",
        &["GCproto.lineinfo"],
        &[(2_01, 80)],
    ),
    field("luajit.string.length", &["GCstr.len"], &[(2_01, 20)]),
    field("luajit.string.size", &["GCstr"], &[(2_01, 24)]),
];
