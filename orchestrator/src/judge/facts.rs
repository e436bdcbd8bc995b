//! Checks facts against the truth that the host has: DWARF, symbols, `_Py_DebugOffsets` and a stripped copy.

use std::collections::{BTreeMap, BTreeSet};

use stackproof_profiler::{
    Facts, Source, Value,
    inspect::{Program, Witness},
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
    let (mut checks, confirmed) = hear(&survey.facts, &survey.testimony.witnesses);
    if let Some(differences) = &survey.testimony.eval_loop {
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

fn hear(facts: &Facts, witnesses: &[Witness]) -> (Vec<Check>, BTreeMap<String, Confirmation>) {
    let (mut checks, mut confirmed) = (Vec::new(), BTreeMap::new());
    for (source, confirmation) in WITNESSES {
        let heard = witnesses.iter().filter(|witness| witness.source == source);
        let heard = heard.filter_map(|witness| Some((witness, facts.get(witness.fact)?)));
        let (agreed, disputed): (Vec<_>, Vec<_>) =
            heard.partition(|(witness, fact)| fact.value == Value::Number(witness.value));
        for (witness, _) in &agreed {
            confirmed
                .entry(witness.fact.to_owned())
                .or_insert(confirmation);
        }
        let disputes = disputed.iter().map(
            |(
                Witness {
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
        witnesses: &[(&'static str, Source, i64)],
    ) -> (Vec<Check>, BTreeMap<String, Confirmation>) {
        let facts = [
            ("a".into(), Fact::number(8, Source::Table, "")),
            ("b".into(), Fact::number(16, Source::Code, "")),
        ];
        let witnesses = witnesses.iter().map(|&(fact, source, value)| Witness {
            fact,
            source,
            from: "T.f",
            value,
        });
        hear(&facts.into(), &witnesses.collect::<Vec<_>>())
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
