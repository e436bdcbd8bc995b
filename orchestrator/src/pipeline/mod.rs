//! One cell from start to end: root filesystem, survey, guest, judge, files.

mod guest;
mod others;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use stackproof_guest::Outcome;
use stackproof_images::{Cache, Journal, Package, Pins, Rootfs};
use wildmatch::WildMatch;

use self::guest::Site;
use crate::{
    backend::{Fault, host::platform},
    capture::Capture,
    golden::{Golden, Store},
    judge::{self, Findings, Goldens, Reach},
    lock,
    matrix::{Cell, Known, Timeouts},
    output::Phase,
    results::{CellFolder, CellResult, OUR_PROFILER, ProfilerResult, Provenance, write_json},
    survey::{self, Build, SurveyError},
    verdict::Verdict,
};

#[derive(Debug)]
pub struct Pipeline {
    pub cache: Cache,
    pub goldens: Store,
    pub out: PathBuf,
    pub timeouts: Timeouts,
    pub fault: Option<Fault>,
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
        let (folder, cache) = (CellFolder::at(&self.out, &result.id), self.cache.with_new_journal());
        let provenance = &mut result.provenance;
        let mut attempt = Attempt::new(self, &cache, cell, &folder, phase, provenance);
        let mut examined = Examined::default();
        let mut trouble = attempt.examine(&mut examined).await.err();
        let (Examined { findings, others }, capture) = (examined, attempt.capture);
        if let Some(findings) = &findings {
            let goldens = self.goldens_of(cell).unwrap_or_else(|error| {
                trouble.get_or_insert(error);
                Goldens::default()
            });
            result.judged(findings, judge::judge(findings, &goldens, &self.known_of(&result.id, None)));
        }
        result.add_profilers(others);
        let Journal { mut pins, notes } = cache.journal();
        // The ranges that selection expanded, without which this cell cannot be selected again.
        pins.extend(self.cache.journal().pins);
        result.notes.extend(notes);
        result.duration_seconds = started.elapsed().as_millis() as f64 / 1000.0;
        let save = || {
            let wanted =
                self.always_capture || result.verdict > Verdict::New || result.verdict == Verdict::Known;
            capture.filter(|_| wanted).map(|capture| capture.write(&folder.capture())).transpose()?;
            findings.iter().try_for_each(|findings| propose(findings, &folder))?;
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
        let (site, rootfs, build) = attempt.prepare().await?;
        attempt
            .visit(site.context("the static backend has no guest; choose another")?, rootfs, &build)
            .await
            .map(drop)
    }

    /// The failures that are expected of a profiler in a cell. `None` is stackproof's own.
    fn known_of(&self, id: &str, profiler: Option<&str>) -> Vec<&Known> {
        let is_for =
            |known: &&Known| known.profiler.as_deref().filter(|name| *name != OUR_PROFILER) == profiler;
        self.known.iter().filter(is_for).filter(|known| WildMatch::new(&known.cell).matches(id)).collect()
    }

    fn goldens_of(&self, cell: &Cell) -> Result<Goldens> {
        let read = |path: PathBuf| {
            Golden::read(&path)
                .map_err(|error| anyhow!("{error}\nmend the golden, or delete it and bless again"))
        };
        let kernel = self.goldens.kernel_path(cell).map(read).transpose()?.flatten();
        Ok(Goldens { build: read(self.goldens.build_path(cell))?, kernel })
    }
}

/// Leaves the goldens for `bless`, if every workload ran in a guest and agreed with truth.
fn propose(findings: &Findings, folder: &CellFolder) -> Result<()> {
    let is_proven = findings.reach == Reach::Everything && findings.checks.iter().all(|check| check.ok);
    let goldens =
        [Some(&findings.build), findings.kernel.as_ref()].into_iter().flatten().filter(|_| is_proven);
    goldens.zip(folder.proposals()).try_for_each(|(golden, path)| {
        golden.write(&path).with_context(|| format!("cannot write {}", path.display()))
    })
}

