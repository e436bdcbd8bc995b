//! What a whole run comes to: its exit code, whether it qualifies, and what it did not judge.

use std::collections::{BTreeMap, BTreeSet};

use stackproof_images::Policy;

use super::{
    gate::{Comparison, Difference},
    run::Results,
};
use crate::{
    matrix::Known,
    text::{count, printable},
    verdict::{Exit, Verdict},
};

/// A list of cells names this many.
const NAMED: usize = 3;

impl Results {
    pub fn exit(&self) -> Exit {
        let mut exit = Exit::Success;
        if !self.errors().is_empty() {
            exit = Exit::Untested;
        }
        if self.lost_cells().next().is_some() {
            exit = Exit::Failed;
        }
        let of_cells = self.cells.iter().map(|cell| self.exit_of(cell));
        of_cells.fold(exit, Exit::max)
    }

    /// The cells that had green checks in the baseline, and now have no result at all.
    pub fn lost_cells(&self) -> impl Iterator<Item = &String> {
        let with_result: BTreeSet<_> = self.cells.iter().map(|cell| &cell.id).collect();
        let worse = self
            .against_baseline
            .iter()
            .filter(|(_, it)| !it.worse.is_empty());
        worse
            .map(|(id, _)| id)
            .filter(move |id| !with_result.contains(id))
    }

    /// What is worse than in the baseline, what was mended and what is still red, each under its title.
    pub fn since_baseline(&self) -> Vec<(&'static str, Vec<String>)> {
        let lines = |list: fn(&Comparison) -> &[Difference]| {
            let of_cells = self.against_baseline.iter();
            let lines =
                of_cells.flat_map(|(id, it)| list(it).iter().map(move |it| it.in_words(id)));
            Vec::from_iter(lines)
        };
        let mut lists = vec![
            ("Worse than the baseline", lines(|it| &it.worse)),
            ("Mended since the baseline", lines(|it| &it.mended)),
            ("Still red, as in the baseline", lines(|it| &it.still_red)),
        ];
        lists.retain(|(_, lines)| !lines.is_empty());
        lists
    }

    /// The errors of the run itself, which no cell's verdict shows.
    pub fn errors(&self) -> Vec<String> {
        if self.cells.is_empty() && self.unclaimed.is_empty() {
            let reason = if self.left_out.is_empty() {
                "this shard has no cell; use fewer shards"
            } else {
                "this machine can run none of the selected cells"
            };
            return vec![reason.into()];
        }
        let mut errors = self.profilers_never_judged();
        if self.run.required.is_some() && self.is_whole() {
            errors.extend(self.gaps());
        }
        errors
    }

    /// A run of a qualifying profile qualifies if there is no objection.
    pub fn objections(&self) -> Vec<String> {
        let mut objections = Vec::new();
        if self.run.required.is_some() {
            objections = self.gaps();
        }
        objections.extend(self.profilers_never_judged());
        for verdict in self.tally().into_keys().rev() {
            if verdict > Verdict::Known {
                let cells = self.cells.iter().filter(|cell| cell.verdict == verdict);
                objections.extend(listing(&format!("`{verdict}`"), cells.map(|cell| &cell.id)));
            }
        }
        objections
    }

    /// One line for each profiler and each reason for which it was not judged in some cells.
    pub fn not_judged(&self) -> Vec<String> {
        let of_cells = self.cells.iter().map(|cell| (&cell.id, &cell.not_judged));
        let mut cells = BTreeMap::<_, Vec<_>>::new();
        for (id, reasons) in of_cells.chain(&self.run.unread).chain(&self.unclaimed) {
            for profiler_and_reason in reasons {
                cells.entry(profiler_and_reason).or_default().push(id);
            }
        }
        let mut lines = self.workloads_not_judged();
        for ((profiler, reason), ids) in cells {
            if let Some(cells) = listing(&format!("({reason})"), ids.into_iter()) {
                lines.push(printable(&format!("{profiler} was not judged in {cells}")));
            }
        }
        lines
    }

