//! Finds Perl's facts, in a threaded build or an unthreaded one.

use super::{
    layout::PerlLayout,
    planning::{self, Globals},
    table,
};
use crate::{
    eval::{Atom, Expr},
    extract::{
        self, Description, EvalLoop, ExtractError, Extracted, Extractor, Planned, Probe, Question,
        StatePointer, Storage, ThreadLocal,
    },
};

pub(super) const DESCRIPTION: Description = Description {
    title: "Perl",
    marker: STACK.function,
    texts: ["PERL_HASH_SEED", "PERL5OPT"],
    fields: table::FIELDS,
    other_facts: &[CONTEXT.fact, TLS_MODEL],
    eval_loop: EvalLoop {
        function: "Perl_runops_standard",
        handlers: None,
    },
    thread_local_fact: CONTEXT.fact,
    thread_local_symbols: &[THREAD_LOCAL],
    ..Description::STATING_NOTHING
};

const THREAD_LOCAL: &str = "PL_current_context";
const TLS_MODEL: &str = "perl.current_context.tls_model";
const STATE: &str = "the thread state";

const CONTEXT: Probe = Probe {
    fact: "perl.current_context.tls_offset",
    function: "Perl_set_context",
    question: Question::AddressOfStoredArgument,
    expected: "stores its argument in a thread-local",
};

const STACK: Probe = Probe {
    fact: "perl.interpreter.stack",
    function: "Perl_cxinc",
    question: Question::LoadedAddress,
    expected: "loads a field of its argument",
};

const TOP: Probe = Probe {
    fact: "perl.stack.top",
    question: Question::Result,
    expected: "returns one more than a field of the current stack",
    ..STACK
};

const COP: Probe = Probe {
    fact: "perl.interpreter.cop",
    function: "Perl_ckwarn",
    ..STACK
};

const DEFAULT_GLOB: Probe = Probe {
    fact: "perl.interpreter.default_glob",
    function: "Perl_find_rundefsv",
    ..STACK
};

pub(super) fn extract(
    extractor: &mut Extractor<'_>,
) -> Result<Extracted<PerlLayout>, ExtractError> {
    let version = version(extractor)?;
    let release = extract::table::release_from("5.32", DESCRIPTION.title, &version)?;
    extract::table::record(extractor, table::FIELDS, release);
    extractor.decode(&TOP, |next| {
        let Atom::Load { address, .. } = next.base().filter(|_| next.constant == 1)? else {
            return None;
        };
        Some(address.constant)
    })?;

    let binary = extractor.binary;
    let mut globals = None;
    let state_pointers = match binary.export("PL_curstackinfo") {
        Some(stack) => {
            globals = Some(Globals {
                cop: extractor.variable("PL_curcop", STATE)?,
                default_glob: extractor.variable("PL_defgv", STATE)?,
            });
            vec![StatePointer::exported(binary, stack.start, Storage::Global)]
        }
        None => of_threaded_build(extractor)?,
    };
    Ok(Extracted {
        version,
        plan: Box::new(move |values| {
            Ok(Planned {
                state_pointers: state_pointers.clone(),
                routes: planning::routes(values, globals)?,
                layout: planning::layout(values, release)?,
            })
        }),
    })
}

fn version(extractor: &Extractor<'_>) -> Result<String, ExtractError> {
    let mut numbers = Vec::new();
    for symbol in ["PL_revision", "PL_version", "PL_subversion"] {
        let bytes = extractor
            .binary
            .bytes(extractor.variable(symbol, "the version")?);
        numbers.push(bytes.and_then(<[u8]>::first).unwrap_or(&0).to_string());
    }
    Ok(numbers.join("."))
}

/// Records the fields of the interpreter, and gives the variables that lead to it.
fn of_threaded_build(extractor: &mut Extractor<'_>) -> Result<Vec<StatePointer>, ExtractError> {
    for probe in [STACK, COP, DEFAULT_GLOB] {
        extractor.decode(&probe, |field| field.offset_from(&Expr::first_argument()))?;
    }
    let binary = extractor.binary;
    let key = extractor.variable("PL_thr_key", STATE)?;
    let mut pointers = vec![StatePointer::exported(binary, key, Storage::Key)];
    if binary.export(THREAD_LOCAL).is_some() {
        let variable = extractor.ask(&CONTEXT, ThreadLocal::at)?;
        pointers.push(variable.record(extractor, &CONTEXT, TLS_MODEL)?.pointer());
    }
    // This is the first thread's interpreter.
    let first = extractor.variable("PL_curinterp", STATE)?;
    pointers.push(StatePointer::exported(binary, first, Storage::Global));
    for pointer in &mut pointers {
        pointer.facts.push(DEFAULT_GLOB.fact);
    }
    Ok(pointers)
}
