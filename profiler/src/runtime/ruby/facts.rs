//! Finds Ruby's facts. Stripping takes its globals' names, so they are found through its C API.

use super::{
    layout::RubyLayout,
    planning::{self, Globals},
    table,
};
use crate::{
    Source,
    eval::{Atom, Expr},
    extract::{
        self, Description, EvalLoop, ExtractError, Extracted, Extractor, Planned, Probe, Question,
        StatePointer, Storage, ThreadLocal, Values,
    },
};

pub(super) const DESCRIPTION: Description = Description {
    title: "Ruby",
    marker: CURRENT_EC.function,
    texts: ["RUBY_PATCHLEVEL", "<top (required)>"],
    fields: table::FIELDS,
    other_facts: &[
        CURRENT_EC.fact,
        TLS_MODEL,
        DURING_GC.fact,
        LAST_OPERATOR.fact,
    ],
    eval_loop: EvalLoop {
        function: "vm_exec_core",
        handlers: None,
    },
    thread_local_fact: CURRENT_EC.fact,
    thread_local_symbols: &["ruby_current_ec"],
    ..Description::STATING_NOTHING
};

const TLS_MODEL: &str = "ruby.current_ec.tls_model";

const CURRENT_EC: Probe = Probe {
    fact: "ruby.current_ec.tls_offset",
    function: "rb_thread_current",
    question: Question::Result,
    expected: "returns `ec->thread->self` of a thread-local or a global",
};

const NATIVE_THREAD_KEY: Probe = Probe {
    fact: "the thread's pthread key",
    function: "ruby_native_thread_p",
    question: Question::FirstArgumentOf("pthread_getspecific"),
    expected: "passes a global to pthread_getspecific",
};

const RUNNING_EC: Probe = Probe {
    fact: "ruby.ractor.running_ec",
    function: "rb_thread_main",
    question: Question::Result,
    expected: "returns `ractor->threads.main->self` of a global",
};

const OBJSPACE: Probe = Probe {
    fact: "ruby.vm.objspace",
    function: "rb_gc_count",
    question: Question::Result,
    expected: "returns `vm->objspace->count` of a global",
};

const DURING_GC: Probe = Probe {
    fact: "ruby.objspace.during_gc_bit",
    function: "rb_during_gc",
    question: Question::Result,
    expected: "returns one bit of `vm->objspace`",
};

const NAMES: Probe = Probe {
    fact: "the table of names",
    function: "rb_id2str",
    question: Question::FirstArgumentOf("rb_ary_entry"),
    expected: "passes a global to rb_ary_entry",
};

const LAST_OPERATOR: Probe = Probe {
    fact: "ruby.id.last_operator",
    question: Question::Bound,
    expected: "compares its argument with a constant",
    ..NAMES
};

pub(super) fn extract(
    extractor: &mut Extractor<'_>,
) -> Result<Extracted<RubyLayout>, ExtractError> {
    let binary = extractor.binary;
    let version = binary
        .export("ruby_version")
        .and_then(|variable| binary.string(variable.start));
    let version = version.ok_or(ExtractError::NotExported {
        fact: "the version",
        symbol: "ruby_version",
    })?;
    let version: String = version.escape_debug().take(20).collect();
    let release = extract::table::release_from("2.7", DESCRIPTION.title, &version)?;
    extract::table::record(extractor, table::FIELDS, release);

    let variables = state_variables(extractor)?;
    let (vm, [objspace, count]) = extractor.ask(&OBJSPACE, from_global)?;
    extractor.decoded(&OBJSPACE, objspace);
    extractor.record(
        "ruby.objspace.gc_count",
        count,
        Source::Code,
        OBJSPACE.function,
    );
    let during_gc = extractor.ask(&DURING_GC, |value| {
        let Atom::Bits { of, shift, mask: 1 } = value.as_atom()? else {
            return None;
        };
        let (_, [_, flags]) = from_global(of)?;
        flags.checked_mul(8)?.checked_add((*shift).into())
    })?;
    extractor.decoded(&DURING_GC, during_gc);

    let names = extractor.ask(&NAMES, |array| array.as_load()?.as_constant())?;
    let last_operator = extractor.ask(&LAST_OPERATOR, |bound| {
        bound
            .as_constant()
            .filter(|bound| (128..256).contains(bound))
    })?;
    extractor.decoded(&LAST_OPERATOR, last_operator.cast_signed());

    let running_ec = match variables {
        StateVariables::WithOneLock { global, .. } => Some(global),
        StateVariables::WithRactors { .. } => None,
    };
    let globals = Globals {
        vm,
        names,
        running_ec,
    };
    Ok(Extracted {
        version,
        plan: Box::new(move |values| {
            Ok(Planned {
                state_pointers: variables.pointers(values)?,
                routes: planning::routes(values, &globals)?,
                layout: planning::layout(values, release, &globals)?,
            })
        }),
    })
}

