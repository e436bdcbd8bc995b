//! The blueprints that a build would have if one of its facts were wrong.

use crate::{
    Blueprint, Facts, Value,
    extract::{TLS_MODELS, Values},
};

/// A field that moves does so by a word.
const WRONG_BY: [i64; 2] = [8, -8];
/// A flag can also move by a bit.
const BIT_WRONG_BY: [i64; 4] = [8, -8, 1, -1];

/// One wrong value of one fact, and what is planned from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    pub fact: String,
    pub value: Value,
    /// There is no blueprint if planning refuses the value, as it does a negative offset.
    pub blueprint: Option<Blueprint>,
}

pub(super) fn mutants(
    facts: &Facts,
    plan: impl Fn(Values<'_>) -> Option<Blueprint>,
) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for (name, fact) in facts {
        for value in wrong_values(name, &fact.value) {
            mutants.push(Mutant {
                fact: name.clone(),
                blueprint: plan(Values::of(facts).replacing(name, &value)),
                value,
            });
        }
    }
    mutants
}

fn wrong_values(fact: &str, right: &Value) -> Vec<Value> {
    match right {
        Value::Number(number) => {
            let steps: &[i64] = if fact.ends_with("_bit") {
                &BIT_WRONG_BY
            } else {
                &WRONG_BY
            };
            let wrong = steps.iter().map(|&step| number.wrapping_add(step));
            wrong.map(Value::Number).collect()
        }
        // The only words that planning reads are TLS models.
        Value::Word(word) => {
            let others = TLS_MODELS.into_iter().filter(|model| model != word);
            others.map(|model| Value::Word(model.into())).collect()
        }
    }
}