struct Attempt<'a> {
    pipeline: &'a Pipeline,
    cache: &'a Cache,
    capture: Option<Capture>,
    /// Of the other profilers' binaries, in their order.
    profiler_hashes: Vec<String>,
    cell: &'a Cell,
    folder: &'a CellFolder,
    phase: &'a Phase,
    provenance: &'a mut Provenance,
}

#[derive(Default)]
struct Examined {
    /// Of stackproof's own profiler.
    findings: Option<Findings>,
    others: Vec<ProfilerResult>,
}

impl<'a> Attempt<'a> {
    fn new(
        pipeline: &'a Pipeline,
        cache: &'a Cache,
        cell: &'a Cell,
        folder: &'a CellFolder,
        phase: &'a Phase,
        provenance: &'a mut Provenance,
    ) -> Self {
        Self { pipeline, cache, cell, folder, phase, provenance, capture: None, profiler_hashes: Vec::new() }
    }

    async fn prepare(&mut self) -> Result<(Option<Site>, Rootfs, Build)> {
        let &Cell { arch, runtime, .. } = self.cell;
        self.folder.prepare()?;
        self.cell.unresolved.as_ref().map_or(Ok(()), |reason| Err(anyhow!("{reason}")))?;
        let site = Site::of(self.cell).await?;

        let source = self.cell.setup.source.clone();
        let fetch = move |cache: &Cache| stackproof_images::rootfs(cache, &source, platform(arch));
        let mut rootfs = self.blocking("fetching the root filesystem", fetch).await?;
        rootfs.env.extend(self.cell.setup.env.clone());
        self.record(&rootfs.packages);

        let (surveyed, setup) = (rootfs.clone(), self.cell.setup.clone());
        let build = self
            .blocking("inspecting the interpreter", move |_| survey::build(&surveyed, runtime, arch, &setup))
            .await?;
        self.provenance.version = build.survey.as_ref().ok().map(|survey| survey.version.clone());
        Ok((site, rootfs, build))
    }

    /// What was found stays in `examined` after an error, because the files alone may already show a `fail`.
    async fn examine(&mut self, examined: &mut Examined) -> Result<()> {
        let (site, rootfs, build) = self.prepare().await?;
        let (survey, has_others) = (build.survey.as_ref().ok(), !self.cell.profilers.is_empty());
        examined.findings = match &build.survey {
            _ if !self.cell.own => None,
            Ok(survey) => Some(Findings::gather(survey, None)),
            Err(SurveyError::Mismatch(why)) if !has_others => bail!("{why}"),
            Err(error) => Some(Findings::unextracted(error.to_string())),
        };
        ensure!(
            site.is_some() || self.cell.own,
            "other profilers need a guest, and the static backend has none"
        );
        let Some(site) = site.filter(|_| survey.is_some() || has_others) else { return Ok(()) };
        let run = match self.visit(site, rootfs, &build).await {
            Err(error)
                if self.cell.own && matches!(error.downcast_ref(), Some(SurveyError::Extraction(_))) =>
            {
                examined.findings = Some(Findings::unextracted(format!("{error:#}")));
                return Ok(());
            }
            run => run?,
        };
        if let Some(survey) = survey.filter(|_| self.cell.own) {
            examined.findings = Some(Findings::gather(survey, Some(&run)));
        }
        examined.others = self.judge_others(survey, examined.findings.as_ref(), &run);
        // That is no fault of theirs, and where ours ran it has failed for it.
        let failed = run.evidence.runs.iter().find_map(|run| match &run.outcome {
            Outcome::Failed(why) if has_others => Some(anyhow!("{}: {why}", run.workload)),
            _ => None,
        });
        failed.map_or(Ok(()), Err)
    }

    /// Runs on another thread, so that the other cells' guests are still heard.
    async fn blocking<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce(&Cache) -> Result<T, E> + Send + 'static,
    ) -> Result<T> {
        self.phase.enter(doing);
        let cache = self.cache.clone();
        let done = tokio::task::spawn_blocking(move || work(&cache)).await;
        done.with_context(|| format!("stackproof itself broke while {doing}"))?.map_err(Into::into)
    }

    fn record(&mut self, packages: &[Package]) {
        let versions = packages.iter().map(|package| (package.name.clone(), package.version.clone()));
        self.provenance.packages.extend(versions);
    }
}
