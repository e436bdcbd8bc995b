//! Collects the facts of one binary, by putting questions to its functions.

use std::collections::BTreeSet;

use super::{CodeLayout, InspectError};
use crate::{
    Fact, Facts, Source, Value,
    elf::Binary,
    eval::{Atom, Event, Expr, Image, Paths, listing},
};

/// Of a function in a code layout or a message. Only a compiler that inlines a great deal gets there.
const MAX_LISTED_BYTES: u64 = 1024;

/// Where in the code a fact shows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub fact: &'static str,
    pub function: &'static str,
    pub question: Question,
    /// What the answer should look like, to end the sentence "no path through the function …".
    pub expected: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Question {
    Result,
    FirstArgumentOf(&'static str),
    /// Of any call.
    FourthArgument,
    /// What the function's first argument is compared with.
    Bound,
    /// Where a flag is raised.
    AddressSetToOne,
}

pub(crate) struct Findings<'a> {
    pub binary: &'a Binary<'a>,
    pub facts: Facts,
    pub code: CodeLayout,
    /// The facts that a stack cannot be right without.
    pub walked: BTreeSet<String>,
}

impl<'a> Findings<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self {
            binary,
            facts: Facts::new(),
            code: CodeLayout::new(),
            walked: BTreeSet::new(),
        }
    }

    /// The first answer that `read` accepts. The code that gave it joins the code layout.
    pub fn ask<T>(
        &mut self,
        probe: &Probe,
        read: impl Fn(&Expr) -> Option<T>,
    ) -> Result<T, InspectError> {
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

    pub fn number(&self, fact: &str) -> Option<i64> {
        match self.facts.get(fact)?.value {
            Value::Number(number) => Some(number),
            Value::Word(_) => None,
        }
    }

    /// An offset that the walker or the naming of frames depends on, if this release has it.
    pub fn optional(&mut self, fact: &'static str) -> Option<u32> {
        let offset = self.number(fact)?.try_into().ok()?;
        self.walked.insert(fact.into());
        Some(offset)
    }

    pub fn offset(&mut self, fact: &'static str) -> Result<u32, InspectError> {
        self.optional(fact)
            .ok_or_else(|| InspectError::Implausible {
                fact,
                why: "it is missing or negative".into(),
            })
    }
}

/// An answer and the code layout of what gave it.
pub(crate) fn ask<T>(
    binary: &Binary<'_>,
    probe: &Probe,
    read: impl Fn(&Expr) -> Option<T>,
) -> Result<(T, Vec<String>), InspectError> {
    let Probe { fact, function, .. } = *probe;
    let code = binary.export(function).ok_or(InspectError::NotExported {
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
    Err(InspectError::Undecoded {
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
            (Self::FirstArgumentOf(callee), Event::Call { target, arguments }) => {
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
