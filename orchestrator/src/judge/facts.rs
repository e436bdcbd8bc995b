//! Checks facts against the truth that the host has: DWARF, symbols, `_Py_DebugOffsets` and a stripped copy.

use std::collections::{BTreeMap, BTreeSet};

use stackproof_profiler::{
    Facts, Source, Value,
    inspect::{Program, TrueValue},
};

use crate::{
    survey::Survey,
    verdict::{Check, Confirmation},
};

const WITNESSES: [(Source, Confirmation); 3] = [
    (Source::Dwarf, Confirmation::Dwarf),
    (Source::DebugOffsets, Confirmation::DebugOffsets),
    (Source::Symbol, Confirmation::Symbol),
];

pub fn judge(survey: &Survey) -> (Vec<Check>, BTreeMap<String, Confirmation>) {
    let (mut checks, confirmed) = hear(&survey.facts, &survey.file_truth.true_values);
    if let Some(differences) = &survey.file_truth.eval_loop {
        checks.push(check(
            "facts.eval-loop",
            differences,
            "its ranges are those that the symbols name",
        ));
    }
    if let Some(stripped) = &survey.stripped {
        let differences = match stripped {
            Ok(stripped) => differences(survey, stripped),
            Err(error) => vec![format!("a stripped copy {error}")],
        };
        checks.push(check(
            "facts.stripped",
            &differences,
            "a stripped copy gives the same facts and plan",
        ));
    }
    (checks, confirmed)
}

fn hear(facts: &Facts, true_values: &[TrueValue]) -> (Vec<Check>, BTreeMap<String, Confirmation>) {
    let (mut checks, mut confirmed) = (Vec::new(), BTreeMap::new());
    for (source, confirmation) in WITNESSES {
        let heard = true_values
            .iter()
            .filter(|true_value| true_value.source == source);
        let heard = heard.filter_map(|true_value| Some((true_value, facts.get(true_value.fact)?)));
        let (agreed, disputed): (Vec<_>, Vec<_>) =
            heard.partition(|(true_value, fact)| fact.value == Value::Number(true_value.value));
        for (true_value, _) in &agreed {
            confirmed
                .entry(true_value.fact.to_owned())
                .or_insert(confirmation);
        }
        let disputes = disputed.iter().map(
            |(
                TrueValue {
                    fact: name,
                    from,
                    value,
                    ..
                },
                fact,
            )| {
                format!(
                    "{name} is {} by {}, and {value} by {source} ({from})",
                    fact.value, fact.source
                )
            },
        );
        if !agreed.is_empty() || !disputed.is_empty() {
            let agreement = format!(
                "agrees with {} of the facts, and disputes none",
                agreed.len()
            );
            checks.push(check(
                &format!("facts.{source}"),
                &disputes.collect::<Vec<_>>(),
                &agreement,
            ));
        }
    }
    (checks, confirmed)
}

fn differences(survey: &Survey, stripped: &Program) -> Vec<String> {
    let (whole, bare) = (&survey.facts, &stripped.inspection.facts);
    let names: BTreeSet<_> = whole.keys().chain(bare.keys()).collect();
    let value = |facts: &Facts, name| {
        facts
            .get(name)
            .map_or("missing".into(), |fact| fact.value.to_string())
    };
    let moved = names
        .into_iter()
        .filter(|&name| value(whole, name) != value(bare, name));
    let moved = moved.map(|name| {
        format!(
            "{name} is {}, and {} when stripped",
            value(whole, name),
            value(bare, name)
        )
    });
    let plan = (survey.blueprint.as_ref() != Some(&stripped.blueprint))
        .then(|| "the plan differs when stripped".into());
    moved.chain(plan).collect()
}

fn check(name: &str, problems: &[String], otherwise: &str) -> Check {
    Check::new(
        name,
        problems.is_empty(),
        if problems.is_empty() {
            otherwise.into()
        } else {
            problems.join("\n")
        },
    )
}

#[cfg(test)]
mod tests {
    use stackproof_profiler::Fact;

    use super::*;

    fn heard(
        true_values: &[(&'static str, Source, i64)],
    ) -> (Vec<Check>, BTreeMap<String, Confirmation>) {
        let facts = [
            ("a".into(), Fact::number(8, Source::Table, "")),
            ("b".into(), Fact::number(16, Source::Code, "")),
        ];
        let true_values = true_values.iter().map(|&(fact, source, value)| TrueValue {
            fact,
            source,
            from: "T.f",
            value,
        });
        hear(&facts.into(), &true_values.collect::<Vec<_>>())
    }

    #[test]
    fn a_dispute_fails_with_both_values_and_confirms_nothing() {
        let (checks, confirmed) = heard(&[("a", Source::Dwarf, 24), ("b", Source::Dwarf, 16)]);
        assert_eq!(
            checks,
            [Check::new(
                "facts.dwarf",
                false,
                "a is 8 by table, and 24 by dwarf (T.f)"
            )]
        );
        assert_eq!(confirmed, [("b".into(), Confirmation::Dwarf)].into());
    }

    #[test]
    fn the_strongest_witness_is_the_one_recorded() {
        let (_, confirmed) = heard(&[("b", Source::DebugOffsets, 16), ("b", Source::Dwarf, 16)]);
        assert_eq!(confirmed, [("b".into(), Confirmation::Dwarf)].into());
    }

    #[test]
    fn no_witness_makes_no_green_check() {
        assert_eq!(heard(&[]), (Vec::new(), BTreeMap::new()));
    }
}
