//! Turns CPython's facts into its routes and its layout.

use super::{
    layout::{CodeObjectLayout, CpythonLayout, InlineBytecode},
    lines::LineTable,
    walk::{FrameOffsets, NO_SHIMS},
};
use crate::{
    Route,
    extract::{ExtractError, Extractor, Routes, table::Release},
};

/// The eBPF step reads a frame at once, and that read has to stay below `RECORD_SIZE` in
/// `bpf/sample.h`.
const MAX_RECORD_SIZE: u32 = 248;
/// This is `FRAME_OWNED_BY_CSTACK`, and `FRAME_OWNED_BY_INTERPRETER` from 3.14.
const FIRST_SHIM_OWNER: u32 = 3;
const IMPORTS_MODULES: &str = "cpython.interpreter.imports_modules";
const GC_FACTS: [&str; 3] = [
    "cpython.thread_state.interpreter",
    "cpython.interpreter.gc_collecting",
    "cpython.runtime.gc_collecting",
];

/// `runtime` is the address of `_PyRuntime`.
pub(super) fn routes(extractor: &mut Extractor<'_>, runtime: u64) -> Result<Routes, ExtractError> {
    let in_interpreter = |fact| {
        Some(Route::from_thread(&[
            extractor.number("cpython.thread_state.interpreter")?,
            extractor.number(fact)?,
        ]))
    };
    let in_runtime = |fact| {
        Some(Route::from_global(
            runtime.wrapping_add_signed(extractor.number(fact)?),
        ))
    };
    let gc = in_interpreter("cpython.interpreter.gc_collecting")
        .or_else(|| in_runtime("cpython.runtime.gc_collecting"));
    let probes = in_interpreter(IMPORTS_MODULES)
        .map(|route| (IMPORTS_MODULES.into(), route))
        .into_iter()
        .collect();
    let cframe = extractor
        .optional("cpython.thread_state.cframe")
        .map(i64::from);
    let current_frame = extractor.offset("cpython.thread_state.current_frame")?;
    Ok(Routes {
        identity: Route::from_thread(&[]),
        probes,
        innermost: Route::from_thread(cframe.as_slice()).then(&[current_frame.into()]),
        gc_mask: if gc.is_some() { u32::MAX.into() } else { 0 },
        gc: gc.unwrap_or(Route::from_thread(&[])),
        gc_facts: GC_FACTS
            .into_iter()
            .filter(|fact| extractor.number(fact).is_some())
            .map(String::from)
            .collect(),
    })
}

pub(super) fn layout(
    extractor: &mut Extractor<'_>,
    release: Release,
) -> Result<CpythonLayout, ExtractError> {
    let inline = match extractor.optional("cpython.code.bytecode") {
        Some(start) => Some(InlineBytecode {
            start,
            first_traceable: extractor.offset("cpython.code.first_traceable")?,
            thread_copies: extractor.optional("cpython.code.thread_copies"),
        }),
        None => None,
    };
    Ok(CpythonLayout {
        walk: walk(extractor, inline.is_none())?,
        code: CodeObjectLayout {
            name: extractor.offset("cpython.code.name")?,
            filename: extractor.offset("cpython.code.filename")?,
            first_line: extractor.offset("cpython.code.first_line")?,
            line_table: extractor.offset("cpython.code.line_table")?,
            inline,
        },
        line_table: match release {
            ..3_10 => LineTable::Starts,
            3_10 => LineTable::Ranges,
            _ => LineTable::Locations,
        },
        size: extractor.offset("cpython.object.size")?,
        bytes_data: extractor.offset("cpython.bytes.data")?,
        str_length: extractor.offset("cpython.str.length")?,
        str_state: extractor.offset("cpython.str.state")?,
        str_kind_bit: extractor.offset("cpython.str.kind_bit")?,
        str_ascii_data: extractor.offset("cpython.str.ascii_data")?,
        str_compact_data: extractor.offset("cpython.str.compact_data")?,
    })
}

fn walk(
    extractor: &mut Extractor<'_>,
    position_is_int: bool,
) -> Result<FrameOffsets, ExtractError> {
    let previous = extractor.offset("cpython.frame.previous")?;
    let code = extractor.offset("cpython.frame.code")?;
    let position = extractor.offset("cpython.frame.instruction")?;
    let owner = extractor.optional("cpython.frame.owner");
    let is_entry = extractor.optional("cpython.frame.is_entry").unwrap_or(0);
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