    /// One line for each architecture and each reason for which its guests were emulated.
    pub fn reasons_for_emulation(&self) -> Vec<String> {
        let reasons = self.cells.iter().filter_map(|cell| {
            let reason = cell.provenance.emulated_because.as_ref()?;
            Some(printable(&format!("{} was emulated: {reason}", cell.arch)))
        });
        reasons.collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn workloads_not_judged(&self) -> Vec<String> {
        let profilers = self.cells.iter().flat_map(|cell| &cell.profilers);
        let lines = profilers.flat_map(|profiler| {
            profiler.unsupported.iter().map(|(workload, reason)| {
                printable(&format!(
                    "{} was not judged on {workload}: {reason}",
                    profiler.name
                ))
            })
        });
        lines.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// One line for each `known:` entry that matches no check.
    pub fn unmatched_known(&self) -> Vec<String> {
        let line = |known: &Known| {
            printable(&format!(
                "the `known:` entry for `{}` of {} in `{}` matches no check that it can waive; \
                 mend it or remove it",
                known.check,
                known.profiler(),
                known.cell
            ))
        };
        let entries = self.run.known.iter();
        entries
            .filter(|known| self.matches_nothing(known))
            .map(line)
            .collect()
    }

    fn matches_nothing(&self, known: &Known) -> bool {
        // The check may be in a cell that ran elsewhere, did not run, or stopped before it.
        let left_out = self.left_out.iter().map(|cell| &cell.id);
        let mut not_run = left_out.chain(self.unclaimed.keys());
        if !self.is_whole() || not_run.any(|id| known.names_cell(id)) {
            return false;
        }
        let mut named = self.cells.iter().filter(|cell| known.names_cell(&cell.id));
        named.all(|cell| {
            let profiler = cell.profiler(known.profiler());
            let mut checks = profiler.iter().flat_map(|profiler| &profiler.checks);
            cell.verdict < Verdict::Error && !checks.any(|check| known.waiver().covers(check))
        })
    }

    /// A shard cannot tell, since the profiler's cells may all be in others. A cell that could not
    /// be tested has an error of its own, which says more.
    fn profilers_never_judged(&self) -> Vec<String> {
        if !self.is_whole() || self.cells.iter().any(|cell| cell.error.is_some()) {
            return Vec::new();
        }
        let is_judged = |name: &str| self.cells.iter().any(|cell| cell.profiler(name).is_some());
        let line = |name| {
            printable(&format!(
                "{name} was judged in no cell; select a build and a workload for it, \
                 or name only the others with --profiler"
            ))
        };
        let names = self.run.profilers.to_judge.iter();
        names.filter(|name| !is_judged(name)).map(line).collect()
    }

    /// What a qualification needs and the run did not attempt.
    fn gaps(&self) -> Vec<String> {
        let required = self.run.required.as_deref().unwrap_or_default();
        let mut gaps = Vec::new();
        if self.run.policy != Policy::Locked {
            gaps.push("the run was not locked".into());
        }
        if self.has_a_baseline() {
            gaps.push("the run leans on a baseline".into());
        }
        let profilers = &self.run.profilers;
        for name in profilers.required.difference(&profilers.selected) {
            gaps.push(format!("the profile's profiler {name} was left out"));
        }
        let mut ran: BTreeSet<_> = self.cells.iter().map(|cell| &cell.id).collect();
        ran.extend(self.unclaimed.keys());
        gaps.extend(listing(
            "missing",
            required.iter().filter(|id| !ran.contains(id)),
        ));
        let partial = self
            .cells
            .iter()
            .filter(|cell| !cell.all_workloads || cell.workloads.is_empty());
        gaps.extend(listing(
            "without all its workloads",
            partial.map(|cell| &cell.id),
        ));
        gaps
    }
}

/// Gives a line such as `2 cells missing: ID, ID`, unless there is no such cell.
fn listing<'a>(state: &str, ids: impl Iterator<Item = &'a String>) -> Option<String> {
    let mut ids: Vec<_> = ids.map(String::as_str).collect();
    if ids.is_empty() {
        return None;
    }
    let cells = count(ids.len(), "cell");
    if ids.len() > NAMED {
        ids.splice(NAMED.., ["…"]);
    }
    Some(format!("{cells} {state}: {}", ids.join(", ")))
}
