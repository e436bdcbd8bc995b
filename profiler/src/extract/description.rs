//! What a reader says of its runtime in general, and of one build.

use super::{
    error::ExtractError, eval_loop::EvalLoop, table::Field, values::Values, ways::StatePointer,
};
use crate::{Fact, Route, Source, elf::Binary, lock::Lock};

/// What holds for every build of a runtime.
pub(crate) struct Description {
    /// The runtime's name as a message spells it.
    pub title: &'static str,
    /// A function that only the file with the interpreter in it defines.
    pub marker: &'static str,
    /// A file with both of these texts holds the interpreter, even if it has no symbols.
    pub texts: [&'static str; 2],
    pub fields: &'static [Field],
    /// The names of the facts that are no fields.
    pub other_facts: &'static [&'static str],
    pub eval_loop: EvalLoop,
    /// The fact that holds the offset of the thread-local which points to the thread state.
    pub thread_local_fact: &'static str,
    /// The symbols of that thread-local, the preferred one first.
    pub thread_local_symbols: &'static [&'static str],
    /// The values of facts that the file also states of itself.
    pub stated_facts: fn(&Binary<'_>) -> Vec<TrueValue>,
    /// Looks up one offset that the file states of itself, by the runtime's own name for it.
    pub stated_offset: fn(&Binary<'_>, &str) -> Option<i64>,
    /// Lists the names of the offsets that any release states of itself.
    pub stated_names: fn() -> Vec<String>,
}

impl Description {
    /// The fields that most runtimes leave as they are: their files state no offsets of themselves.
    pub const STATING_NOTHING: Self = Self {
        title: "",
        marker: "",
        texts: ["", ""],
        fields: &[],
        other_facts: &[],
        eval_loop: EvalLoop {
            function: "",
            handlers: None,
        },
        thread_local_fact: "",
        thread_local_symbols: &[],
        stated_facts: |_| Vec::new(),
        stated_offset: |_, _| None,
        stated_names: Vec::new,
    };
}

/// A fact's value according to a second source, with which the fact can be checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TrueValue {
    pub fact: &'static str,
    pub source: Source,
    pub from: &'static str,
    pub value: i64,
}

impl TrueValue {
    /// Says that a fact has another value than this.
    pub fn dispute_with(&self, fact: &Fact) -> String {
        let Self {
            source,
            from,
            value,
            ..
        } = self;
        let (name, ours) = (self.fact, &fact.value);
        format!(
            "{name} is {ours} by {}, and {value} by {source} ({from})",
            fact.source
        )
    }
}

/// What a reader finds in the interpreter's file, beside the facts that it records.
pub(crate) struct Extracted<L> {
    pub version: String,
    pub plan: Planner<L>,
}

/// Plans from the values that it is given, and keeps no copy of any fact. That is how a wrong
/// value can be tried.
type Planner<L> = Box<dyn Fn(Values<'_>) -> Result<Planned<L>, ExtractError>>;

/// A reader's part of a blueprint. The libc's facts complete it.
pub(crate) struct Planned<L> {
    /// The variables that lead to the thread state, the preferred one first.
    pub state_pointers: Vec<StatePointer>,
    pub routes: Routes,
    pub layout: L,
}

/// The routes that go on from the thread state. [`Blueprint`](crate::Blueprint) describes each
/// field.
pub(crate) struct Routes {
    pub identity: Route,
    pub probes: Vec<(String, Route)>,
    pub innermost: Route,
    pub gc: Route,
    pub gc_mask: u64,
    pub lock: Option<Lock>,
}

impl Routes {
    /// For an interpreter with no lock, whose collector is not marked.
    pub fn plain(identity: Route, innermost: Route) -> Self {
        Self {
            identity,
            probes: Vec::new(),
            innermost,
            gc: Route::from_thread(&[]),
            gc_mask: 0,
            lock: None,
        }
    }
}

impl<L: 'static> Extracted<L> {
    pub fn map_layout<M: 'static>(self, wrap: fn(L) -> M) -> Extracted<M> {
        let plan = self.plan;
        Extracted {
            version: self.version,
            plan: Box::new(move |values| {
                let planned = plan(values)?;
                Ok(Planned {
                    state_pointers: planned.state_pointers,
                    routes: planned.routes,
                    layout: wrap(planned.layout),
                })
            }),
        }
    }
}
