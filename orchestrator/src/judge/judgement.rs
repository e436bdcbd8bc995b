//! Gives our own profiler's verdict in a cell: first by truth, and then by the goldens.

use stackproof_profiler::Source;

use super::{
    check::{Check, CheckName},
    findings::{Findings, ProvenFact},
    golden::{Change, Reach, compare},
    known::{Waiver, apply_waivers},
};
use crate::{
    golden::Golden,
    verdict::{Confirmation, Verdict},
};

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
    // Where the extraction is known to fail, there is nothing that a golden could hold.
    let has_nothing_right = judgement.verdict == Verdict::Known && findings.facts.is_empty();
    // What is wrong would differ from the golden too, and bury the cause.
    if judgement.verdict != Verdict::Fail && !has_nothing_right {
        judgement.compare(findings, goldens);
    }
    judgement
}

impl Judgement {
    fn compare(&mut self, findings: &Findings, goldens: &Goldens) {
        let reach = findings.reach;
        let mut lacks_golden = goldens.build.is_none();
        if let Some(golden) = &goldens.build {
            let mut expected = self.without_waived(golden.clone(), &findings.build);
            add_what_only_headers_give(&mut expected, findings);
            self.changes = compare(&expected, &findings.build, reach);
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
        if lacks_golden {
            self.verdict = Verdict::New;
        }
        for change in &mut self.changes {
            self.verdict = self.verdict.max(change.part.verdict());
            if let Some(proven) = findings.facts.get(&change.name) {
                change.detail += &format!("   ({}, {})", proven.fact.source, proven.confirmed);
            }
        }
    }

    /// Takes from a golden the confirmations, stacks and ways whose own check has failed as
    /// expected. They were not proven, and would show as gone.
    fn without_waived(&self, mut golden: Golden, proven: &Golden) -> Golden {
        let find = |name: CheckName<'_>| {
            let name = name.to_string();
            self.checks.iter().find(|check| check.name == name)
        };
        for (truth, confirmation) in [
            ("dwarf", Confirmation::Dwarf),
            ("debug-offsets", Confirmation::DebugOffsets),
            ("symbol", Confirmation::Symbol),
            ("headers", Confirmation::Headers),
        ] {
            if find(CheckName::Facts(truth)).is_some_and(|check| !check.ok) {
                golden.confirmed.retain(|_, by| *by != confirmation);
            }
        }
        let mut lacks_a_run = false;
        golden.stacks.retain(|workload, _| {
            if find(CheckName::Native(workload)).is_some_and(|check| !check.ok) {
                return false;
            }
            match find(CheckName::Stacks(workload)) {
                Some(check) if !check.ok => {
                    lacks_a_run |= check.samples.is_none();
                    proven.stacks.contains_key(workload)
                }
                _ => true,
            }
        });
        golden.ways.retain(|way| match find(CheckName::Way(way)) {
            Some(check) => check.ok,
            // The workload that was never sampled may be the one that tries this way.
            None => !lacks_a_run,
        });
        golden
    }
}

/// A golden that was proven without headers cannot have the watched fields that only they give.
fn add_what_only_headers_give(golden: &mut Golden, findings: &Findings) {
    if golden
        .confirmed
        .values()
        .any(|by| *by == Confirmation::Headers)
    {
        return;
    }
    for (name, ProvenFact { fact, .. }) in &findings.facts {
        if fact.source == Source::Headers {
            golden
                .facts
                .entry(name.clone())
                .or_insert(fact.value.clone());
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
    use crate::judge::check::SampleCounts;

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
    fn a_known_failure_hides_no_other_stack_no_way_and_no_missing_golden() {
        let read = |keys: &str| {
            let text = format!("{{ version: 1, release: x, facts: {{ a: 8 }}, {keys} }}");
            serde_yaml::from_str::<Golden>(&text).unwrap()
        };
        let fact = r#"{ "value": 8, "source": "code", "from": "f", "confirmed": "none" }"#;
        let findings = Findings {
            checks: vec![
                Check::passed(CheckName::Way("dtv"), ""),
                Check::passed(CheckName::Stacks("chain"), ""),
                Check::failed(CheckName::Stacks("gc"), "").with_samples(SampleCounts::default()),
            ],
            facts: [("a".into(), serde_json::from_str(fact).unwrap())].into(),
            build: read("ways: [dtv], stacks: { chain: { main: [park] } }"),
            reach: Reach::Everything,
            ..Findings::default()
        };
        let verdict = |build| {
            let waiver = Waiver {
                check: "stacks.gc",
                reason: "why",
                flaky: false,
            };
            judge(
                &findings,
                &Goldens {
                    build,
                    kernel: None,
                },
                &[waiver],
            )
            .verdict
        };
        let golden = |ways: &str, frame: &str| {
            let stacks = format!("{{ chain: {{ main: [{frame}] }}, gc: {{ main: [collect] }} }}");
            Some(read(&format!("ways: [{ways}], stacks: {stacks}")))
        };
        assert_eq!(verdict(golden("dtv", "park")), Verdict::Known);
        assert_eq!(verdict(golden("dtv", "other")), Verdict::Drift);
        assert_eq!(verdict(golden("dtv, static-tls", "park")), Verdict::Drift);
        assert_eq!(verdict(None), Verdict::New);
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
