//! Collects the facts of one binary, by putting questions to its functions.

use std::collections::BTreeMap;

use super::error::ExtractError;
use crate::{
    Fact, Facts, Source,
    elf::Binary,
    eval::{Atom, Event, Expr, Image, Paths, listing},
};

/// The most bytes of a function that a code layout or a message lists. Only heavy inlining reaches
/// this.
const MAX_LISTED_BYTES: u64 = 1024;

/// The masked instructions of each function that was decoded for a fact, and how the eval loop is
/// split.
pub type CodeLayout = BTreeMap<String, Vec<String>>;

/// Where in the code a fact shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub fact: &'static str,
    pub function: &'static str,
    pub question: Question,
    /// What the answer should look like, to end the sentence "no path through the function …".
    pub expected: &'static str,
}

/// Which value to take from a path through a function.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Question {
    Result,
    FirstArgumentOf(&'static str),
    /// The fourth argument of any call.
    FourthArgument,
    /// What the function's first argument is compared with.
    Bound,
    /// The address at which the function stores a 1.
    AddressSetToOne,
}

/// A binary, and all that has been found in it so far.
pub(crate) struct Extractor<'a> {
    pub binary: &'a Binary<'a>,
    pub facts: Facts,
    pub code: CodeLayout,
}

impl<'a> Extractor<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self {
            binary,
            facts: Facts::new(),
            code: CodeLayout::new(),
        }
    }

    /// Gives the first answer that `read` accepts, and adds the code behind it to the code layout.
    pub fn ask<T>(
        &mut self,
        probe: &Probe,
        read: impl Fn(&Expr) -> Option<T>,
    ) -> Result<T, ExtractError> {
        let (answer, lines) = ask(self.binary, probe, read)?;
        let known = self.code.entry(probe.function.into()).or_default();
        if lines.len() > known.len() {
            *known = lines;
        }
        Ok(answer)
    }

    /// Records the probe's own fact.
    pub fn decoded(&mut self, probe: &Probe, value: i64) {
        self.record(probe.fact, value, Source::Code, probe.function);
    }

    pub fn record(&mut self, fact: &str, value: i64, source: Source, from: &str) {
        self.facts
            .insert(fact.into(), Fact::number(value, source, from));
    }
}

/// Gives the first answer that `read` accepts, and the code layout of the function that gave it.
pub(crate) fn ask<T>(
    binary: &Binary<'_>,
    probe: &Probe,
    read: impl Fn(&Expr) -> Option<T>,
) -> Result<(T, Vec<String>), ExtractError> {
    let Probe { fact, function, .. } = *probe;
    let code = binary.export(function).ok_or(ExtractError::NotExported {
        fact,
        symbol: function,
    })?;
    let listed = code.start..code.end.min(code.start.saturating_add(MAX_LISTED_BYTES));
    for path in Paths::new(binary, code.start) {
        for (event, steps) in &path.events {
            if let Some(answer) = probe.question.put(binary, event).and_then(&read) {
                return Ok((
                    answer,
                    listing::layout(binary, listed, &path.trace[..*steps]),
                ));
            }
        }
    }
    let expected = format!(
        "{}. Its code, for `stackproof decode --arch {}`:",
        probe.expected,
        binary.arch()
    );
    Err(ExtractError::Undecoded {
        fact,
        function,
        expected,
        listing: listing::disassemble(binary, listed).join("\n"),
    })
}

impl Question {
    fn put<'e>(self, binary: &Binary<'_>, event: &'e Event) -> Option<&'e Expr> {
        match (self, event) {
            (Self::Result, Event::Return(value)) => Some(value),
            (
                Self::FirstArgumentOf(callee),
                Event::Call {
                    target, arguments, ..
                },
            ) => {
                let is_imported =
                    matches!(target.as_atom(), Some(Atom::Import(name)) if &**name == callee);
                let is_local = binary
                    .export(callee)
                    .is_some_and(|code| target.as_constant() == Some(code.start));
                (is_imported || is_local).then_some(&arguments[0])
            }
            (Self::FourthArgument, Event::Call { arguments, .. }) => Some(&arguments[3]),
            (Self::Bound, Event::Compare(left, right))
                if left.as_atom() == Some(&Atom::Argument(0)) =>
            {
                Some(right)
            }
            (Self::AddressSetToOne, Event::Store { address, value })
                if value.as_constant() == Some(1) =>
            {
                Some(address)
            }
            _ => None,
        }
    }
}
