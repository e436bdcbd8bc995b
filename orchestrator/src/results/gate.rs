//! Holds a run against an earlier one, so that it fails only on what has got worse.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::cell::CellResult;
use crate::{
    judge::{Check, SampleCounts},
    text::printable,
    verdict::{Exit, FailOn, Verdict},
};

/// A share of right samples may fall by this many standard deviations and two points more, as a
/// function's weight may stray.
const DEVIATIONS: f64 = 4.5;
const SPARE_SHARE: f64 = 0.02;

/// How one cell compares with the same cell of the baseline.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comparison {
    pub worse: Vec<Difference>,
    pub mended: Vec<Difference>,
    pub still_red: Vec<Difference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub profiler: String,
    pub check: String,
    /// What has happened to the check, in words.
    pub what: String,
}

/// What a run was asked for. A check that is missing for another reason has got worse.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub profilers: &'a BTreeSet<String>,
    pub workloads: &'a BTreeSet<String>,
}

/// A failure that the matrix expects is not red.
fn is_red(check: &Check) -> bool {
    !check.ok && check.known.is_none()
}

fn checks_of(cell: Option<&CellResult>) -> BTreeMap<(&str, &str), &Check> {
    let profilers = cell.iter().flat_map(|cell| &cell.profilers);
    let named = profilers.flat_map(|profiler| {
        let checks = profiler.checks.iter();
        checks.map(|check| ((profiler.name.as_str(), check.name.as_str()), check))
    });
    named.collect()
}

impl Comparison {
    /// A cell that was selected and gave no result has no `now`.
    pub(super) fn of(
        before: Option<&CellResult>,
        now: Option<&CellResult>,
        asked: Asked<'_>,
    ) -> Self {
        let mut comparison = Self::default();
        let mut earlier = checks_of(before);
        let difference = |(profiler, check): (&str, &str), what: &str| Difference {
            profiler: profiler.into(),
            check: check.into(),
            what: what.into(),
        };
        for (name, check) in checks_of(now) {
            let old = earlier.remove(&name);
            let (list, what) = match old {
                None if is_red(check) => (&mut comparison.worse, "is new, and red".into()),
                Some(old) if is_red(check) && old.ok => {
                    (&mut comparison.worse, "was green, and is red".into())
                }
                Some(old) if is_red(check) => match fall(old, check) {
                    Some(fall) => (&mut comparison.worse, fall),
                    None => (&mut comparison.still_red, "is still red".into()),
                },
                Some(old) if check.ok && !old.ok => {
                    (&mut comparison.mended, "was red, and is green".into())
                }
                _ => continue,
            };
            list.push(difference(name, &what));
        }
        // A cell that could not be tested says so itself.
        let Some(before) = before.filter(|_| now.is_none_or(|cell| cell.error.is_none())) else {
            return comparison;
        };
        for (name, _) in earlier.into_iter().filter(|(_, check)| check.ok) {
            if asked.covers(name, before) {
                comparison
                    .worse
                    .push(difference(name, "was green, and is missing"));
            }
        }
        comparison
    }

    /// The exit that a cell has under a baseline, where `plain` is the one that it has without.
    pub(super) fn exit(&self, cell: &CellResult, plain: Exit, fail_on: FailOn) -> Exit {
        let is_of_truth = |it: &&Difference| {
            let mut checks = cell.failed_checks();
            !checks.any(|(_, check)| check.name == it.check && !check.is_against_truth())
        };
        // Another profiler's failure hides the verdict on the golden.
        let on_golden = cell
            .profilers
            .iter()
            .map(|it| it.verdict)
            .find(|it| (Verdict::Rebuilt..=Verdict::Drift).contains(it));
        // Another profiler's failure hides an error too.
        let has_an_error = cell.error.is_some()
            || cell.verdict == Verdict::Error
            || cell.profilers.iter().any(|it| it.verdict == Verdict::Error);
        if self.worse.iter().any(|it| is_of_truth(&it)) {
            Exit::Failed
        } else if has_an_error {
            Exit::Untested
        } else if !self.worse.is_empty() {
            on_golden.unwrap_or(Verdict::Drift).exit(fail_on, false)
        } else if self.still_red.is_empty() {
            plain
        } else {
            Exit::Success
        }
    }
}

impl Difference {
    pub fn in_words(&self, cell: &str) -> String {
        let Self {
            profiler,
            check,
            what,
        } = self;
        printable(&format!("{cell}: `{check}` of {profiler} {what}"))
    }
}

impl Asked<'_> {
    /// A check that is of no one workload may have needed any of those that the baseline ran.
    fn covers(self, (profiler, check): (&str, &str), before: &CellResult) -> bool {
        let suffix = check.split_once('.').map(|(_, suffix)| suffix);
        let own = before
            .workloads
            .iter()
            .find(|name| Some(name.as_str()) == suffix);
        let is_asked = |workload: &String| self.workloads.contains(workload);
        self.profilers.contains(profiler)
            && own.map_or_else(|| before.workloads.iter().all(is_asked), is_asked)
    }
}

/// Says how far the share of right samples has fallen, if that is more than chance explains.
fn fall(before: &Check, now: &Check) -> Option<String> {
    let old = before.samples.filter(|counts| counts.all() > 0)?;
    // A profiler that has stopped giving samples has none right.
    let none_right = SampleCounts {
        lost: old.all(),
        ..SampleCounts::default()
    };
    let new = now
        .samples
        .filter(|counts| counts.all() > 0)
        .unwrap_or(none_right);
    let [(old_right, old_all), (new_right, new_all)] =
        [old, new].map(|counts| (counts.right as f64, counts.all() as f64));
    let pooled = (old_right + new_right) / (old_all + new_all);
    let deviation = (pooled * (1.0 - pooled) * (1.0 / old_all + 1.0 / new_all)).sqrt();
    let (old_share, new_share) = (old_right / old_all, new_right / new_all);
    (old_share - new_share > DEVIATIONS * deviation + SPARE_SHARE).then(|| {
        format!(
            "is still red, and its right samples fell from {:.0}% to {:.0}%",
            100.0 * old_share,
            100.0 * new_share
        )
    })
}
