//! Finds CPython's facts in its code, in `_Py_DebugOffsets` and in the table.

use super::{debug_offsets::DebugOffsets, planning, table};
use crate::{
    Source,
    elf::Binary,
    eval::{Atom, Expr},
    inspect::{
        self, Description, EvalLoop, InspectError,
        findings::{self, Findings, Probe, Question},
        table::Release,
        ways::{Draft, Lead, Start, ThreadLocal},
    },
};

pub(crate) const DESCRIPTION: Description = Description {
    marker: VERSION.function,
    fields: table::FIELDS,
    draft,
    eval_loop: EvalLoop {
        function: "_PyEval_EvalFrameDefault",
        handlers: Some("_TAIL_CALL_"),
    },
    thread_local: (THREAD_LOCAL.fact, &["_Py_tss_tstate"]),
    self_description,
};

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
    question: Question::AddressSetToOne,
    expected: "raises a flag of the collector",
};

const COLLECTING_IN_RUNTIME: Probe = Probe {
    fact: "cpython.runtime.gc_collecting",
    ..COLLECTING
};

fn draft(findings: &mut Findings<'_>) -> Result<Draft, InspectError> {
    let version = version(findings.binary)?;
    let release = inspect::table::release(&version).filter(|&release| release >= 3_08);
    let release = release.ok_or_else(|| InspectError::TooOld {
        found: format!("CPython {version}"),
        oldest: "3.8",
    })?;
    let runtime = findings.binary.export("_PyRuntime");
    let runtime = runtime.ok_or(InspectError::NotExported {
        fact: AUTO_TLS_KEY.fact,
        symbol: "_PyRuntime",
    })?;
    let in_runtime = |address: &Expr| {
        address
            .as_constant()
            .filter(|address| runtime.contains(address))
            .map(|at| (at - runtime.start).cast_signed())
    };

    inspect::table::record(findings, table::FIELDS, release);
    if release >= 3_13 {
        record_debug_offsets(findings, release)?;
    }
    let (probe, offset) = match release {
        3_08 => (
            &COLLECTING_IN_RUNTIME,
            findings.ask(&COLLECTING_IN_RUNTIME, in_runtime)?,
        ),
        _ => (
            &INTERPRETER,
            findings.ask(&INTERPRETER, |value| {
                field_of(value.as_load()?, &Atom::Argument(0))
            })?,
        ),
    };
    findings.decoded(probe, offset);
    if (3_09..3_13).contains(&release) {
        let of_pointer =
            |flag: &Expr| matches!(flag.base()?, Atom::Load { .. }).then_some(flag.constant);
        let offset = findings.ask(&COLLECTING, of_pointer)?;
        findings.decoded(&COLLECTING, offset);
    }

    let mut leads = Vec::new();
    if release < 3_15 {
        let offset = findings.ask(&AUTO_TLS_KEY, |key| in_runtime(key.as_load()?))?;
        findings.decoded(&AUTO_TLS_KEY, offset);
        let start = Start::Key(runtime.start.wrapping_add_signed(offset));
        leads.push(Lead::new(start, &[], &[AUTO_TLS_KEY.fact]));
    } else {
        let lead = thread_local(
            findings,
            &GILSTATE_THREAD_LOCAL,
            "cpython.gilstate.tls_model",
        )?;
        leads.push(Lead {
            prefix: "gilstate-",
            ..lead
        });
    }
    if release >= 3_12 {
        leads.push(thread_local(
            findings,
            &THREAD_LOCAL,
            "cpython.thread_state.tls_model",
        )?);
    }
    Ok(Draft {
        version,
        leads,
        blueprint: planning::blueprint(findings, release, runtime.start)?,
    })
}

fn field_of(address: &Expr, object: &Atom) -> Option<i64> {
    (address.base()? == object).then_some(address.constant)
}

fn thread_local(
    findings: &mut Findings<'_>,
    probe: &Probe,
    model: &'static str,
) -> Result<Lead, InspectError> {
    findings
        .ask(probe, |value| ThreadLocal::at(value.as_load()?))?
        .record(findings, probe, model)
}

fn version(binary: &Binary<'_>) -> Result<String, InspectError> {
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
    let is_version = |text: &&str| inspect::table::release(text).is_some() && text.len() < 20;
    let (text, _) = findings::ask(binary, &VERSION, |text| {
        binary.string(text.as_constant()?).filter(is_version)
    })?;
    Ok(text.escape_debug().to_string())
}

fn record_debug_offsets(findings: &mut Findings<'_>, release: Release) -> Result<(), InspectError> {
    let missing = |fact| InspectError::Implausible {
        fact,
        why: "_PyRuntime does not start with _Py_DebugOffsets".into(),
    };
    let offsets = DebugOffsets::of(findings.binary).ok_or_else(|| missing("frame layout"))?;
    let mut record = |fact, name| {
        let value = offsets.get(name).ok_or_else(|| missing(fact))?;
        findings.record(fact, value, Source::DebugOffsets, name);
        Ok::<_, InspectError>(value)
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
    let mut derive = |fact, value: i64, from| findings.record(fact, value, Source::Table, from);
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

fn self_description(binary: &Binary<'_>) -> Vec<(&'static str, i64)> {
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
        .filter_map(|&(fact, name)| Some((fact, offsets.get(name)?)))
        .collect()
}
