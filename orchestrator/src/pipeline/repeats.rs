//! Runs a cell several times, to show which of its checks come and go.

use std::collections::BTreeSet;

use anyhow::Result;
use stackproof_images::Pins;

use super::settings::Pipeline;
use crate::{
    matrix::Cell,
    output::Phase,
    results::{CellFolder, CellResult, Repeats, write_json},
    verdict::Verdict,
};

impl Pipeline {
    /// Fills in `result`, and gives what the cell resolved to. Of several runs, the result and the
    /// cell's folder are those of the first that was worst.
    pub async fn run(&self, cell: &Cell, result: &mut CellResult, phase: &Phase) -> Pins {
        let unfinished = result.clone();
        let folder = CellFolder::at(&self.out, &result.id);
        let pins = self.run_once(cell, result, folder, phase).await;
        if self.repeats > 1
            && !result.is_unclaimed()
            && let Err(error) = self.run_again(cell, &unfinished, result, phase).await
        {
            result.untested(format!("{error:#}"));
        }
        pins
    }

    async fn run_again(
        &self,
        cell: &Cell,
        unfinished: &CellResult,
        worst: &mut CellResult,
        phase: &Phase,
    ) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.out)?;
        let aside = || CellFolder::at(scratch.path(), &unfinished.id);
        let folder = CellFolder::at(&self.out, &unfinished.id);
        let mut repeats = Repeats::default();
        repeats.add(worst);
        let mut seconds = worst.duration_seconds;
        for _ in 1..self.repeats {
            let mut result = unfinished.clone();
            self.run_once(cell, &mut result, aside(), phase).await;
            repeats.add(&result);
            seconds += result.duration_seconds;
            if result.verdict > worst.verdict {
                folder.copy_from(&aside())?;
                *worst = result;
            }
        }
        worst.duration_seconds = seconds;
        worst.notes.extend(repeats.lines());
        worst.repeats = Some(repeats);
        write_json(&folder.result(), worst)
    }
}

impl Repeats {
    fn add(&mut self, result: &CellResult) {
        self.verdicts.push(result.verdict);
        let failed = result.failed_checks();
        for (profiler, check) in BTreeSet::from_iter(failed.map(|(by, check)| (by, &check.name))) {
            let checks = self.failures.entry(profiler.into()).or_default();
            *checks.entry(check.clone()).or_default() += 1;
        }
    }

    fn lines(&self) -> Vec<String> {
        let runs = self.verdicts.len();
        let errors = self
            .verdicts
            .iter()
            .filter(|it| **it == Verdict::Error)
            .count();
        let mut lines = Vec::new();
        for (profiler, checks) in &self.failures {
            for (check, &failures) in checks {
                let mark = if failures + errors < runs {
                    "flaky: "
                } else {
                    ""
                };
                lines.push(format!(
                    "{mark}{profiler} failed {check} in {failures} of {runs} runs"
                ));
            }
        }
        if errors > 0 {
            lines.push(format!("{errors} of {runs} runs could not be tested"));
        }
        if lines.is_empty() {
            lines.push(format!("no check failed in {runs} runs"));
        }
        lines
    }
}
