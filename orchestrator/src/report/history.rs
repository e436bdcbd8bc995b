//! What each check has done over many runs: since when it is red, and whether it comes and goes.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::{
    judge::{differing, shown},
    results::{CellResult, Results},
    verdict::Verdict,
};

/// A cell that could not be tested is shown as a red check of this name.
const ERROR: &str = "error";
/// A check that has turned this often comes and goes, whatever else has changed meanwhile.
const MANY_TURNS: usize = 3;

/// The runs, and each check that was red in any of them. Those that are red now come first.
#[derive(Clone, Debug, Serialize)]
pub struct History {
    pub runs: Vec<Run>,
    pub checks: Vec<CheckHistory>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    pub time: String,
    pub link: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CheckHistory {
    pub cell: String,
    /// The profiler, and its check.
    pub check: String,
    /// One for each run: `✓`, `✕`, or `·` where the check was not made.
    pub marks: String,
    /// The runs on either side of its last turn to red.
    pub last_green: Option<Run>,
    pub first_red: Run,
    pub green_again: Option<Run>,
    /// The packages that differ between `last_green` and `first_red`.
    pub packages: Vec<String>,
    pub comes_and_goes: bool,
}

/// One run in which a check was made.
struct Sighting<'a> {
    results: &'a Results,
    cell: &'a CellResult,
    index: usize,
    is_green: bool,
}

impl History {
    /// `runs` are in the order of their times.
    pub fn of(runs: &[Results]) -> Self {
        let mut sightings = BTreeMap::<_, Vec<_>>::new();
        for (index, results) in runs.iter().enumerate() {
            for cell in &results.cells {
                for (check, is_green) in outcomes(cell) {
                    let sighting = Sighting {
                        results,
                        cell,
                        index,
                        is_green,
                    };
                    sightings
                        .entry((&cell.id, check))
                        .or_default()
                        .push(sighting);
                }
            }
        }
        let of_check = |((_, check), seen): (_, Vec<_>)| CheckHistory::of(check, &seen, runs.len());
        let mut checks = Vec::from_iter(sightings.into_iter().filter_map(of_check));
        checks.sort_by_key(|check| check.green_again.is_some());
        Self {
            runs: runs.iter().map(Run::of).collect(),
            checks,
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for check in &self.checks {
            lines.push(format!("{}  {}  {}", check.cell, check.check, check.marks));
            lines.extend(check.lines().into_iter().map(|line| format!("  {line}")));
        }
        if lines.is_empty() {
            lines.push("no check was red in any of them".into());
        }
        lines
    }

    /// When each of a cell's red checks turned red.
    pub(super) fn red_since(&self, cell: &str) -> BTreeSet<String> {
        let red = self
            .checks
            .iter()
            .filter(|it| it.cell == cell && it.green_again.is_none());
        red.map(|check| check.lines().join("; ")).collect()
    }
}

impl Run {
    fn of(results: &Results) -> Self {
        Self {
            time: results.occasion.time(),
            link: results.occasion.link(),
        }
    }
}

impl CheckHistory {
    /// Gives `None` for a check that was never red.
    fn of(check: String, seen: &[Sighting<'_>], runs: usize) -> Option<Self> {
        let last_red = seen.iter().rposition(|it| !it.is_green)?;
        let last_green = seen[..last_red].iter().rposition(|it| it.is_green);
        let first_red = &seen[last_green.map_or(0, |index| index + 1)];
        let last_green = last_green.map(|index| &seen[index]);
        let mut marks = vec!['·'; runs];
        for sighting in seen {
            marks[sighting.index] = if sighting.is_green { '✓' } else { '✕' };
        }
        let pairs = seen.iter().zip(&seen[1..]);
        let turns = Vec::from_iter(pairs.filter(|(a, b)| a.is_green != b.is_green));
        let is_mended_by_nothing = |(red, next): &(&Sighting<'_>, &Sighting<'_>)| {
            next.is_green && red.has_the_inputs_of(next)
        };
        Some(Self {
            cell: first_red.cell.id.clone(),
            check,
            marks: marks.into_iter().collect(),
            last_green: last_green.map(|it| Run::of(it.results)),
            first_red: Run::of(first_red.results),
            green_again: seen.get(last_red + 1).map(|it| Run::of(it.results)),
            packages: last_green
                .map(|it| it.packages_until(first_red))
                .unwrap_or_default(),
            comes_and_goes: turns.len() >= MANY_TURNS || turns.iter().any(is_mended_by_nothing),
        })
    }

    fn lines(&self) -> Vec<String> {
        let first_red = &self.first_red.time;
        let mut lines = vec![match &self.green_again {
            None => format!("red since {first_red}"),
            Some(run) => format!("red from {first_red}, and green again since {}", run.time),
        }];
        match &self.last_green {
            None => lines.push("no earlier run was green".into()),
            Some(run) => {
                lines.push(format!("last green before that: {}", run.time));
                lines.push(match &self.packages[..] {
                    [] => "no package changed between them".into(),
                    moved => format!("changed between them: {}", moved.join(", ")),
                });
            }
        }
        if self.comes_and_goes {
            lines.push("it comes and goes".into());
        }
        lines
    }
}

impl Sighting<'_> {
    fn packages_until(&self, later: &Self) -> Vec<String> {
        let [old, new] = [self, later].map(|it| &it.cell.provenance.packages);
        // A cell that broke off lists only what it had fetched by then.
        let is_whole = later.cell.error.is_none();
        let moved = differing(old, new).filter(|(_, _, new)| is_whole || new.is_some());
        moved
            .map(|(name, old, new)| format!("{name} {} → {}", shown(old), shown(new)))
            .collect()
    }

    fn has_the_inputs_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|Self { results, cell, .. }| {
            let mut inputs = results.run.inputs.clone();
            // The lock also covers other cells. The packages tell what it meant for this one.
            inputs.remove("lock");
            let binaries =
                Vec::from_iter(cell.profilers.iter().filter_map(|it| it.sha256.as_ref()));
            (
                inputs,
                &results.run.stackproof,
                &results.run.commit,
                binaries,
            )
        });
        ours == theirs && other.packages_until(self).is_empty()
    }
}

/// Whether each check of a cell was green.
fn outcomes(cell: &CellResult) -> BTreeMap<String, bool> {
    let mut outcomes = BTreeMap::from([(ERROR.to_owned(), cell.verdict != Verdict::Error)]);
    for profiler in &cell.profilers {
        for check in &profiler.checks {
            let name = format!("{} {}", profiler.name, check.name);
            *outcomes.entry(name).or_insert(true) &= check.ok;
        }
    }
    outcomes
}
