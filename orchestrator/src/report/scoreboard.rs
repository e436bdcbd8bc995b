//! Profilers by builds, with the share of exact samples.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::{
    results::{CellResult, ProfilerResult},
    subject::OWN_PROFILER,
    verdict::Verdict,
};

/// A profiler's worst verdict on a build, and its share of exact samples.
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
    for result in results.iter().filter(|result| result.name == name) {
        worst = worst.max(Some(result.verdict));
        exact += u128::from(result.view.exact);
        samples += u128::from(result.view.samples);
    }
    // The share is rounded down, so that only all of the samples are 100%.
    let share = match (1000 * exact).checked_div(samples) {
        Some(per_mille) => format!("{}.{}%", per_mille / 10, per_mille % 10),
        None => "no samples".into(),
    };
    Some((worst?, share))
}
