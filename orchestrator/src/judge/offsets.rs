//! Holds the offsets that another profiler reports against the truth that a cell has.

use std::collections::BTreeMap;

use stackproof_profiler::{Source, Value};

use super::{
    check::{Check, CheckName},
    findings::Findings,
};
use crate::{survey::Survey, verdict::Confirmation};

/// What the build states of itself, and those of our facts that truth has confirmed in this cell.
pub fn true_offsets(survey: Option<&Survey>, ours: Option<&Findings>) -> BTreeMap<String, Value> {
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

pub fn judge_offsets(
    claims: &BTreeMap<String, serde_json::Value>,
    truth: &BTreeMap<String, Value>,
) -> Check {
    let mut judged = 0;
    let mut disputes = Vec::new();
    let mut without_truth = String::new();
    for (name, claim) in claims {
        let Some(true_value) = truth.get(name) else {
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
    if judged == 0 {
        disputes.push(format!(
            "none of its offsets could be judged{without_truth}"
        ));
    }
    let agreement =
        format!("truth agrees with {judged} of its offsets, and disputes none{without_truth}");
    Check::of_problems(CheckName::Offsets, &disputes, &agreement)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(claims: &[(&str, i64)]) -> Check {
        let claims = claims
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        judge_offsets(
            &claims.collect(),
            &[("frame.code".into(), Value::Number(8))].into(),
        )
    }

    #[test]
    fn an_offset_passes_only_if_truth_has_it_and_agrees() {
        assert!(judged(&[("frame.code", 8)]).ok);
        let wrong = judged(&[("frame.code", 16)]);
        assert_eq!(
            wrong.detail,
            "frame.code is 16 by the profiler, and 8 by truth"
        );
        assert!(!wrong.ok && !judged(&[]).ok && !judged(&[("frame.line", 8)]).ok);
    }
}
