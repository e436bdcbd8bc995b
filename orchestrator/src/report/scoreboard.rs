//! Profilers by builds, with the share of exact samples.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use crate::{results::CellResult, subject::OWN_PROFILER, verdict::Verdict};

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
        cells.iter().for_each(|cell| {
            builds
                .entry(format!("{}/{}", cell.distro, cell.build))
                .or_default()
                .extend(&cell.profilers)
        });
        let rows = builds.into_iter().map(|(build, results)| {
            let score = |name: &String| {
                let own = || results.iter().filter(|result| result.name == *name);
                let sum = |of: fn(&crate::judge::View) -> u64| {
                    own()
                        .map(|result| u128::from(of(&result.view)))
                        .sum::<u128>()
                };
                // Rounded down, so that only all of them is 100%.
                let share = (1000 * sum(|view| view.exact)).checked_div(sum(|view| view.samples));
                Some((
                    own().map(|result| result.verdict).max()?,
                    share.map_or("no samples".into(), |share| {
                        format!("{}.{}%", share / 10, share % 10)
                    }),
                ))
            };
            (build, names.iter().map(score).collect())
        });
        Some(Self {
            rows: rows.collect(),
            profilers: names.into_iter().collect(),
        })
    }
}
