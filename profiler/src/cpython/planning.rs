//! Turns CPython's facts into a blueprint.

use super::{
    CodeLayout, InlineBytecode, Layout, LineTable,
    walk::{NO_SHIMS, Walk},
};
use crate::{
    Blueprint, Route,
    inspect::{InspectError, findings::Findings, table::Release},
    plan::MAX_RECORD_SIZE,
    runtime,
};

/// `FRAME_OWNED_BY_CSTACK`, and `FRAME_OWNED_BY_INTERPRETER` from 3.14.
const FIRST_SHIM_OWNER: u32 = 3;
const IMPORTS_MODULES: &str = "cpython.interpreter.imports_modules";
const GC_FACTS: [&str; 3] = [
    "cpython.thread_state.interpreter",
    "cpython.interpreter.gc_collecting",
    "cpython.runtime.gc_collecting",
];

/// `runtime` is the address of `_PyRuntime`.
pub(super) fn blueprint(
    at: &mut Findings<'_>,
    release: Release,
    runtime: u64,
) -> Result<Blueprint, InspectError> {
    let in_interpreter = |fact| {
        Some(Route::from_thread(&[
            at.number("cpython.thread_state.interpreter")?,
            at.number(fact)?,
        ]))
    };
    let in_runtime = |fact| {
        Some(Route::from_global(
            runtime.wrapping_add_signed(at.number(fact)?),
        ))
    };
    let gc = in_interpreter("cpython.interpreter.gc_collecting")
        .or_else(|| in_runtime("cpython.runtime.gc_collecting"));
    let probes = in_interpreter(IMPORTS_MODULES)
        .map(|route| (IMPORTS_MODULES.into(), route))
        .into_iter()
        .collect();
    let cframe = at.optional("cpython.thread_state.cframe").map(i64::from);
    let current_frame = at.offset("cpython.thread_state.current_frame")?;
    Ok(Blueprint {
        ways: Vec::new(),
        identity: Route::from_thread(&[]),
        probes,
        innermost: Route::from_thread(cframe.as_slice()).then(&[current_frame.into()]),
        gc_mask: if gc.is_some() { u32::MAX.into() } else { 0 },
        gc: gc.unwrap_or(Route::from_thread(&[])),
        gc_facts: GC_FACTS
            .into_iter()
            .filter(|fact| at.number(fact).is_some())
            .map(String::from)
            .collect(),
        layout: runtime::Layout::Cpython(layout(at, release)?),
        link_base: at.binary.link_base(),
        eval_loop: Vec::new(),
    })
}

fn layout(at: &mut Findings<'_>, release: Release) -> Result<Layout, InspectError> {
    let inline = match at.optional("cpython.code.bytecode") {
        Some(start) => Some(InlineBytecode {
            start,
            first_traceable: at.offset("cpython.code.first_traceable")?,
            thread_copies: at.optional("cpython.code.thread_copies"),
        }),
        None => None,
    };
    Ok(Layout {
        walk: walk(at, inline.is_none())?,
        code: CodeLayout {
            name: at.offset("cpython.code.name")?,
            filename: at.offset("cpython.code.filename")?,
            first_line: at.offset("cpython.code.first_line")?,
            line_table: at.offset("cpython.code.line_table")?,
            inline,
        },
        line_table: match release {
            ..3_10 => LineTable::Starts,
            3_10 => LineTable::Ranges,
            _ => LineTable::Locations,
        },
        size: at.offset("cpython.object.size")?,
        bytes_data: at.offset("cpython.bytes.data")?,
        str_length: at.offset("cpython.str.length")?,
        str_state: at.offset("cpython.str.state")?,
        str_kind_bit: at.offset("cpython.str.kind_bit")?,
        str_ascii_data: at.offset("cpython.str.ascii_data")?,
        str_compact_data: at.offset("cpython.str.compact_data")?,
    })
}

fn walk(at: &mut Findings<'_>, position_is_int: bool) -> Result<Walk, InspectError> {
    let previous = at.offset("cpython.frame.previous")?;
    let code = at.offset("cpython.frame.code")?;
    let position = at.offset("cpython.frame.instruction")?;
    let owner = at.optional("cpython.frame.owner");
    let is_entry = at.optional("cpython.frame.is_entry").unwrap_or(0);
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
        return Err(InspectError::Implausible {
            fact: "frame layout",
            why,
        });
    }
    Ok(Walk {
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
