//! Holds the offsets that another profiler reports against the truth that a cell has.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_profiler::{Source, Value, inspect};

use super::{
    check::{Check, CheckName},
    findings::Findings,
    proof::Proof,
};
use crate::{
    nearest::{advice, is_slip_for},
    survey::{LIBC_TABLE, PROGRAM_TABLE, Survey},
    text::printable,
    verdict::Confirmation,
};

/// The facts whose names start so are named by the matrix, which may do it for other builds only.
const OPEN_GROUPS: [&str; 2] = ["watch.", "hook."];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrueOffsets {
    values: BTreeMap<String, Value>,
    /// The names that mean something, whether or not this cell has a truth for them.
    names: Vec<String>,
}

impl TrueOffsets {
    fn knows(&self, name: &str) -> bool {
        let mut names = self.names.iter();
        if self.names.iter().any(|known| known == name) {
            return true;
        }
        let is_open = OPEN_GROUPS.iter().any(|group| name.starts_with(group));
        (is_open || inspect::is_fact(name)) && !names.any(|known| is_slip_for(name, known))
    }
}

pub fn true_offsets(survey: Option<&Survey>, ours: Option<&Findings>) -> TrueOffsets {
    let built_in = inspect::fact_names()
        .into_iter()
        .chain([PROGRAM_TABLE, LIBC_TABLE]);
    let mut names: Vec<_> = built_in.map(String::from).collect();
    if let Some(survey) = survey {
        let facts = [&survey.facts, &survey.watched, &survey.hooks.facts];
        names.extend(facts.into_iter().flat_map(|facts| facts.keys().cloned()));
        names.extend(
            survey
                .not_watched
                .iter()
                .map(|name| format!("watch.{name}")),
        );
    }
    TrueOffsets {
        values: true_values(survey, ours),
        names,
    }
}

/// What the build states of itself, and those of our facts that truth has confirmed in this cell.
fn true_values(survey: Option<&Survey>, ours: Option<&Findings>) -> BTreeMap<String, Value> {
    let mut offsets = BTreeMap::new();
    for (name, proven) in ours.iter().flat_map(|findings| &findings.facts) {
        if proven.confirmed != Confirmation::None {
            offsets.insert(name.clone(), proven.fact.value.clone());
        }
    }
    let Some(survey) = survey else { return offsets };
    let stated = survey
        .facts
        .iter()
        .filter(|(_, fact)| fact.source == Source::DebugOffsets);
    for (name, fact) in stated.chain(&survey.watched) {
        offsets.insert(name.clone(), fact.value.clone());
    }
    for truth in &survey.file_truth.true_values {
        offsets.insert(truth.fact.into(), Value::Number(truth.value));
    }
    offsets
}

/// A name that nobody knows is a mistake in the `offsets` command, and says nothing of the profiler.
pub fn judge_offsets(
    claims: &BTreeMap<String, serde_json::Value>,
    truth: &TrueOffsets,
    proof: &mut Proof,
) {
    let mut judged = 0;
    let mut disputes = Vec::new();
    let mut without_truth = String::new();
    let mut has_unknown = false;
    for (name, claim) in claims {
        if !truth.knows(name) {
            let advice = advice(name, truth.names.iter().map(String::as_str));
            let error = format!("it reports the offset `{name:.200}`, which is no fact; {advice}");
            proof.errors.push(printable(&error));
            has_unknown = true;
            continue;
        }
        let Some(true_value) = truth.values.get(name) else {
            without_truth += &format!("; {name} has no truth here");
            continue;
        };
        judged += 1;
        if *claim != serde_json::json!(true_value) {
            disputes.push(format!(
                "{name} is {claim} by the profiler, and {true_value} by truth"
            ));
        }
    }
    if judged == 0 && has_unknown {
        return;
    }
    if judged == 0 {
        disputes.push(format!(
            "none of its offsets could be judged{without_truth}"
        ));
    }
    let agreement =
        format!("truth agrees with {judged} of its offsets, and disputes none{without_truth}");
    proof.record(Check::of_problems(
        CheckName::Offsets,
        &disputes,
        &agreement,
    ));
}

#[cfg(test)]
mod tests {
    use stackproof_profiler::Fact;

    use super::*;
    use crate::judge::ProvenFact;

    /// All of our facts are 8, and only `frame.code` and a watched field are confirmed.
    fn judged(claims: &[(&str, i64)]) -> Proof {
        let mut survey = Survey::default();
        let mut ours = Findings::default();
        for (name, confirmed) in [
            ("frame.code", Confirmation::Stacks),
            ("frame.line", Confirmation::None),
            ("watch.state.depth", Confirmation::Dwarf),
        ] {
            let fact = Fact::number(8, Source::Table, "");
            survey.facts.insert(name.into(), fact.clone());
            ours.facts
                .insert(name.into(), ProvenFact { fact, confirmed });
        }
        let claims = claims
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        let mut proof = Proof::default();
        let truth = true_offsets(Some(&survey), Some(&ours));
        judge_offsets(&claims.collect(), &truth, &mut proof);
        proof
    }

    #[test]
    fn an_offset_passes_only_if_truth_has_it_and_agrees() {
        assert!(judged(&[("frame.code", 8)]).checks[0].ok);
        let wrong = judged(&[("frame.code", 16)]);
        assert_eq!(
            wrong.checks[0].detail,
            "frame.code is 16 by the profiler, and 8 by truth"
        );
        assert!(!wrong.holds() && !judged(&[]).holds());
    }

    #[test]
    fn an_unconfirmed_fact_is_no_truth() {
        assert!(!judged(&[("frame.line", 8)]).holds());
        for name in ["frame.line", "libc.dtv.stride", "watch.of_another_build"] {
            let proof = judged(&[("frame.code", 8), (name, 16)]);
            assert!(proof.holds() && proof.errors.is_empty(), "{name}");
            assert!(proof.checks[0].detail.ends_with("has no truth here"));
        }
    }

    #[test]
    fn an_unknown_name_is_an_error_that_neither_fails_nor_hides_a_dispute() {
        let alone = judged(&[("frame.cod", 8)]);
        assert!(alone.checks.is_empty());
        assert!(alone.errors[0].contains("did you mean `frame.code`?"));
        let disputed = judged(&[("watch.state.dpeth", 8), ("frame.code", 16)]);
        assert!(disputed.errors[0].contains("did you mean `watch.state.depth`?"));
        assert!(!disputed.holds());
    }
}
