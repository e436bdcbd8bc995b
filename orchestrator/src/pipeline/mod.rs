//! One cell from start to end: root filesystem, survey, guest, judge, files.

mod attempt;
mod guest;
mod others;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Cache, Journal, Pins};
use tokio::sync::Semaphore;
use wildmatch::WildMatch;

use self::attempt::{Attempt, Examined};
use crate::{
    backend::{GuestError, InjectedFault},
    golden::{Golden, Store},
    judge::{self, Findings, Goldens, Reach},
    lock,
    matrix::{Cell, Known, Timeouts},
    output::Phase,
    results::{CellFolder, CellResult, OUR_PROFILER, Provenance, write_json},
    verdict::Verdict,
};

#[derive(Debug)]
pub struct Pipeline {
    pub cache: Cache,
    pub goldens: Store,
    pub out: PathBuf,
    pub timeouts: Timeouts,
    /// A guest's, in MiB.
    pub memory: u32,
    /// One for each guest that may run at a time.
    pub turns: Semaphore,
    pub cold_boot: bool,
    pub fault: Option<InjectedFault>,
    pub known: Vec<Known>,
    /// Also of cells that are green.
    pub always_capture: bool,
    /// Opens a terminal of this size in the guest, in place of its workloads.
    pub terminal: Option<[u16; 2]>,
}

impl Pipeline {
    /// Fills in `result`, and gives what the cell resolved to. Whatever goes wrong becomes this
    /// cell's verdict, and stops no other cell.
    pub async fn run(&self, cell: &Cell, result: &mut CellResult, phase: &Phase) -> Pins {
        let started = Instant::now();
        let (folder, cache) = (
            CellFolder::at(&self.out, &result.id),
            self.cache.with_new_journal(),
        );
        let provenance = &mut result.provenance;
        let mut attempt = Attempt::new(self, &cache, cell, &folder, phase, provenance);
        let mut examined = Examined::default();
        let mut trouble = async {
            folder.prepare()?;
            attempt.examine(&mut examined).await
        }
        .await
        .err();
        if let Some(fault) =
            trouble.take_if(|error| is_transient(error) && examined.agrees_with_truth())
        {
            result
                .notes
                .push(format!("retried once, after this fault: {fault:#}"));
            examined = Examined::default();
            trouble = attempt.examine(&mut examined).await.err();
        }
        let (Examined { findings, others }, capture, waited) =
            (examined, attempt.capture, attempt.waited);
        if let Some(findings) = &findings {
            let goldens = self.goldens_of(cell).unwrap_or_else(|error| {
                trouble.get_or_insert(error);
                Goldens::default()
            });
            result.judged(
                findings,
                judge::judge(findings, &goldens, &self.known_of(&result.id, None)),
            );
        }
        result.add_profilers(others);
        let Journal { mut pins, notes } = cache.journal();
        // The ranges that selection expanded, without which this cell cannot be selected again.
        pins.extend(self.cache.journal().pins);
        result.notes.extend(notes);
        result.duration_seconds =
            started.elapsed().saturating_sub(waited).as_millis() as f64 / 1000.0;
        let save = || {
            let wanted = self.always_capture
                || result.verdict > Verdict::New
                || result.verdict == Verdict::Known;
            capture
                .filter(|_| wanted)
                .map(|capture| capture.write(&folder.capture()))
                .transpose()?;
            findings
                .iter()
                .try_for_each(|findings| propose(findings, &folder))?;
            lock::write(&folder.lock(), &pins)
        };
        if let Some(error) = trouble.or(save().err()) {
            result.untested(format!("{error:#}"));
        }
        if let Err(error) = write_json(&folder.result(), result) {
            result.untested(format!("{error:#}"));
        }
        pins
    }

    /// Runs the cell's guest for its terminal alone.
    pub async fn open(&self, cell: &Cell, phase: &Phase) -> Result<()> {
        let (scratch, mut provenance) = (tempfile::tempdir()?, Provenance::default());
        let folder = CellFolder::at(scratch.path(), &cell.id());
        let mut attempt = Attempt::new(self, &self.cache, cell, &folder, phase, &mut provenance);
        folder.prepare()?;
        let (site, rootfs, build) = attempt.prepare().await?;
        attempt
            .visit(
                site.context("the static backend has no guest; choose another")?,
                rootfs,
                &build,
            )
            .await?
            .1
    }

    /// The failures that are expected of a profiler in a cell. `None` is stackproof's own.
    fn known_of(&self, id: &str, profiler: Option<&str>) -> Vec<&Known> {
        let is_for = |known: &&Known| {
            known
                .profiler
                .as_deref()
                .filter(|name| *name != OUR_PROFILER)
                == profiler
        };
        self.known
            .iter()
            .filter(is_for)
            .filter(|known| WildMatch::new(&known.cell).matches(id))
            .collect()
    }

    fn goldens_of(&self, cell: &Cell) -> Result<Goldens> {
        let read = |path: PathBuf| {
            Golden::read(&path)
                .map_err(|error| anyhow!("{error}\nmend the golden, or delete it and bless again"))
        };
        let kernel = self
            .goldens
            .kernel_path(cell)
            .map(read)
            .transpose()?
            .flatten();
        Ok(Goldens {
            build: read(self.goldens.build_path(cell))?,
            kernel,
        })
    }
}

/// A fault of the machine, which says nothing of the profiler and may not come again.
fn is_transient(error: &anyhow::Error) -> bool {
    error.is::<GuestError>()
        || error
            .downcast_ref()
            .is_some_and(stackproof_images::Error::is_transient)
}

/// Leaves the goldens for `bless`, if every workload ran in a guest and agreed with truth.
fn propose(findings: &Findings, folder: &CellFolder) -> Result<()> {
    let is_proven =
        findings.reach == Reach::Everything && findings.checks.iter().all(|check| check.ok);
    let goldens = [Some(&findings.build), findings.kernel.as_ref()]
        .into_iter()
        .flatten()
        .filter(|_| is_proven);
    goldens
        .zip(folder.proposals())
        .try_for_each(|(golden, path)| {
            golden
                .write(&path)
                .with_context(|| format!("cannot write {}", path.display()))
        })
}
