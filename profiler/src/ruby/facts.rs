//! Finds Ruby's facts. Stripping takes its globals' names, so they are found through its C API.

use super::{
    planning::{self, Anchors},
    table,
};
use crate::{
    Source,
    eval::{Atom, Expr},
    inspect::{
        self, Description, EvalLoop, InspectError,
        findings::{Findings, Probe, Question},
        ways::{Draft, Lead, Start, ThreadLocal},
    },
};

pub(crate) const DESCRIPTION: Description = Description {
    marker: CURRENT_EC.function,
    fields: table::FIELDS,
    draft,
    eval_loop: EvalLoop {
        function: "vm_exec_core",
        handlers: None,
    },
    thread_local: (CURRENT_EC.fact, &["ruby_current_ec"]),
    self_description: |_| Vec::new(),
};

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

fn draft(findings: &mut Findings<'_>) -> Result<Draft, InspectError> {
    let binary = findings.binary;
    let version = binary
        .export("ruby_version")
        .and_then(|variable| binary.string(variable.start));
    let version = version.ok_or(InspectError::NotExported {
        fact: "the version",
        symbol: "ruby_version",
    })?;
    let version: String = version.escape_debug().take(20).collect();
    let release = inspect::table::release(&version).filter(|&release| release >= 2_07);
    let release = release.ok_or_else(|| InspectError::TooOld {
        found: format!("Ruby {version}"),
        oldest: "2.7",
    })?;
    inspect::table::record(findings, table::FIELDS, release);

    let leads = leads(findings)?;
    let (vm, [objspace, count]) = findings.ask(&OBJSPACE, from_global)?;
    findings.decoded(&OBJSPACE, objspace);
    findings.record(
        "ruby.objspace.gc_count",
        count,
        Source::Code,
        OBJSPACE.function,
    );
    let during_gc = findings.ask(&DURING_GC, |value| {
        let Atom::Bits { of, shift, mask: 1 } = value.as_atom()? else {
            return None;
        };
        let (_, [_, flags]) = from_global(of)?;
        flags.checked_mul(8)?.checked_add((*shift).into())
    })?;
    findings.decoded(&DURING_GC, during_gc);

    let names = findings.ask(&NAMES, |array| array.as_load()?.as_constant())?;
    let last_operator = findings.ask(&LAST_OPERATOR, |bound| {
        bound
            .as_constant()
            .filter(|bound| (128..256).contains(bound))
    })?;
    findings.decoded(&LAST_OPERATOR, last_operator.cast_signed());

    let anchors = Anchors {
        vm,
        objspace,
        count,
        during_gc,
        names,
    };
    Ok(Draft {
        version,
        leads,
        blueprint: planning::blueprint(findings, release, &anchors)?,
    })
}

fn leads(findings: &mut Findings<'_>) -> Result<Vec<Lead>, InspectError> {
    let (start, [thread, object]) = findings.ask(&CURRENT_EC, |value| {
        let (variable, offsets) = value.as_chain()?;
        let start = ThreadLocal::at(variable)
            .map(Start::ThreadLocal)
            .or(variable.as_constant().map(Start::Global));
        Some((start?, <[i64; 2]>::try_from(offsets).ok()?))
    })?;
    findings.record("ruby.ec.thread", thread, Source::Code, CURRENT_EC.function);
    findings.record(
        "ruby.thread.self",
        object,
        Source::Code,
        CURRENT_EC.function,
    );

    let mut leads = match start {
        Start::ThreadLocal(variable) => {
            let current = variable.record(findings, &CURRENT_EC, "ruby.current_ec.tls_model")?;
            let (ractor, [main_thread, _]) = findings.ask(&RUNNING_EC, from_global)?;
            // `running_ec` is the pointer before `main`.
            let running_ec = main_thread.wrapping_sub(8);
            findings.decoded(&RUNNING_EC, running_ec);
            vec![
                current,
                Lead::new(Start::MainRactor(ractor), &[running_ec], &[RUNNING_EC.fact]),
            ]
        }
        // The global is that of the thread with the lock, so a thread that wakes to ask
        // for the lock would be given another's stack. Its own is behind a pthread key.
        _ => {
            let key = findings.ask(&NATIVE_THREAD_KEY, |key| key.as_load()?.as_constant())?;
            let own = Lead::new(
                Start::Key(key),
                findings.number("ruby.thread.ec").as_slice(),
                &["ruby.thread.ec"],
            );
            vec![own, Lead::new(start, &[], &[])]
        }
    };
    // Every way is checked against the thread's object, which these two lead to.
    leads
        .iter_mut()
        .for_each(|lead| lead.facts.extend(["ruby.ec.thread", "ruby.thread.self"]));
    Ok(leads)
}

/// `global->first->second`
fn from_global(value: &Expr) -> Option<(u64, [i64; 2])> {
    let (global, offsets) = value.as_chain()?;
    Some((global.as_constant()?, offsets.try_into().ok()?))
}
