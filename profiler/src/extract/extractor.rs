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
    /// The address at which the function stores this `int`.
    AddressSetTo(u32),
    /// The address at which the function stores its first argument.
    AddressOfStoredArgument,
    /// The address of any load.
    LoadedAddress,
    /// Where any call or jump goes.
    Target,
}

/// A binary, and all that has been found in it so far.
pub(crate) struct Extractor<'a> {
    pub binary: &'a Binary<'a>,
    pub facts: Facts,
    pub code: CodeLayout,
    /// The instruction that gave the latest answer.
    pub answered_at: u64,
    /// An instruction of the eval loop, where a reader finds that on its own way.
    pub in_eval_loop: Option<u64>,
}

/// What [`ask`] finds.
pub(crate) struct Answer<T> {
    pub value: T,
    /// The address of the instruction that gave it.
    pub instruction: u64,
    /// The code layout of the function.
    pub lines: Vec<String>,
}

impl<'a> Extractor<'a> {
    pub fn new(binary: &'a Binary<'a>) -> Self {
        Self {
            binary,
            facts: Facts::new(),
            code: CodeLayout::new(),
            answered_at: 0,
            in_eval_loop: None,
        }
    }

    /// Gives the first answer that `read` accepts, and adds the code behind it to the code layout.
    pub fn ask<T>(
        &mut self,
        probe: &Probe,
        read: impl Fn(&Expr) -> Option<T>,
    ) -> Result<T, ExtractError> {
        let answer = ask(self.binary, probe, read)?;
        self.answered_at = answer.instruction;
        let known = self.code.entry(probe.function.into()).or_default();
        if answer.lines.len() > known.len() {
            *known = answer.lines;
        }
        Ok(answer.value)
    }

    /// Asks for the probe's own fact, and records it.
    pub fn decode(
        &mut self,
        probe: &Probe,
        read: impl Fn(&Expr) -> Option<i64>,
    ) -> Result<i64, ExtractError> {
        let value = self.ask(probe, read)?;
        self.decoded(probe, value);
        Ok(value)
    }

    /// The address of an exported variable, from which `fact` is taken.
    pub fn variable(&self, symbol: &'static str, fact: &'static str) -> Result<u64, ExtractError> {
        let variable = self.binary.export(symbol);
        Ok(variable
            .ok_or(ExtractError::NotExported { fact, symbol })?
            .start)
    }

    /// The version that follows `prefix` in one of the file's texts.
    pub fn version_after(&self, prefix: &str) -> Result<String, ExtractError> {
        let starts_a_version = |text: &&str| text.starts_with(|first: char| first.is_ascii_digit());
        let text = self.binary.texts_after(prefix).find(starts_a_version);
        let text = text.ok_or_else(|| ExtractError::Implausible {
            fact: "version",
            why: format!("it has no text that starts with `{prefix}`"),
        })?;
        let is_of_version =
            |letter: &char| letter.is_ascii_alphanumeric() || ".-".contains(*letter);
        Ok(text.chars().take_while(is_of_version).take(30).collect())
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

/// Gives the first answer that `read` accepts.
pub(crate) fn ask<T>(
    binary: &Binary<'_>,
    probe: &Probe,
    read: impl Fn(&Expr) -> Option<T>,
) -> Result<Answer<T>, ExtractError> {
    let Probe { fact, function, .. } = *probe;
    let code = binary.export(function).ok_or(ExtractError::NotExported {
        fact,
        symbol: function,
    })?;
    let listed = code.start..code.end.min(code.start.saturating_add(MAX_LISTED_BYTES));
    for path in Paths::new(binary, code.start) {
        for (event, steps) in &path.events {
            if let Some(value) = probe.question.put(binary, event).and_then(&read) {
                let trace = &path.trace[..*steps];
                return Ok(Answer {
                    value,
                    instruction: trace.last().copied().unwrap_or(code.start),
                    lines: listing::layout(binary, listed, trace),
                });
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
            (Self::AddressSetTo(number), Event::Store { address, value }) => {
                (value.as_constant()? as u32 == number).then_some(address)
            }
            (Self::AddressOfStoredArgument, Event::Store { address, value }) => {
                (*value == Expr::first_argument()).then_some(address)
            }
            (Self::LoadedAddress, Event::Load(address)) => Some(address),
            (Self::Target, Event::Call { target, .. }) => Some(target),
            _ => None,
        }
    }
}
