//! One cell from start to end: root filesystem, survey, guest, judge, files.

use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail};
use stackproof_guest::{Job, Outcome};
use stackproof_images::{Cache, KernelSource, Package, Platform, Rootfs};
use stackproof_profiler::{Arch, Facts, Value, kernel::TPBASE};

use crate::{
    backend::{
        Deadlines, Fault, agents,
        qemu::{self, Machine},
    },
    golden::{Golden, Store},
    judge::{self, Findings, Goldens, GuestRun, guest::Expected},
    matrix::{Cell, Kernel, Timeouts, Venue},
    output::Phase,
    results::{CellFolder, CellResult, Provenance, write_json},
    survey::{self, Survey, SurveyError},
};

#[derive(Debug)]
pub struct Pipeline {
    pub cache: Cache,
    pub goldens: Store,
    pub out: PathBuf,
    pub timeouts: Timeouts,
    pub fault: Option<Fault>,
}

/// Why this machine cannot boot a guest of that architecture.
pub fn cannot_boot(arch: Arch) -> Option<String> {
    match qemu::missing_tools(arch).as_slice() {
        [] => agents::binary(arch).err().map(|missing| missing.to_string()),
        tools => Some(format!(
            "{} is not installed; run `./dev setup`, or use `--backend static`, which needs no VM",
            tools.join(", ")
        )),
    }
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
        if let Some(reason) = self.cell.venue.kernel().and_then(|_| cannot_boot(arch)) {
            bail!(reason);
        }

        let source = self.cell.setup.source.clone();
        let fetch = move |cache: &Cache| stackproof_images::rootfs(cache, &source, platform(arch));
        let mut rootfs = self.blocking("fetching the root filesystem", fetch).await?;
        rootfs.env.extend(self.cell.setup.env.clone());
        self.record(&rootfs.packages);

        let (surveyed, setup) = (rootfs.clone(), self.cell.setup.clone());
        let inspect = move |_: &Cache| survey::build(&surveyed, runtime, arch, &setup);
        let survey = self.blocking("inspecting the interpreter", inspect).await?;
        self.provenance.version = Some(survey.version.clone());

        let Venue::Qemu { kernel, .. } = &self.cell.venue else {
            return Ok((Findings::gather(&survey, None), None));
        };
        match self.boot(kernel, rootfs, &survey).await {
            Ok(run) => Ok((Findings::gather(&survey, Some(&run)), None)),
            Err(error) if matches!(error.downcast_ref(), Some(SurveyError::Extraction(..))) => Err(error),
            Err(error) => Ok((Findings::gather(&survey, None), Some(error))),
        }
    }

    async fn boot(&mut self, kernel: &Kernel, rootfs: Rootfs, survey: &Survey) -> Result<GuestRun> {
        let arch = self.cell.arch;
        let source = KernelSource::Debian { suite: kernel.debian.to_string(), flavour: None };
        let fetch = move |cache: &Cache| stackproof_images::kernel(cache, &source, platform(arch));
        let kernel = self.blocking("fetching the kernel", fetch).await?;
        self.record(&kernel.packages);
        self.provenance.kernel_release = Some(kernel.release.clone());

        let surveyed = kernel.clone();
        let kernel_facts =
            self.blocking("inspecting the kernel", move |_| survey::kernel(&surveyed, arch)).await?;
        let job = self.job(&rootfs, survey, &kernel_facts)?;

        let (packed, agent) = (kernel.clone(), agents::binary(arch)?);
        let initramfs =
            self.blocking("packing the agent", move |cache| packed.initramfs(cache, agent)).await?;
        let replaced = survey.replaced.clone();
        let disk = move |cache: &Cache| match replaced {
            Some(file) => rootfs.tree.replacing(cache, &[file])?.disk(cache),
            None => rootfs.tree.disk(cache),
        };
        let disk = self.blocking("making the disk", disk).await?;
        self.phase.enter("trying KVM");
        let accelerator =
            qemu::accelerator(arch, &kernel.image, &initramfs, self.pipeline.cache.root()).await;
        self.provenance.accelerator = Some(accelerator);

        let Timeouts { boot, workload } = self.pipeline.timeouts;
        let machine = Machine {
            arch,
            kernel: kernel.image,
            initramfs,
            disk,
            accelerator,
            console_log: self.folder.console(),
            deadlines: Deadlines { boot: seconds(boot), workload: seconds(workload) },
            fault: self.pipeline.fault,
        };
        let evidence = qemu::run(&machine, &job, |doing| self.phase.enter(doing)).await?;
        write_json(&self.folder.evidence(), &evidence)?;
        let lacking = evidence.runs.iter().map(|run| match &run.outcome {
            Outcome::Unsupported(reason) => Some(reason.as_str()),
            _ => None,
        });
        if let Some(reasons) = lacking.collect::<Option<Vec<_>>>() {
            bail!("no workload ran: {}; select another workload or build", reasons.join(", "));
        }

        let expected = Expected {
            arch,
            kernel_release: Some(kernel.release.clone()),
            os_release: Some(survey.os_release.clone()),
            module_hash: survey.module_hash,
            used_facts: survey.shown_by_stacks.iter().cloned().collect(),
        };
        let all_workloads = self.cell.has_all_workloads;
        Ok(GuestRun { job, all_workloads, expected, kernel_release: kernel.release, kernel_facts, evidence })
    }

    fn job(&self, rootfs: &Rootfs, survey: &Survey, kernel_facts: &Facts) -> Result<Job> {
        let Some(&Value::Number(tpbase)) = kernel_facts.get(TPBASE).map(|fact| &fact.value) else {
            bail!("the kernel gave no {TPBASE}");
        };
        let (command, module) = (survey.command.clone(), survey.module.clone());
        let mut job = Job {
            env: rootfs.env.iter().cloned().collect(),
            tpbase: Some(tpbase.cast_unsigned()),
            workloads: self.cell.workloads.clone(),
            // The agent gives up first, because it can say why a workload did not park.
            patience: seconds(self.pipeline.timeouts.workload) / 3,
            ..Job::new(self.cell.runtime, command, module, survey.blueprint.clone())
        };
        match self.pipeline.fault {
            Some(Fault::SilentSampler) => job.hertz = 0,
            Some(Fault::WrongOffset) => job.blueprint = job.blueprint.skewed(),
            Some(Fault::MuteGuest) | None => {}
        }
        Ok(job)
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

fn platform(arch: Arch) -> Platform {
    match arch {
        Arch::X86_64 => Platform::Amd64,
        Arch::Aarch64 => Platform::Arm64,
    }
}

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count.into())
}
