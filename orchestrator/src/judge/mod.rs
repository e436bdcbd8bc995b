//! Evidence and goldens in, verdict out. Nothing here reads a file or a clock.

mod churn;
mod dialect;
pub mod external;
pub mod facts;
mod findings;
mod frames;
mod golden;
pub mod guest;
mod identity;
pub mod known;
mod parked;
mod proof;
mod view;

pub use findings::{Findings, GuestRun, ProvenFact};
pub use golden::{Change, Reach, compare, differing, shown, values};
pub use view::View;

use crate::{
    golden::Golden,
    matrix::Known,
    verdict::{Check, Verdict},
};

/// How the name starts of a check against a golden. Every other check is against truth.
pub const GOLDEN_CHECKS: &str = "golden.";

#[derive(Debug, Default)]
pub struct Goldens {
    pub build: Option<Golden>,
    pub kernel: Option<Golden>,
}

#[derive(Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    pub checks: Vec<Check>,
    pub changes: Vec<Change>,
    pub golden_release: Option<String>,
}

pub fn judge(findings: &Findings, goldens: &Goldens, known: &[&Known]) -> Judgement {
    let golden_release = goldens.build.as_ref().map(|golden| golden.release.clone());
    let mut checks = findings.checks.clone();
    if checks.is_empty() {
        checks.push(Check::new("evidence", false, "nothing was checked"));
    }
    let mut verdict = known::judge(&mut checks, known);
    if verdict == Verdict::Fail || verdict == Verdict::Known && findings.facts.is_empty() {
        // What is wrong would differ from the golden too, and bury the cause.
        return Judgement {
            verdict,
            checks,
            changes: Vec::new(),
            golden_release,
        };
    }

    // Stacks that are known to be wrong have no golden, and the facts are still guarded.
    let is_known = verdict == Verdict::Known;
    let (reach, without_golden) = if is_known {
        (Reach::Static, verdict)
    } else {
        (findings.reach, Verdict::New)
    };
    let mut changes = Vec::new();
    match &goldens.build {
        None => verdict = without_golden,
        Some(golden) => {
            changes = compare(golden, &findings.build, reach);
            for part in reach.parts() {
                checks.push(check(
                    part.name(),
                    changes.iter().filter(|change| change.part == *part),
                ));
            }
        }
    }
    match (&findings.kernel, &goldens.kernel) {
        (None, _) => {}
        (Some(_), None) => verdict = without_golden,
        (Some(kernel), Some(golden)) => {
            let moved = compare(golden, kernel, Reach::Static);
            checks.push(check("kernel", moved.iter()));
            changes.extend(moved);
        }
    }
    for change in &mut changes {
        verdict = verdict.max(change.part.verdict());
        if let Some(fact) = findings.facts.get(&change.name) {
            change.detail += &format!("   ({}, {})", fact.fact.source, fact.confirmed);
        }
    }
    Judgement {
        verdict,
        checks,
        changes,
        golden_release,
    }
}

fn check<'a>(part: &str, changes: impl Iterator<Item = &'a Change>) -> Check {
    let lines: Vec<_> = changes
        .map(|change| format!("{}: {}", change.name, change.detail))
        .collect();
    let detail = if lines.is_empty() {
        "the same as in the golden".to_owned()
    } else {
        lines.join("\n")
    };
    Check::new(format!("{GOLDEN_CHECKS}{part}"), lines.is_empty(), detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn golden(offset: i64, instruction: &str) -> Golden {
        let text = format!(
            "{{ version: 1, release: x, facts: {{ a: {offset} }}, code: {{ f: [{instruction}] }} }}"
        );
        serde_yaml::from_str(&text).unwrap()
    }

    fn verdict(checks: &[bool], build: Option<Golden>, kernel: Option<Golden>) -> Verdict {
        let findings = Findings {
            checks: checks
                .iter()
                .map(|&ok| Check::new("truth", ok, ""))
                .collect(),
            facts: [].into(),
            build: golden(8, "ret"),
            kernel: Some(golden(8, "ret")),
            reach: Reach::Everything,
            ..Findings::unextracted(String::new())
        };
        judge(&findings, &Goldens { build, kernel }, &[]).verdict
    }

    #[test]
    fn a_matching_golden_cannot_save_a_cell_that_truth_rejects_or_never_saw() {
        let same = || Some(golden(8, "ret"));
        assert_eq!(verdict(&[true], same(), same()), Verdict::Pass);
        assert_eq!(verdict(&[true, false], same(), same()), Verdict::Fail);
        assert_eq!(verdict(&[], same(), same()), Verdict::Fail);
    }

    #[test]
    fn a_missing_golden_is_new_but_hides_no_change_in_the_other() {
        assert_eq!(verdict(&[true], Some(golden(8, "ret")), None), Verdict::New);
        assert_eq!(
            verdict(&[true], Some(golden(8, "nop")), None),
            Verdict::Rebuilt
        );
        assert_eq!(
            verdict(&[true], Some(golden(16, "nop")), None),
            Verdict::Drift
        );
        assert_eq!(
            verdict(&[true], None, Some(golden(16, "ret"))),
            Verdict::Drift
        );
    }
}
