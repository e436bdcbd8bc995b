//! One cell from start to end: root filesystem, survey, guest, judge, files.

mod guest;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Cache, Package};

use self::guest::Site;
use crate::{
    backend::{Fault, host::platform},
    golden::{Golden, Store},
    judge::{self, Findings, Goldens},
    matrix::{Cell, Timeouts},
    output::Phase,
    results::{CellFolder, CellResult, Provenance, write_json},
    survey::{self, SurveyError},
};

#[derive(Debug)]
pub struct Pipeline {
    pub cache: Cache,
    pub goldens: Store,
    pub out: PathBuf,
    pub timeouts: Timeouts,
    pub fault: Option<Fault>,
}

impl Pipeline {
    /// Fills in `result`. Whatever goes wrong becomes this cell's verdict, and stops no other cell.
    pub async fn run(&self, cell: &Cell, result: &mut CellResult, phase: &Phase) -> Option<Findings> {
        let started = Instant::now();
        let folder = CellFolder::at(&self.out, &result.folder);
        let mut attempt =
            Attempt { pipeline: self, cell, folder: &folder, phase, provenance: &mut result.provenance };
        let (findings, mut trouble) = match attempt.examine().await {
            Ok((findings, trouble)) => (Some(findings), trouble),
            Err(error) => match error.downcast_ref() {
                Some(SurveyError::Extraction(..)) => {
                    (Some(Findings::unextracted(format!("{error:#}"))), None)
                }
                _ => (None, Some(error)),
            },
        };
        if let Some(findings) = &findings {
            let goldens = self.goldens_of(cell).unwrap_or_else(|error| {
                trouble.get_or_insert(error);
                Goldens::default()
            });
            result.judged(findings, judge::judge(findings, &goldens));
        }
        if let Some(error) = trouble {
            result.untested(format!("{error:#}"));
        }
        result.duration_seconds = started.elapsed().as_millis() as f64 / 1000.0;
        if let Err(error) = write_json(&folder.result(), result) {
            result.untested(format!("{error:#}"));
        }
        findings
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

struct Attempt<'a> {
    pipeline: &'a Pipeline,
    cell: &'a Cell,
    folder: &'a CellFolder,
    phase: &'a Phase,
    provenance: &'a mut Provenance,
}

impl Attempt<'_> {
    /// A guest's error comes beside the findings, because the files alone may already show a `fail`.
    async fn examine(&mut self) -> Result<(Findings, Option<anyhow::Error>)> {
        let &Cell { arch, runtime, .. } = self.cell;
        self.folder.prepare()?;
        let site = Site::of(self.cell).await?;

        let source = self.cell.setup.source.clone();
        let fetch = move |cache: &Cache| stackproof_images::rootfs(cache, &source, platform(arch));
        let mut rootfs = self.blocking("fetching the root filesystem", fetch).await?;
        rootfs.env.extend(self.cell.setup.env.clone());
        self.record(&rootfs.packages);

        let (surveyed, setup) = (rootfs.clone(), self.cell.setup.clone());
        let inspect = move |_: &Cache| survey::build(&surveyed, runtime, arch, &setup);
        let survey = self.blocking("inspecting the interpreter", inspect).await?;
        self.provenance.version = Some(survey.version.clone());

        let Some(site) = site else {
            return Ok((Findings::gather(&survey, None), None));
        };
        match self.visit(site, rootfs, &survey).await {
            Ok(run) => Ok((Findings::gather(&survey, Some(&run)), None)),
            Err(error) if matches!(error.downcast_ref(), Some(SurveyError::Extraction(..))) => Err(error),
            Err(error) => Ok((Findings::gather(&survey, None), Some(error))),
        }
    }

    /// Runs on another thread, so that the other cells' guests are still heard.
    async fn blocking<T: Send + 'static, E: std::error::Error + Send + Sync + 'static>(
        &self,
        doing: &str,
        work: impl FnOnce(&Cache) -> Result<T, E> + Send + 'static,
    ) -> Result<T> {
        self.phase.enter(doing);
        let cache = self.pipeline.cache.clone();
        let done = tokio::task::spawn_blocking(move || work(&cache)).await;
        Ok(done.with_context(|| format!("stackproof itself broke while {doing}"))??)
    }

    fn record(&mut self, packages: &[Package]) {
        let versions = packages.iter().map(|package| (package.name.clone(), package.version.clone()));
        self.provenance.packages.extend(versions);
    }
}
