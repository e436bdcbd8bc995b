//! Holds a profiler's checks against the failures that the matrix expects.

use wildmatch::WildMatch;

use crate::{
    matrix::Known,
    verdict::{Check, Verdict},
};

/// `Pass`, `Known` or `Fail`. `expected` are the entries for this cell and profiler.
pub fn judge(checks: &mut Vec<Check>, expected: &[&Known]) -> Verdict {
    let mut stale = Vec::new();
    for Known {
        check: pattern,
        reason,
        ..
    } in expected
    {
        let glob = WildMatch::new(pattern);
        let named: Vec<_> = checks
            .iter_mut()
            .filter(|check| glob.matches(&check.name))
            .collect();
        if !named.is_empty() && named.iter().all(|check| check.ok) {
            stale.push(Check::new(
                "known",
                false,
                format!("{pattern} passes now; remove it from `known:` ({reason})"),
            ));
        }
        named
            .into_iter()
            .filter(|check| !check.ok)
            .for_each(|check| check.known = Some(reason.clone()));
    }
    checks.extend(stale);
    let verdicts = checks.iter().filter(|check| !check.ok).map(|check| {
        check
            .known
            .as_ref()
            .map_or(Verdict::Fail, |_| Verdict::Known)
    });
    verdicts.max().unwrap_or(Verdict::Pass)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(pattern: &str, chain: bool, threads: bool) -> Verdict {
        let known = Known {
            cell: "*".into(),
            check: pattern.into(),
            reason: "why".into(),
            profiler: None,
        };
        judge(
            &mut vec![
                Check::new("stacks.chain", chain, ""),
                Check::new("stacks.threads", threads, ""),
            ],
            &[&known],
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
