//! Profilers by builds, with how their stacks and their weights fared.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::{
    judge::Check,
    results::{CellResult, ProfilerResult},
    subject::OWN_PROFILER,
    verdict::Verdict,
};

/// A profiler's worst verdict on a build, and in words its share of exact samples and its weights.
pub(super) type Score = (Verdict, String);

#[derive(Debug, Serialize)]
pub(super) struct Scoreboard {
    pub profilers: Vec<String>,
    /// Each build, with a score for each profiler that ran on it.
    pub rows: Vec<(String, Vec<Option<Score>>)>,
}

impl Scoreboard {
    /// There is none if only our own profiler ran.
    pub(super) fn of(cells: &[CellResult]) -> Option<Self> {
        let names: IndexSet<_> = cells
            .iter()
            .flat_map(|cell| &cell.profilers)
            .map(|profiler| profiler.name.clone())
            .collect();
        if names.iter().all(|name| name == OWN_PROFILER) {
            return None;
        }
        let mut builds = IndexMap::<_, Vec<_>>::new();
        for cell in cells {
            let build = format!("{}/{}", cell.distro, cell.build);
            builds.entry(build).or_default().extend(&cell.profilers);
        }
        let rows = builds.into_iter().map(|(build, results)| {
            let score = |name: &String| score(name, &results);
            (build, names.iter().map(score).collect())
        });
        Some(Self {
            rows: rows.collect(),
            profilers: names.into_iter().collect(),
        })
    }
}

/// A profiler that has none of these results has no score.
fn score(name: &str, results: &[&ProfilerResult]) -> Option<Score> {
    let mut worst = None;
    let mut exact = 0;
    let mut samples = 0;
    let mut weighed = Vec::new();
    for result in results.iter().filter(|result| result.name == name) {
        worst = worst.max(Some(result.verdict));
        exact += u128::from(result.view.exact);
        samples += u128::from(result.view.samples);
        weighed.extend(result.checks.iter().filter(|check| check.is_of_weights()));
    }
    // The share is rounded down, so that only all of the samples are 100%.
    let share = match (1000 * exact).checked_div(samples) {
        Some(per_mille) => format!("{}.{}%", per_mille / 10, per_mille % 10),
        None => "no samples".into(),
    };
    Some((worst?, share + weights_in_words(&weighed)))
}

fn weights_in_words(checks: &[&Check]) -> &'static str {
    if checks.is_empty() {
        ""
    } else if checks.iter().all(|check| check.ok) {
        "; weights right"
    } else {
        "; weights wrong"
    }
}
