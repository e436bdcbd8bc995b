//! Turns CPython's facts into its routes and its layout.

use super::{
    layout::{CodeObjectLayout, CpythonLayout, InlineBytecode},
    lines::LineTable,
    walk::{FrameOffsets, NO_SHIMS},
};
use crate::{
    Route,
    extract::{ExtractError, Routes, Values, table::Release},
    lock::Lock,
};

/// The eBPF step reads a frame at once, and that read has to stay below `RECORD_SIZE` in
/// `bpf/sample.h`.
const MAX_RECORD_SIZE: u32 = 248;
/// This is `FRAME_OWNED_BY_CSTACK`, and `FRAME_OWNED_BY_INTERPRETER` from 3.14.
const FIRST_SHIM_OWNER: u32 = 3;
/// This is the bit `active` of a thread state's `_status`.
const STATUS_ACTIVE: u64 = 1 << 4;
const IMPORTS_MODULES: &str = "cpython.interpreter.imports_modules";

/// `runtime_field` gives the route to the word at an offset in `_PyRuntime`.
pub(super) fn routes(
    values: Values<'_>,
    release: Release,
    runtime_field: impl Fn(i64) -> Route,
) -> Result<Routes, ExtractError> {
    let in_interpreter = |fact| {
        Some(Route::from_thread(&[
            values.number("cpython.thread_state.interpreter")?,
            values.number(fact)?,
        ]))
    };
    let in_runtime = |fact| values.number(fact).map(&runtime_field);
    let gc = in_interpreter("cpython.interpreter.gc_collecting")
        .or_else(|| in_runtime("cpython.runtime.gc_collecting"));
    let probes = in_interpreter(IMPORTS_MODULES)
        .map(|route| (IMPORTS_MODULES.into(), route))
        .into_iter()
        .collect();
    let cframe = values
        .optional("cpython.thread_state.cframe")
        .map(i64::from);
    let current_frame = values.offset("cpython.thread_state.current_frame")?;
    Ok(Routes {
        identity: Route::from_thread(&[]),
        probes,
        innermost: Route::from_thread(cframe.as_slice()).then(&[current_frame.into()]),
        gc_mask: if gc.is_some() { u32::MAX.into() } else { 0 },
        gc: gc.unwrap_or(Route::from_thread(&[])),
        lock: Some(lock(values, release, &runtime_field)?),
    })
}

/// These fields keep their place within a minor version, or their distance from one that is a fact.
fn lock(
    values: Values<'_>,
    release: Release,
    runtime_field: impl Fn(i64) -> Route,
) -> Result<Lock, ExtractError> {
    if release >= 3_12 {
        // `_status` follows `interp`, and from 3.13 `eval_breaker` lies between them.
        let distance = if release == 3_12 { 8 } else { 16 };
        let interpreter = values.required("cpython.thread_state.interpreter")?;
        return Ok(Lock::Flag {
            route: Route::from_thread(&[interpreter.wrapping_add(distance)]),
            mask: STATUS_ACTIVE,
        });
    }
    // `tstate_current` comes before the key in `_PyRuntime.gilstate`, where 3.8 has a field more.
    let distance = if release == 3_08 { 28 } else { 20 };
    let key = values.required("cpython.auto_tls_key")?;
    Ok(Lock::Holder {
        route: runtime_field(key.wrapping_sub(distance)),
        thread_id: Some(if release == 3_11 { 152 } else { 176 }),
    })
}

pub(super) fn layout(values: Values<'_>, release: Release) -> Result<CpythonLayout, ExtractError> {
    let inline = match values.optional("cpython.code.bytecode") {
        Some(start) => Some(InlineBytecode {
            start,
            first_traceable: values.offset("cpython.code.first_traceable")?,
            thread_copies: values.optional("cpython.code.thread_copies"),
        }),
        None => None,
    };
    Ok(CpythonLayout {
        walk: walk(values, inline.is_none())?,
        code: CodeObjectLayout {
            name: values.offset("cpython.code.name")?,
            filename: values.offset("cpython.code.filename")?,
            first_line: values.offset("cpython.code.first_line")?,
            line_table: values.offset("cpython.code.line_table")?,
            inline,
        },
        line_table: match release {
            ..3_10 => LineTable::Starts,
            3_10 => LineTable::Ranges,
            _ => LineTable::Locations,
        },
        size: values.offset("cpython.object.size")?,
        bytes_data: values.offset("cpython.bytes.data")?,
        str_length: values.offset("cpython.str.length")?,
        str_state: values.offset("cpython.str.state")?,
        str_kind_bit: values.offset("cpython.str.kind_bit")?,
        str_ascii_data: values.offset("cpython.str.ascii_data")?,
        str_compact_data: values.offset("cpython.str.compact_data")?,
    })
}

fn walk(values: Values<'_>, position_is_int: bool) -> Result<FrameOffsets, ExtractError> {
    let previous = values.offset("cpython.frame.previous")?;
    let code = values.offset("cpython.frame.code")?;
    let position = values.offset("cpython.frame.instruction")?;
    let owner = values.optional("cpython.frame.owner");
    let is_entry = values.optional("cpython.frame.is_entry").unwrap_or(0);
    let last = previous
        .max(code)
        .max(position)
        .max(owner.unwrap_or(0))
        .max(is_entry);
    let record_size = (last & !7).saturating_add(8);
    if record_size > MAX_RECORD_SIZE {
        let why = format!(
            "a field at {last} lies beyond the {MAX_RECORD_SIZE} bytes that the walker reads"
        );
        return Err(ExtractError::Implausible {
            fact: "frame layout",
            why,
        });
    }
    Ok(FrameOffsets {
        record_size,
        previous,
        code,
        position,
        position_is_int: position_is_int.into(),
        owner: owner.unwrap_or(0),
        shim_owner: owner.map_or(NO_SHIMS, |_| FIRST_SHIM_OWNER),
        is_entry,
    })
}
