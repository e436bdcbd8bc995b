//! One cell from start to end: root filesystem, survey, guest, judge, files.

mod guest;

use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Cache, Journal, Package, Pins};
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
    results::{CellFolder, CellResult, OUR_PROFILER, Provenance, write_json},
    survey::{self, SurveyError},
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
}

impl Pipeline {
    /// Fills in `result`, and gives what the cell resolved to. Whatever goes wrong becomes this
    /// cell's verdict, and stops no other cell.
    pub async fn run(&self, cell: &Cell, result: &mut CellResult, phase: &Phase) -> Pins {
        let started = Instant::now();
        let (folder, cache) = (CellFolder::at(&self.out, &result.id), self.cache.with_new_journal());
        let provenance = &mut result.provenance;
        let mut attempt = Attempt {
            pipeline: self,
            cache: &cache,
            cell,
            folder: &folder,
            phase,
            provenance,
            capture: None,
        };
        let (findings, mut trouble) = match attempt.examine().await {
            Ok((findings, trouble)) => (Some(findings), trouble),
            Err(error) => match error.downcast_ref() {
                Some(SurveyError::Extraction(..)) => {
                    (Some(Findings::unextracted(format!("{error:#}"))), None)
                }
                _ => (None, Some(error)),
            },
        };
        let capture = attempt.capture;
        if let Some(findings) = &findings {
            let goldens = self.goldens_of(cell).unwrap_or_else(|error| {
                trouble.get_or_insert(error);
                Goldens::default()
            });
            result.judged(findings, judge::judge(findings, &goldens, &self.known_of(&result.id, None)));
        }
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
        self.cell.unresolved.as_ref().map_or(Ok(()), |reason| Err(anyhow!("{reason}")))?;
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
        let cache = self.cache.clone();
        let done = tokio::task::spawn_blocking(move || work(&cache)).await;
        Ok(done.with_context(|| format!("stackproof itself broke while {doing}"))??)
    }

    fn record(&mut self, packages: &[Package]) {
        let versions = packages.iter().map(|package| (package.name.clone(), package.version.clone()));
        self.provenance.packages.extend(versions);
    }
}
