//! Finds LuaJIT's facts, most of them on the way from `lua_pcall` into the interpreter.

use super::{layout::LuajitLayout, planning, table};
use crate::{
    Source,
    elf::UnwindTable,
    eval::{Atom, Expr, Image},
    extract::{
        self, Description, ExtractError, Extracted, Extractor, Planned, Probe, Question,
        StatePointer, Storage,
    },
    route::Search,
};

pub(super) const DESCRIPTION: Description = Description {
    title: "LuaJIT",
    marker: TRACES.function,
    texts: ["LuaJIT 2.", "LUA_NOENV"],
    fields: table::FIELDS,
    ..Description::STATING_NOTHING
};

const RUNNING: Probe = Probe {
    fact: "luajit.global.running",
    function: "lua_pcall",
    question: Question::AddressOfStoredArgument,
    expected: "stores its argument in a struct that the argument points to",
};

const VM_STATE: Probe = Probe {
    fact: "luajit.global.vm_state",
    question: Question::AddressSetTo(0xffff_ffff),
    expected: "stores the interpreter's number, ~0, in `global_State`",
    ..RUNNING
};

const DISPATCH: Probe = Probe {
    fact: "luajit.global.dispatch",
    question: Question::Target,
    expected: "jumps through a table that lies behind `global_State`",
    ..RUNNING
};

const TRACES: Probe = Probe {
    fact: "luajit.global.traces",
    function: "luaJIT_setmode",
    question: Question::LoadedAddress,
    expected: "indexes an array that a field behind `global_State` points to",
};

pub(super) fn extract(
    extractor: &mut Extractor<'_>,
) -> Result<Extracted<LuajitLayout>, ExtractError> {
    let version = extractor.version_after("LuaJIT ")?;
    let release = extract::table::release_from("2.1", DESCRIPTION.title, &version)?;
    extract::table::record(extractor, table::FIELDS, release);

    let global = running_coroutine(extractor, &version)?;
    extractor.decode(&VM_STATE, |field| field.offset_from(&global))?;
    extractor.decode(&DISPATCH, |target| {
        let (entry, _) = target
            .as_load()?
            .without(|atom| Some(atom) == global.as_atom())?;
        matches!(entry.terms[..], [(_, 8)]).then_some(entry.constant)
    })?;
    let dispatching = extractor.answered_at;
    extractor.in_eval_loop = Some(dispatching);
    let unwind = UnwindTable::of(extractor.binary);
    let interpreter = unwind.and_then(|unwind| unwind.part(dispatching));
    let interpreter = interpreter.ok_or_else(|| ExtractError::Implausible {
        fact: "range of its interpreter",
        why: "its unwind table has no entry for that".into(),
    })?;
    // Only other profilers need this fact, and a build with no compiler has no traces.
    let _ = extractor.decode(&TRACES, |element| array_behind(&global, element));

    let arch = extractor.binary.arch();
    Ok(Extracted {
        version,
        plan: Box::new(move |values| {
            Ok(Planned {
                state_pointers: searches(),
                routes: planning::routes(values)?,
                layout: planning::layout(values, arch, &interpreter)?,
            })
        }),
    })
}

/// Records how a coroutine and its `global_State` point to each other, and gives the latter.
fn running_coroutine(extractor: &mut Extractor<'_>, version: &str) -> Result<Expr, ExtractError> {
    let (pointer, size, running) = extractor.ask(&RUNNING, |field| {
        let Atom::Load { address, size } = field.base()? else {
            return None;
        };
        let pointer = address.offset_from(&Expr::first_argument())?;
        Some((pointer, *size, field.constant))
    })?;
    if size != 8 {
        return Err(ExtractError::TooOld {
            found: format!("LuaJIT {version} with 32-bit references"),
            oldest: "2.1 with GC64",
        });
    }
    extractor.decoded(&RUNNING, running);
    let function = RUNNING.function;
    extractor.record("luajit.state.global", pointer, Source::Code, function);
    // `jit_base` is the pointer after `cur_L`.
    let jit_base = running.wrapping_add(8);
    extractor.record("luajit.global.jit_base", jit_base, Source::Code, function);
    Ok(Expr::first_argument().plus(pointer).load(8))
}

/// Matches the address `global->field + 8 * index`, and gives the field's offset.
fn array_behind(global: &Expr, element: &Expr) -> Option<i64> {
    let ([(Atom::Load { address, .. }, 1), (_, 8)] | [(_, 8), (Atom::Load { address, .. }, 1)]) =
        &element.terms[..]
    else {
        return None;
    };
    address.offset_from(global)
}

fn searches() -> Vec<StatePointer> {
    let by_register = [RUNNING.fact, DISPATCH.fact, "luajit.state.environment"];
    let pointer = |search, facts| StatePointer::new(Storage::Nowhere(search), &[], facts);
    vec![
        pointer(Search::RegisterOrCFrame, &[]),
        pointer(Search::Register, &by_register),
        pointer(Search::CFrame, &["luajit.state.c_frame"]),
    ]
}
