//! The facts as planning sees them: only their values, of which one may be wrong on purpose.

use super::error::ExtractError;
use crate::{Facts, Value};

#[derive(Clone, Copy)]
pub(crate) struct Values<'a> {
    facts: &'a Facts,
    /// A fact, and the value that it is given in place of its own.
    replaced: Option<(&'a str, &'a Value)>,
}

impl<'a> Values<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        Self {
            facts,
            replaced: None,
        }
    }

    pub fn replacing(self, fact: &'a str, value: &'a Value) -> Self {
        Self {
            replaced: Some((fact, value)),
            ..self
        }
    }

    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.facts.keys().map(String::as_str)
    }

    pub fn get(self, fact: &str) -> Option<&'a Value> {
        match self.replaced {
            Some((replaced, value)) if replaced == fact => Some(value),
            _ => Some(&self.facts.get(fact)?.value),
        }
    }

    pub fn number(self, fact: &str) -> Option<i64> {
        match *self.get(fact)? {
            Value::Number(number) => Some(number),
            Value::Word(_) => None,
        }
    }

    /// A number that planning cannot do without.
    pub fn required(self, fact: &'static str) -> Result<i64, ExtractError> {
        self.number(fact).ok_or_else(|| unusable(fact))
    }

    /// The offset of a field, if this release has it.
    pub fn optional(self, fact: &str) -> Option<u32> {
        self.number(fact)?.try_into().ok()
    }

    /// The offset of a field that every release has.
    pub fn offset(self, fact: &'static str) -> Result<u32, ExtractError> {
        self.optional(fact).ok_or_else(|| unusable(fact))
    }
}

pub(super) fn unusable(fact: &'static str) -> ExtractError {
    ExtractError::Implausible {
        fact,
        why: "it is missing or negative".into(),
    }
}