/// The variables that lead to an execution context. Numbers are addresses in the file.
enum StateVariables {
    /// From 3.0.
    WithRactors { current: StatePointer, ractor: u64 },
    /// In 2.7 the global is that of the thread with the lock, so a thread that wakes to ask for the
    /// lock would be given another's stack. Its own is behind the pthread key.
    WithOneLock { key: u64, global: u64 },
}

impl StateVariables {
    fn pointers(&self, values: Values<'_>) -> Result<Vec<StatePointer>, ExtractError> {
        let through = |storage, fact| {
            Ok::<_, ExtractError>(StatePointer::new(
                storage,
                &[values.required(fact)?],
                &[fact],
            ))
        };
        let mut pointers = match self {
            Self::WithRactors { current, ractor } => vec![
                current.clone(),
                through(Storage::MainRactor(*ractor), RUNNING_EC.fact)?,
            ],
            Self::WithOneLock { key, global } => vec![
                through(Storage::Key(*key), "ruby.thread.ec")?,
                StatePointer::new(Storage::Global(*global), &[], &[]),
            ],
        };
        // Every way is checked against the thread's object, which these two lead to.
        for pointer in &mut pointers {
            pointer.facts.extend(["ruby.ec.thread", "ruby.thread.self"]);
        }
        Ok(pointers)
    }
}

/// Where `rb_thread_current` finds the execution context.
enum CurrentEc {
    ThreadLocal(ThreadLocal),
    Global(u64),
}

fn state_variables(extractor: &mut Extractor<'_>) -> Result<StateVariables, ExtractError> {
    let (current, [thread, object]) = extractor.ask(&CURRENT_EC, |value| {
        let (variable, offsets) = value.as_chain()?;
        let current = ThreadLocal::at(variable)
            .map(CurrentEc::ThreadLocal)
            .or(variable.as_constant().map(CurrentEc::Global));
        Some((current?, <[i64; 2]>::try_from(offsets).ok()?))
    })?;
    extractor.record("ruby.ec.thread", thread, Source::Code, CURRENT_EC.function);
    extractor.record(
        "ruby.thread.self",
        object,
        Source::Code,
        CURRENT_EC.function,
    );

    match current {
        CurrentEc::ThreadLocal(variable) => {
            let current = variable
                .record(extractor, &CURRENT_EC, TLS_MODEL)?
                .pointer();
            let (ractor, [main_thread, _]) = extractor.ask(&RUNNING_EC, from_global)?;
            // `running_ec` is the pointer before `main`.
            extractor.decoded(&RUNNING_EC, main_thread.wrapping_sub(8));
            Ok(StateVariables::WithRactors { current, ractor })
        }
        CurrentEc::Global(global) => {
            let key = extractor.ask(&NATIVE_THREAD_KEY, |key| key.as_load()?.as_constant())?;
            Ok(StateVariables::WithOneLock { key, global })
        }
    }
}

/// Matches `global->first->second`, and gives the global's address and the two offsets.
fn from_global(value: &Expr) -> Option<(u64, [i64; 2])> {
    let (global, offsets) = value.as_chain()?;
    Some((global.as_constant()?, offsets.try_into().ok()?))
}
