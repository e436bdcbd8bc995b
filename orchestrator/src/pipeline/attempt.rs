//! One attempt at a cell: its files, their survey, and what its guest adds to that.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use stackproof_guest::Outcome;
use stackproof_images::{Cache, Package, Rootfs};
use tokio::sync::Semaphore;

use super::{Pipeline, guest::Site};
use crate::{
    backend::host::platform,
    capture::Capture,
    judge::Findings,
    matrix::Cell,
    output::Phase,
    results::{CellFolder, ProfilerResult, Provenance},
    survey::{self, Build, SurveyError},
};

/// A survey holds whole binaries and their DWARF in memory, and takes a moment.
pub(super) static ROOM_TO_SURVEY: Semaphore = Semaphore::const_new(1);

pub(super) struct Attempt<'a> {
    pub pipeline: &'a Pipeline,
    pub cache: &'a Cache,
    pub capture: Option<Capture>,
    /// Of the other profilers' binaries, in their order.
    pub profiler_hashes: Vec<String>,
    /// For its turn.
    pub waited: Duration,
    pub cell: &'a Cell,
    pub folder: &'a CellFolder,
    pub phase: &'a Phase,
    pub provenance: &'a mut Provenance,
}

#[derive(Default)]
pub(super) struct Examined {
    /// Of stackproof's own profiler.
    pub findings: Option<Findings>,
    pub others: Vec<ProfilerResult>,
}

impl Examined {
    pub(super) fn agrees_with_truth(&self) -> bool {
        let ours = self.findings.iter().flat_map(|findings| &findings.checks);
        ours.chain(self.others.iter().flat_map(|other| &other.checks))
            .all(|check| check.ok || check.known.is_some())
    }
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        pipeline: &'a Pipeline,
        cache: &'a Cache,
        cell: &'a Cell,
        folder: &'a CellFolder,
        phase: &'a Phase,
        provenance: &'a mut Provenance,
    ) -> Self {
        Self {
            pipeline,
            cache,
            cell,
            folder,
            phase,
            provenance,
            capture: None,
            waited: Duration::ZERO,
            profiler_hashes: Vec::new(),
        }
    }

    pub(super) async fn prepare(&mut self) -> Result<(Option<Site>, Rootfs, Build)> {
        let &Cell { arch, runtime, .. } = self.cell;
        self.cell
            .unresolved
            .as_ref()
            .map_or(Ok(()), |reason| Err(anyhow!("{reason}")))?;
        let site = Site::of(self.cell).await?;

        let source = self.cell.setup.source.clone();
        let fetch = move |cache: &Cache| stackproof_images::rootfs(cache, &source, platform(arch));
        let mut rootfs = self.blocking("fetching the root filesystem", fetch).await?;
        rootfs.env.extend(self.cell.setup.env.clone());
        self.record(&rootfs.packages);

        let (surveyed, setup) = (rootfs.clone(), self.cell.setup.clone());
        let one_at_a_time = ROOM_TO_SURVEY.acquire().await;
        let build = self
            .blocking("inspecting the interpreter", move |_| {
                survey::build(&surveyed, runtime, arch, &setup)
            })
            .await?;
        drop(one_at_a_time);
        self.provenance.version = build
            .survey
            .as_ref()
            .ok()
            .map(|survey| survey.version.clone());
        Ok((site, rootfs, build))
    }

    /// What was found stays in `examined` after an error, because the files alone may already show a `fail`.
    pub(super) async fn examine(&mut self, examined: &mut Examined) -> Result<()> {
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
        let Some(site) = site.filter(|_| survey.is_some() || has_others) else {
            return Ok(());
        };
        let (run, ended) = match self.visit(site, rootfs, &build).await {
            Err(error)
                if self.cell.own
                    && matches!(error.downcast_ref(), Some(SurveyError::Extraction(_))) =>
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
        ended?;
        // That is no fault of theirs, and where ours ran it has failed for it.
        let failed = run.evidence.runs.iter().find_map(|run| match &run.outcome {
            Outcome::Failed(why) if has_others => Some(anyhow!("{}: {why}", run.workload)),
            _ => None,
        });
        failed.map_or(Ok(()), Err)
    }

    /// Runs on another thread, so that the other cells' guests are still heard.
    pub(super) async fn blocking<T: Send + 'static, E: Into<anyhow::Error> + Send + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce(&Cache) -> Result<T, E> + Send + 'static,
    ) -> Result<T> {
        self.phase.enter(doing);
        let cache = self.cache.clone();
        let done = tokio::task::spawn_blocking(move || work(&cache)).await;
        done.with_context(|| format!("stackproof itself broke while {doing}"))?
            .map_err(Into::into)
    }

    pub(super) fn record(&mut self, packages: &[Package]) {
        let versions = packages
            .iter()
            .map(|package| (package.name.clone(), package.version.clone()));
        self.provenance.packages.extend(versions);
    }
}
