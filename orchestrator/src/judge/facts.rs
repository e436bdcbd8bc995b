//! Checks facts against the truth that the files hold: DWARF, symbols, headers, the offsets
//! that an interpreter states of itself, and a stripped copy.

use std::collections::BTreeSet;

use stackproof_profiler::{
    Facts, Source, Value,
    inspect::{Program, TrueValue},
};

use super::{
    check::{Check, CheckName},
    proof::Proof,
};
use crate::{survey::Survey, verdict::Confirmation};

/// The sources of true values, strongest first.
const TRUTHS: [(Source, Confirmation); 4] = [
    (Source::Dwarf, Confirmation::Dwarf),
    (Source::DebugOffsets, Confirmation::DebugOffsets),
    (Source::Symbol, Confirmation::Symbol),
    (Source::Headers, Confirmation::Headers),
];

pub(super) fn judge(survey: &Survey) -> Proof {
    let mut proof = compare_with_truth(&survey.facts, &survey.file_truth.true_values);
    if let Some(differences) = &survey.file_truth.eval_loop {
        let agreement = "its ranges are those that the symbols name";
        proof.record(Check::of_problems(
            CheckName::Facts("eval-loop"),
            differences,
            agreement,
        ));
    }
    if let Some(stripped) = &survey.stripped {
        let differences = match stripped {
            Ok(stripped) => differences_when_stripped(survey, stripped),
            Err(error) => vec![format!("a stripped copy {error}")],
        };
        let agreement = "a stripped copy gives the same facts and plan";
        proof.record(Check::of_problems(
            CheckName::Facts("stripped"),
            &differences,
            agreement,
        ));
    }
    proof
}

fn compare_with_truth(facts: &Facts, true_values: &[TrueValue]) -> Proof {
    let mut proof = Proof::default();
    for (source, confirmation) in TRUTHS {
        let mut agreed = Vec::new();
        let mut disputes = Vec::new();
        for truth in true_values.iter().filter(|truth| truth.source == source) {
            let Some(fact) = facts.get(truth.fact) else {
                continue;
            };
            if fact.value == Value::Number(truth.value) {
                agreed.push(truth.fact);
            } else {
                disputes.push(truth.dispute_with(fact));
            }
        }
        if !agreed.is_empty() || !disputes.is_empty() {
            let agreement = format!(
                "agrees with {} of the facts, and disputes none",
                agreed.len()
            );
            let name = source.to_string();
            proof.record(Check::of_problems(
                CheckName::Facts(&name),
                &disputes,
                &agreement,
            ));
        }
        proof.confirm(agreed, confirmation);
    }
    proof
}

fn differences_when_stripped(survey: &Survey, stripped: &Program) -> Vec<String> {
    let stripped_facts = &stripped.inspection.facts;
    let value = |facts: &Facts, name| {
        facts
            .get(name)
            .map_or("missing".into(), |fact| fact.value.to_string())
    };
    let names: BTreeSet<_> = survey.facts.keys().chain(stripped_facts.keys()).collect();
    let mut differences = Vec::new();
    for name in names {
        let with_symbols = value(&survey.facts, name);
        let without = value(stripped_facts, name);
        if with_symbols != without {
            differences.push(format!(
                "{name} is {with_symbols}, and {without} when stripped"
            ));
        }
    }
    if survey.blueprint.as_ref() != Some(&stripped.blueprint) {
        differences.push("the plan differs when stripped".into());
    }
    differences
}

#[cfg(test)]
mod tests {
    use stackproof_profiler::Fact;

    use super::*;

    fn compared(true_values: &[(&'static str, Source, i64)]) -> Proof {
        let facts = [
            ("a".into(), Fact::number(8, Source::Table, "")),
            ("b".into(), Fact::number(16, Source::Code, "")),
        ];
        let true_value = |&(fact, source, value)| TrueValue {
            fact,
            source,
            from: "T.f",
            value,
        };
        compare_with_truth(
            &facts.into(),
            &true_values.iter().map(true_value).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn a_dispute_fails_with_both_values_and_confirms_nothing() {
        let proof = compared(&[("a", Source::Dwarf, 24), ("b", Source::Dwarf, 16)]);
        let dispute = "a is 8 by table, and 24 by dwarf (T.f)";
        assert_eq!(
            proof.checks,
            [Check::failed(CheckName::Facts("dwarf"), dispute)]
        );
        assert_eq!(proof.confirmed, [("b".into(), Confirmation::Dwarf)].into());
    }

    #[test]
    fn the_strongest_truth_is_the_one_recorded() {
        let proof = compared(&[("b", Source::DebugOffsets, 16), ("b", Source::Dwarf, 16)]);
        assert_eq!(proof.confirmed, [("b".into(), Confirmation::Dwarf)].into());
    }

    #[test]
    fn no_truth_makes_no_green_check() {
        let proof = compared(&[]);
        assert!(proof.checks.is_empty() && proof.confirmed.is_empty());
    }
}
