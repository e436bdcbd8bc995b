//! Finds whether each function under `hooks:` can be patched, which becomes a fact of the build.

use std::collections::{BTreeMap, BTreeSet};

use stackproof_profiler::{
    Fact, Facts, Source, Value,
    hooks::{self, Patch},
    native::Module,
};

#[derive(Clone, Debug, Default)]
pub struct HookSurvey {
    pub facts: Facts,
    pub patches: Vec<Patch>,
    /// The facts of the names that the file has no function of.
    pub absent: Vec<String>,
}

pub fn fact_name(function: &str) -> String {
    format!("hook.{function}")
}

pub(super) fn survey(functions: &[String], module: &[u8]) -> HookSurvey {
    let mut survey = HookSurvey::default();
    if functions.is_empty() {
        return survey;
    }
    let functions: BTreeSet<_> = functions.iter().map(String::as_str).collect();
    let mut analysed = match Module::parse(module.into()) {
        Some(module) => hooks::analyse(&module, |name| functions.contains(name)),
        None => BTreeMap::new(),
    };
    for function in functions {
        let (status, from) = match analysed.remove(function) {
            Some(Ok(patch)) => {
                let from = if patch.relocates {
                    "its prologue, relocated"
                } else {
                    "its prologue"
                };
                // Two names of one function share a hook.
                if survey.patches.iter().all(|other| other.site != patch.site) {
                    survey.patches.push(patch);
                }
                ("hookable", from)
            }
            Some(Err(obstacle)) => (obstacle.name(), "its prologue"),
            None => {
                survey.absent.push(fact_name(function));
                ("absent", "the symbols")
            }
        };
        let fact = Fact {
            value: Value::Word(status.into()),
            source: Source::Code,
            from: from.into(),
        };
        survey.facts.insert(fact_name(function), fact);
    }
    survey
}
