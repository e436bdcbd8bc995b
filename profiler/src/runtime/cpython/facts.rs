//! Finds CPython's facts in its code, in `_Py_DebugOffsets` and in the table.

use super::{
    debug_offsets::{self, DebugOffsets},
    layout::CpythonLayout,
    planning, table,
};
use crate::{
    Route, Source,
    elf::Binary,
    eval::{Atom, Expr},
    extract::{
        self, Answer, Description, EvalLoop, ExtractError, Extracted, Extractor, Planned, Probe,
        Question, StatePointer, Storage, ThreadLocal, TrueValue, table::Release,
    },
    way::Movable,
};

pub(super) const DESCRIPTION: Description = Description {
    title: "CPython",
    marker: VERSION.function,
    texts: ["Fatal Python error", "PYTHONHASHSEED"],
    fields: table::FIELDS,
    other_facts: &[
        THREAD_LOCAL.fact,
        TLS_MODEL,
        GILSTATE_THREAD_LOCAL.fact,
        GILSTATE_TLS_MODEL,
    ],
    eval_loop: EvalLoop {
        function: "_PyEval_EvalFrameDefault",
        handlers: Some("_TAIL_CALL_"),
    },
    thread_local_fact: THREAD_LOCAL.fact,
    thread_local_symbols: &["_Py_tss_tstate"],
    stated_facts,
    stated_offset: |binary, name| DebugOffsets::of(binary)?.get(name),
    stated_names: debug_offsets::names,
};

const TLS_MODEL: &str = "cpython.thread_state.tls_model";
const GILSTATE_TLS_MODEL: &str = "cpython.gilstate.tls_model";

const VERSION: Probe = Probe {
    fact: "the version",
    function: "Py_GetVersion",
    question: Question::FourthArgument,
    expected: "formats a version number",
};

const AUTO_TLS_KEY: Probe = Probe {
    fact: "cpython.auto_tls_key",
    function: "PyGILState_GetThisThreadState",
    question: Question::FirstArgumentOf("pthread_getspecific"),
    expected: "passes a field of _PyRuntime to pthread_getspecific",
};

/// From 3.15 the same function reads a thread-local of its own.
const GILSTATE_THREAD_LOCAL: Probe = Probe {
    fact: "cpython.gilstate.tls_offset",
    question: Question::Result,
    expected: "returns a thread-local",
    ..AUTO_TLS_KEY
};

const THREAD_LOCAL: Probe = Probe {
    fact: "cpython.thread_state.tls_offset",
    function: "PyThreadState_Get",
    ..GILSTATE_THREAD_LOCAL
};

const INTERPRETER: Probe = Probe {
    fact: "cpython.thread_state.interpreter",
    function: "PyThreadState_GetInterpreter",
    question: Question::Result,
    expected: "returns a field of its argument",
};

const COLLECTING: Probe = Probe {
    fact: "cpython.interpreter.gc_collecting",
    function: "PyGC_Collect",
    question: Question::AddressSetTo(1),
    expected: "raises a flag of the collector",
};

const COLLECTING_IN_RUNTIME: Probe = Probe {
    fact: "cpython.runtime.gc_collecting",
    ..COLLECTING
};

pub(super) fn extract(
    extractor: &mut Extractor<'_>,
) -> Result<Extracted<CpythonLayout>, ExtractError> {
    let version = version(extractor.binary)?;
    let release = extract::table::release(&version).filter(|&release| release >= 3_08);
    let release = release.ok_or_else(|| ExtractError::TooOld {
        found: format!("CPython {version}"),
        oldest: "3.8",
    })?;
    let runtime = extractor.binary.export("_PyRuntime");
    let runtime = runtime.ok_or(ExtractError::NotExported {
        fact: AUTO_TLS_KEY.fact,
        symbol: "_PyRuntime",
    })?;
    let in_runtime = |address: &Expr| {
        address
            .as_constant()
            .filter(|address| runtime.contains(address))
            .map(|at| (at - runtime.start).cast_signed())
    };

    extract::table::record(extractor, table::FIELDS, release);
    if release >= 3_13 {
        record_debug_offsets(extractor, release)?;
    }
    if release == 3_08 {
        let offset = extractor.ask(&COLLECTING_IN_RUNTIME, in_runtime)?;
        extractor.decoded(&COLLECTING_IN_RUNTIME, offset);
    } else {
        let offset = extractor.ask(&INTERPRETER, |value| {
            field_of(value.as_load()?, &Atom::Argument(0))
        })?;
        extractor.decoded(&INTERPRETER, offset);
    }
    if (3_09..3_13).contains(&release) {
        let of_pointer =
            |flag: &Expr| matches!(flag.base()?, Atom::Load { .. }).then_some(flag.constant);
        let offset = extractor.ask(&COLLECTING, of_pointer)?;
        extractor.decoded(&COLLECTING, offset);
    }

    let mut thread_locals = Vec::new();
    if release < 3_15 {
        let offset = extractor.ask(&AUTO_TLS_KEY, |key| in_runtime(key.as_load()?))?;
        extractor.decoded(&AUTO_TLS_KEY, offset);
    } else {
        thread_locals.push(StatePointer {
            prefix: "gilstate-",
            ..thread_local(extractor, &GILSTATE_THREAD_LOCAL, GILSTATE_TLS_MODEL)?
        });
    }
    if release >= 3_12 {
        thread_locals.push(thread_local(extractor, &THREAD_LOCAL, TLS_MODEL)?);
    }
    let address = runtime.start;
    let slot = extractor.binary.got_slot_of(address);
    let home = slot.map(|slot| Movable { address, slot });
    let runtime_field = move |offset: i64| match slot {
        Some(slot) => Route::from_global(slot).then(&[offset]),
        None => Route::from_global(address.wrapping_add_signed(offset)),
    };
    Ok(Extracted {
        version,
        plan: Box::new(move |values| {
            let key = values.number(AUTO_TLS_KEY.fact).map(|offset| {
                let storage = Storage::Key(address.wrapping_add_signed(offset));
                StatePointer {
                    home,
                    ..StatePointer::new(storage, &[], &[AUTO_TLS_KEY.fact])
                }
            });
            Ok(Planned {
                state_pointers: key.into_iter().chain(thread_locals.clone()).collect(),
                routes: planning::routes(values, release, runtime_field)?,
                layout: planning::layout(values, release)?,
            })
        }),
    })
}

