//! Holds a profiler's checks against the failures that the matrix expects.

use wildmatch::WildMatch;

use super::check::{Check, CheckName};
use crate::verdict::Verdict;

/// A `known:` entry that applies to one profiler in one cell.
#[derive(Clone, Copy, Debug)]
pub struct Waiver<'a> {
    /// A glob of the names of checks.
    pub check: &'a str,
    pub reason: &'a str,
    pub flaky: bool,
}

impl Waiver<'_> {
    /// If the guest is not the one that was asked for, nothing is known of the cell, so no entry
    /// covers that check. A difference from the golden is for `bless` to accept.
    pub fn covers(&self, check: &Check) -> bool {
        check.is_against_truth()
            && check.name != CheckName::GuestIdentity.to_string()
            && WildMatch::new(self.check).matches(&check.name)
    }
}

/// Marks the failures that are expected, and gives `Pass`, `Known` or `Fail`.
pub fn apply_waivers(checks: &mut Vec<Check>, waivers: &[Waiver<'_>]) -> Verdict {
    let mut stale = Vec::new();
    for waiver in waivers {
        let Waiver {
            check: pattern,
            reason,
            flaky,
        } = *waiver;
        let covered: Vec<_> = checks
            .iter_mut()
            .filter(|check| waiver.covers(check))
            .collect();
        if !flaky && !covered.is_empty() && covered.iter().all(|check| check.ok) {
            let advice = format!(
                "{pattern} passes now; remove it from `known:` ({reason}), or mark it `flaky: true`"
            );
            stale.push(Check::failed(CheckName::Known, advice));
        }
        for failed in covered.into_iter().filter(|check| !check.ok) {
            failed.known = Some(reason.to_owned());
        }
    }
    checks.extend(stale);
    let verdicts = checks.iter().map(|check| match check {
        Check { ok: true, .. } => Verdict::Pass,
        Check { known: Some(_), .. } => Verdict::Known,
        Check { .. } => Verdict::Fail,
    });
    verdicts.max().unwrap_or(Verdict::Pass)
}

/// Whether a golden may be made of a run with these checks. A known failure of one workload's
/// samples is no obstacle if another's stacks are right: the golden leaves out what was wrong.
pub fn allows_a_golden<'a>(checks: impl IntoIterator<Item = &'a Check>) -> bool {
    let is_of = |check: &Check, name: CheckName<'_>| check.name.starts_with(&name.to_string());
    let of_samples = [
        CheckName::Stacks(""),
        CheckName::Native(""),
        CheckName::Names(""),
        CheckName::Lines(""),
        CheckName::Weights(""),
        CheckName::Counts(""),
    ];
    let against_truth = checks.into_iter().filter(|check| check.is_against_truth());
    let (passed, failed): (Vec<_>, Vec<_>) = against_truth.partition(|check| check.ok);
    let is_excused =
        |check: &&Check| check.known.is_some() && of_samples.iter().any(|&name| is_of(check, name));
    let has_right_stacks = passed
        .iter()
        .any(|check| is_of(check, CheckName::Stacks("")));
    failed.is_empty() || has_right_stacks && failed.iter().all(is_excused)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(pattern: &str, chain: bool, threads: bool) -> Verdict {
        let check = |workload, ok| Check {
            ok,
            ..Check::passed(CheckName::Stacks(workload), "")
        };
        let mut checks = vec![check("chain", chain), check("threads", threads)];
        apply_waivers(
            &mut checks,
            &[Waiver {
                check: pattern,
                reason: "why",
                flaky: false,
            }],
        )
    }

    #[test]
    fn no_entry_waives_the_identity_of_the_guest() {
        for check in ["*", "guest.identity"] {
            let mut checks = vec![Check::failed(CheckName::GuestIdentity, "another kernel")];
            let waiver = Waiver {
                check,
                reason: "why",
                flaky: false,
            };
            assert_eq!(apply_waivers(&mut checks, &[waiver]), Verdict::Fail);
        }
    }

    #[test]
    fn only_a_known_failure_of_some_samples_allows_a_golden() {
        let right = Check::passed(CheckName::Stacks("chain"), "");
        let wrong = Check::failed(CheckName::Stacks("gc"), "");
        let known = |check: &Check| Check {
            known: Some("why".into()),
            ..check.clone()
        };
        assert!(allows_a_golden([&right, &known(&wrong)]));
        assert!(!allows_a_golden([&right, &wrong]));
        assert!(!allows_a_golden([&known(&wrong)]));
        let wrong_fact = Check::failed(CheckName::Facts("dwarf"), "");
        assert!(!allows_a_golden([&right, &known(&wrong_fact)]));
    }

    #[test]
    fn a_flaky_check_may_pass_or_fail_and_hides_no_other() {
        let verdict = |chain, threads| {
            let check = |workload, ok| Check {
                ok,
                ..Check::passed(CheckName::Stacks(workload), "")
            };
            let waiver = Waiver {
                check: "stacks.chain",
                reason: "why",
                flaky: true,
            };
            let mut checks = vec![check("chain", chain), check("threads", threads)];
            apply_waivers(&mut checks, &[waiver])
        };
        assert_eq!(verdict(true, true), Verdict::Pass);
        assert_eq!(verdict(false, true), Verdict::Known);
        assert_eq!(verdict(true, false), Verdict::Fail);
    }

    #[test]
    fn only_the_named_failure_is_known_and_only_while_it_fails() {
        assert_eq!(verdict("stacks.chain", false, true), Verdict::Known);
        assert_eq!(verdict("stacks.*", false, true), Verdict::Known);
        assert_eq!(verdict("stacks.chain", false, false), Verdict::Fail);
        assert_eq!(verdict("stacks.chain", true, true), Verdict::Fail);
        assert_eq!(verdict("stacks.gc", true, true), Verdict::Pass);
    }
}
