//! Gives our own profiler's verdict in a cell: first by truth, and then by the goldens.

use super::{
    check::{Check, CheckName},
    findings::Findings,
    golden::{Change, Reach, compare},
    known::{Waiver, apply_waivers},
};
use crate::{golden::Golden, verdict::Verdict};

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

pub fn judge(findings: &Findings, goldens: &Goldens, waivers: &[Waiver<'_>]) -> Judgement {
    let mut checks = findings.checks.clone();
    if checks.is_empty() {
        checks.push(Check::failed(CheckName::Evidence, "nothing was checked"));
    }
    let mut judgement = Judgement {
        verdict: apply_waivers(&mut checks, waivers),
        checks,
        changes: Vec::new(),
        golden_release: goldens.build.as_ref().map(|golden| golden.release.clone()),
    };
    let has_nothing_right = judgement.verdict == Verdict::Known && findings.facts.is_empty();
    // What is wrong would differ from the golden too, and bury the cause.
    if judgement.verdict != Verdict::Fail && !has_nothing_right {
        judgement.compare(findings, goldens);
    }
    judgement
}

impl Judgement {
    fn compare(&mut self, findings: &Findings, goldens: &Goldens) {
        // Stacks that are known to be wrong have no golden, and the facts are still guarded.
        let is_known = self.verdict == Verdict::Known;
        let reach = if is_known {
            Reach::Static
        } else {
            findings.reach
        };
        let mut lacks_golden = goldens.build.is_none();
        if let Some(golden) = &goldens.build {
            self.changes = compare(golden, &findings.build, reach);
            for &part in reach.parts() {
                let changes = self.changes.iter().filter(|change| change.part == part);
                self.checks.push(golden_check(part.name(), changes));
            }
        }
        match (&findings.kernel, &goldens.kernel) {
            (None, _) => {}
            (Some(_), None) => lacks_golden = true,
            (Some(kernel), Some(golden)) => {
                let moved = compare(golden, kernel, Reach::Static);
                self.checks.push(golden_check("kernel", moved.iter()));
                self.changes.extend(moved);
            }
        }
        if lacks_golden && !is_known {
            self.verdict = Verdict::New;
        }
        for change in &mut self.changes {
            self.verdict = self.verdict.max(change.part.verdict());
            if let Some(proven) = findings.facts.get(&change.name) {
                change.detail += &format!("   ({}, {})", proven.fact.source, proven.confirmed);
            }
        }
    }
}

fn golden_check<'a>(part: &str, changes: impl Iterator<Item = &'a Change>) -> Check {
    let lines: Vec<_> = changes
        .map(|change| format!("{}: {}", change.name, change.detail))
        .collect();
    Check::of_problems(CheckName::Golden(part), &lines, "the same as in the golden")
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
        let check = |&ok| Check {
            ok,
            ..Check::passed(CheckName::Extraction, "")
        };
        let findings = Findings {
            checks: checks.iter().map(check).collect(),
            build: golden(8, "ret"),
            kernel: Some(golden(8, "ret")),
            reach: Reach::Everything,
            ..Findings::default()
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