fn field_of(address: &Expr, object: &Atom) -> Option<i64> {
    (address.base()? == object).then_some(address.constant)
}

fn thread_local(
    extractor: &mut Extractor<'_>,
    probe: &Probe,
    model: &'static str,
) -> Result<StatePointer, ExtractError> {
    let variable = extractor.ask(probe, |value| ThreadLocal::at(value.as_load()?))?;
    Ok(variable.record(extractor, probe, model)?.pointer())
}

fn version(binary: &Binary<'_>) -> Result<String, ExtractError> {
    let packed = binary
        .export("Py_Version")
        .and_then(|variable| binary.word(variable.start));
    if let Some([serial, micro, minor, major, ..]) = packed.map(u64::to_le_bytes) {
        let stage = match serial >> 4 {
            0xa => "a",
            0xb => "b",
            0xc => "rc",
            _ => return Ok(format!("{major}.{minor}.{micro}")),
        };
        return Ok(format!("{major}.{minor}.{micro}{stage}{}", serial & 15));
    }
    let is_version = |text: &&str| extract::table::release(text).is_some() && text.len() < 20;
    let Answer { value: text, .. } = extract::ask(binary, &VERSION, |text| {
        binary.string(text.as_constant()?).filter(is_version)
    })?;
    Ok(text.escape_debug().to_string())
}

fn record_debug_offsets(
    extractor: &mut Extractor<'_>,
    release: Release,
) -> Result<(), ExtractError> {
    let missing = |fact| ExtractError::Implausible {
        fact,
        why: "_PyRuntime does not start with _Py_DebugOffsets".into(),
    };
    let offsets = DebugOffsets::of(extractor.binary).ok_or_else(|| missing("frame layout"))?;
    let mut record = |fact, name| {
        let value = offsets.get(name).ok_or_else(|| missing(fact))?;
        extractor.record(fact, value, Source::DebugOffsets, name);
        Ok::<_, ExtractError>(value)
    };
    for &(fact, name) in table::DEBUG_OFFSETS {
        record(fact, name)?;
    }
    let has_thread_copies = release >= 3_14 && offsets.get("build.free_threaded") == Some(1);
    let last_field = match has_thread_copies {
        true => record("cpython.code.thread_copies", "code_object.co_tlbc")?,
        false => offsets.get("code_object.co_code_adaptive").unwrap_or(0),
    };
    // What the struct leaves out lies at a fixed distance from something that it has.
    let mut derive = |fact, value: i64, from| extractor.record(fact, value, Source::Table, from);
    derive(
        "cpython.code.first_traceable",
        last_field.wrapping_sub(16),
        "two words before the bytecode",
    );
    let ascii = offsets.get("unicode_object.asciiobject_size").unwrap_or(0);
    derive(
        "cpython.str.compact_data",
        ascii.wrapping_add(16),
        "two words after the ASCII data",
    );
    if has_thread_copies {
        derive("cpython.str.kind_bit", 8, "free-threaded, from 3.14");
    }
    Ok(())
}

fn stated_facts(binary: &Binary<'_>) -> Vec<TrueValue> {
    let Some(offsets) = DebugOffsets::of(binary) else {
        return Vec::new();
    };
    let others = [(
        "cpython.str.compact_data",
        "unicode_object.compactunicodeobject_size",
    )];
    table::DEBUG_OFFSETS
        .iter()
        .chain(&others)
        .filter_map(|&(fact, name)| {
            let value = offsets.get(name)?;
            Some(TrueValue {
                fact,
                source: Source::DebugOffsets,
                from: "_PyRuntime",
                value,
            })
        })
        .collect()
}
