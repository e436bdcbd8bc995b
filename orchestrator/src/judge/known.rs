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
}

/// Marks the failures that are expected, and gives `Pass`, `Known` or `Fail`.
pub fn apply_waivers(checks: &mut Vec<Check>, waivers: &[Waiver<'_>]) -> Verdict {
    let mut stale = Vec::new();
    for Waiver {
        check: pattern,
        reason,
    } in waivers
    {
        let glob = WildMatch::new(pattern);
        let named: Vec<_> = checks
            .iter_mut()
            .filter(|check| glob.matches(&check.name))
            .collect();
        if !named.is_empty() && named.iter().all(|check| check.ok) {
            let advice = format!("{pattern} passes now; remove it from `known:` ({reason})");
            stale.push(Check::failed(CheckName::Known, advice));
        }
        for failed in named.into_iter().filter(|check| !check.ok) {
            failed.known = Some((*reason).to_owned());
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
            }],
        )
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
