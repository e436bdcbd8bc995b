//! Finds PHP's facts, in an ordinary build or a thread-safe one.

use super::{layout::PhpLayout, planning, table};
use crate::{
    eval::{Atom, Expr},
    extract::{
        self, Description, EvalLoop, ExtractError, Extracted, Extractor, Planned, Probe, Question,
        StatePointer, Storage, ThreadLocal,
    },
};

pub(super) const DESCRIPTION: Description = Description {
    title: "PHP",
    marker: FRAME.function,
    texts: [BEFORE_VERSION, "auto_prepend_file"],
    fields: table::FIELDS,
    other_facts: &[BLOCK.fact, TLS_MODEL],
    eval_loop: EvalLoop {
        function: "execute_ex",
        handlers: None,
    },
    thread_local_fact: BLOCK.fact,
    thread_local_symbols: &["_tsrm_ls_cache"],
    ..Description::STATING_NOTHING
};

const BEFORE_VERSION: &str = "X-Powered-By: PHP/";
const TLS_MODEL: &str = "php.globals.tls_model";

const FRAME: Probe = Probe {
    fact: "php.executor.frame",
    function: "zend_is_executing",
    question: Question::LoadedAddress,
    expected: "loads a field of `executor_globals`",
};

const BLOCK: Probe = Probe {
    fact: "php.globals.tls_offset",
    expected: "loads from `executor_globals_offset` bytes into what a thread-local points to",
    ..FRAME
};

const KEY: Probe = Probe {
    fact: "the thread's pthread key",
    function: "tsrm_get_ls_cache",
    question: Question::FirstArgumentOf("pthread_getspecific"),
    expected: "passes a global to pthread_getspecific",
};

pub(super) fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<PhpLayout>, ExtractError> {
    let version = extractor.version_after(BEFORE_VERSION)?;
    let release = extract::table::release_from("7.4", DESCRIPTION.title, &version)?;
    extract::table::record(extractor, table::FIELDS, release);

    let mut state_pointers = match extractor.binary.export("executor_globals") {
        Some(executor) => {
            extractor.decode(&FRAME, |field| {
                let address = field.as_constant().filter(|at| executor.contains(at))?;
                Some((address - executor.start).cast_signed())
            })?;
            let binary = extractor.binary;
            vec![StatePointer::exported(
                binary,
                executor.start,
                Storage::Object,
            )]
        }
        None => of_thread_safe_build(extractor)?,
    };
    for pointer in &mut state_pointers {
        pointer.facts.push("php.executor.precision");
    }
    let frameless_functions = extractor.binary.export("zend_flf_functions");
    let frameless_functions = frameless_functions.map_or(0, |variable| variable.start);
    Ok(Extracted {
        version,
        plan: Box::new(move |values| {
            Ok(Planned {
                state_pointers: state_pointers.clone(),
                routes: planning::routes(values)?,
                layout: planning::layout(values, frameless_functions)?,
            })
        }),
    })
}

fn of_thread_safe_build(extractor: &mut Extractor<'_>) -> Result<Vec<StatePointer>, ExtractError> {
    let distance = extractor.variable("executor_globals_offset", FRAME.fact)?;
    let value_of_distance = Expr::from(distance).load(8);
    let (variable, offset) = extractor.ask(&BLOCK, |field| {
        let (rest, 1) = field.without(|atom| Some(atom) == value_of_distance.as_atom())? else {
            return None;
        };
        let Atom::Load { address, .. } = rest.base()? else {
            return None;
        };
        Some((ThreadLocal::at(address)?, rest.constant))
    })?;
    extractor.decoded(&FRAME, offset);
    let mut pointers = vec![variable.record(extractor, &BLOCK, TLS_MODEL)?.pointer()];
    // A release may do without the key.
    if let Ok(key) = extractor.ask(&KEY, |key| key.as_load()?.as_constant()) {
        pointers.push(StatePointer::new(Storage::Key(key), &[], &[]));
    }
    for pointer in &mut pointers {
        pointer.distance = Some(distance);
    }
    Ok(pointers)
}
