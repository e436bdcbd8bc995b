//! Runs one cell, gives it its verdict and writes its folder.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Journal, Pins};

use super::{
    attempt::{Attempt, open_terminal},
    context::CellContext,
    settings::Pipeline,
};
use crate::{
    backend::GuestError,
    files,
    golden::Golden,
    judge::{self, Findings, Goldens, Reach},
    lock,
    matrix::Cell,
    output::Phase,
    results::{CellFolder, CellResult, shown_time, write_json},
    subject::OWN_PROFILER,
    verdict::Verdict,
};

impl Pipeline {
    /// Whatever goes wrong becomes this cell's verdict, and stops no other cell.
    pub(super) async fn run_once(
        &self,
        cell: &Cell,
        result: &mut CellResult,
        folder: CellFolder,
        phase: &Phase,
    ) -> Pins {
        let started = Instant::now();
        let mut context = CellContext::new(self, cell, folder, phase);
        let mut attempt = Attempt::default();
        let mut error = match context.folder.prepare(Some(&self.lock_path)) {
            Ok(()) => attempt.make(&mut context).await.err(),
            Err(error) => Some(error),
        };
        if let Some(fault) = &error
            && is_transient(fault)
            && attempt.agrees_with_truth()
        {
            result
                .notes
                .push(format!("retried once, after this fault: {fault:#}"));
            attempt = Attempt::default();
            error = attempt.make(&mut context).await.err();
        }

        if let Some(findings) = &attempt.findings {
            let goldens = self.goldens_of(cell).unwrap_or_else(|unreadable| {
                error.get_or_insert(unreadable);
                Goldens::default()
            });
            let waivers = self.waivers(&result.id, OWN_PROFILER);
            result.judged(findings, judge::judge(findings, &goldens, &waivers));
        }
        result.add_profilers(attempt.subjects.clone());
        result.not_judged.extend(attempt.not_judged.clone());
        if cell.judges_facts_alone() {
            result.notes.push(format!(
                "it judged facts alone: stackproof reads no stacks of {}, and no other profiler ran",
                cell.language.name
            ));
        }
        if self.dumps_cores && cell.backend.kernel().is_none() {
            result
                .notes
                .push("it has no cores, which only a VM's kernel writes".into());
        }
        if error.is_none() {
            note_profilers_without_a_workload(cell, result);
        }
        let Journal { mut pins, notes } = context.cache.journal();
        context.provenance.moved_packages = self.moved_packages(&pins);
        // Without the ranges that selection expanded, this cell could not be selected again.
        pins.extend(self.cache.journal().pins);
        result.notes.extend(notes);
        if let Some(time) = context.provenance.reused_from {
            let time = shown_time(time);
            result.notes.push(format!(
                "no guest ran: this is the evidence of {time}, judged again"
            ));
        }
        // What could not be judged now could not be judged later.
        if let Some(saved) = context.saved_evidence.filter(|_| error.is_some()) {
            saved.discard(&self.cache);
        }
        result.provenance = context.provenance;
        let duration = started.elapsed().saturating_sub(context.waited);
        result.duration_seconds = duration.as_millis() as f64 / 1000.0;

        let saved = self.save(&attempt, result, &pins, &context.folder);
        result.for_bless.digests = context.folder.digests();
        result.for_bless.replaced_pins = self.replaced_pins(&pins);
        if let Some(error) = error.or(saved.err()) {
            result.untested(format!("{error:#}"));
        }
        if !result.is_unclaimed()
            && let Err(error) = write_json(&context.folder.result(), result)
        {
            result.untested(format!("{error:#}"));
        }
        pins
    }

    /// Runs the cell's guest for its terminal alone.
    pub async fn open(&self, cell: &Cell, phase: &Phase) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let folder = CellFolder::at(scratch.path(), &cell.id());
        folder.prepare(None)?;
        open_terminal(&mut CellContext::new(self, cell, folder, phase)).await
    }

    fn goldens_of(&self, cell: &Cell) -> Result<Goldens> {
        let read = |path: PathBuf| {
            Golden::read(&path)
                .map_err(|error| anyhow!("{error}\nmend the golden, or delete it and bless again"))
        };
        Ok(Goldens {
            kernel: cell
                .kernel_golden(&self.goldens)
                .map(read)
                .transpose()?
                .flatten(),
            build: read(cell.build_golden(&self.goldens))?,
        })
    }

    fn save(
        &self,
        attempt: &Attempt,
        result: &CellResult,
        pins: &Pins,
        folder: &CellFolder,
    ) -> Result<()> {
        let is_green = matches!(result.verdict, Verdict::Pass | Verdict::New)
            && result.checks().all(|check| check.ok);
        if let Some(capture) = &attempt.capture
            && (self.always_capture || !is_green)
        {
            capture.write(&folder.capture())?;
        }
        if let Some(findings) = &attempt.findings
            && findings.reach == Reach::Everything
            && judge::allows_a_golden(result.own_checks())
        {
            propose_goldens(findings, folder)?;
        }
        if files::is_same(&folder.lock(), &self.lock_path) {
            return Ok(());
        }
        lock::write(&folder.lock(), pins)
    }

    fn moved_packages(&self, resolved: &Pins) -> Vec<String> {
        let moved = resolved.iter().filter_map(|(request, packages)| {
            Some(stackproof_images::changes(
                self.lock.get(request)?,
                packages,
            ))
        });
        Vec::from_iter(BTreeSet::from_iter(moved.flatten()))
    }

    /// The digest of each pin of the run's lock that `resolved` has other packages for.
    fn replaced_pins(&self, resolved: &Pins) -> BTreeMap<String, String> {
        let mut replaced = BTreeMap::new();
        for (request, packages) in resolved {
            if let Some(pinned) = self.lock.get(request)
                && pinned != packages
            {
                replaced.insert(request.clone(), lock::digest(pinned));
            }
        }
        replaced
    }
}

/// A profiler that has no result in a cell that ran to its end was given nothing to sample.
fn note_profilers_without_a_workload(cell: &Cell, result: &mut CellResult) {
    let mut profilers = cell.profilers();
    if profilers.all(|name| result.not_judged.contains_key(name)) {
        return result.leave_unclaimed();
    }
    for name in cell.profilers() {
        if result.profiler(name).is_none() {
            let reason = result.not_judged.entry(name.to_owned());
            reason.or_insert_with(|| "no workload ran under it".to_owned());
        }
    }
    if result.profilers.is_empty() {
        result.untested("no profiler was given a workload; select another workload".into());
    }
}

/// Whether an error is a fault of the machine, which says nothing of the profiler and may not come
/// again.
fn is_transient(error: &anyhow::Error) -> bool {
    error.is::<GuestError>()
        || error
            .downcast_ref()
            .is_some_and(stackproof_images::Error::is_transient)
}

/// Leaves the goldens for `bless`.
fn propose_goldens(findings: &Findings, folder: &CellFolder) -> Result<()> {
    let goldens = [&findings.build].into_iter().chain(&findings.kernel);
    for (golden, path) in goldens.zip(folder.proposals()) {
        golden
            .write(&path)
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
