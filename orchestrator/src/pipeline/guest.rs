//! The part of a cell that happens in a VM or a container.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use stackproof_guest::{Evidence, Job, Outcome};
use stackproof_images::{Cache, KernelSource, Rootfs, Tree, engine::Engine};
use stackproof_profiler::Blueprint;

use super::Attempt;
use crate::{
    backend::{
        Deadlines, Fault, agents,
        docker::{self, Container},
        host::{self, platform},
        qemu::{self, Machine},
    },
    capture::Capture,
    judge::{GuestRun, guest::Expected},
    matrix::{Cell, DEFAULT_MEMORY, Timeouts, Venue},
    results::write_json,
    survey::{self, Build, KernelSurvey},
};

/// Where a guest will run. It is asked for first, so that nothing is fetched for a cell that cannot.
pub(super) enum Site {
    Vm(KernelSource),
    Container(Engine),
}

impl Site {
    pub(super) async fn of(cell: &Cell) -> Result<Option<Self>> {
        let site = match &cell.venue {
            Venue::Static => return Ok(None),
            Venue::Docker => host::engine_for(cell.arch).await.map(Self::Container),
            Venue::Qemu { kernel, .. } => {
                host::cannot_boot(cell.arch).map_or(Ok(Self::Vm(kernel.clone())), Err)
            }
        };
        site.map(Some).map_err(|reason| anyhow!(reason))
    }
}

impl Attempt<'_> {
    pub(super) async fn visit(&mut self, site: Site, rootfs: Rootfs, build: &Build) -> Result<GuestRun> {
        let (mut job, arch) = (self.job(&rootfs, build), self.cell.arch);
        let mut files = Vec::from_iter(build.replaced.clone());
        for profiler in self.cell.profilers.clone() {
            let packed = self
                .blocking("packing a profiler", move |cache| survey::profiler::pack(cache, &profiler, arch))
                .await?;
            self.profiler_hashes.push(packed.sha256);
            job.externals.push(packed.external);
            files.extend(packed.files);
        }
        let add = move |cache: &Cache| {
            if files.is_empty() { Ok(rootfs.tree) } else { rootfs.tree.replacing(cache, &files) }
        };
        let tree = self.blocking("adding files to the root filesystem", add).await?;
        let (mut evidence, kernel) = match site {
            Site::Container(engine) => (self.contain(engine, tree, &job).await?, None),
            Site::Vm(kernel) => {
                self.boot(kernel, tree, &mut job).await.map(|(evidence, kernel)| (evidence, Some(kernel)))?
            }
        };
        self.provenance.kernel_release = Some(evidence.guest.kernel_release.clone());
        self.capture = job
            .blueprint
            .as_ref()
            .and_then(|blueprint| Capture::take(self.cell.id(), job.runtime, blueprint, &mut evidence));
        write_json(&self.folder.evidence(), &evidence)?;
        let lacking = evidence.runs.iter().map(|run| match &run.outcome {
            Outcome::Unsupported(reason) => Some(reason.as_str()),
            _ => None,
        });
        if let Some(reasons) = lacking.collect::<Option<Vec<_>>>().filter(|_| job.terminal.is_none()) {
            bail!("no workload ran: {}; select another workload or build", reasons.join(", "));
        }

        let expected = Expected {
            arch: self.cell.arch,
            kernel_release: kernel.as_ref().map(|kernel| kernel.release.clone()),
            os_release: build.os_release.clone(),
            module_hash: build.module_hash,
            used_facts: build.survey.iter().flat_map(|survey| survey.shown_by_stacks.clone()).collect(),
        };
        Ok(GuestRun { job, all_workloads: self.cell.has_all_workloads, expected, kernel, evidence })
    }

    async fn contain(&mut self, engine: Engine, tree: Tree, job: &Job) -> Result<Evidence> {
        let agent = [(docker::AGENT, agents::binary(self.cell.arch)?)];
        let tar = self.blocking("packing the root filesystem", move |cache| tree.tar(cache, &agent)).await?;
        let container = Container { engine, console_log: self.folder.console(), deadlines: self.deadlines() };
        let (evidence, capabilities) = container.run(tar, job, |doing| self.phase.enter(doing)).await?;
        self.provenance.capabilities = capabilities.into_iter().map(String::from).collect();
        Ok(evidence)
    }

    async fn boot(
        &mut self,
        source: KernelSource,
        tree: Tree,
        job: &mut Job,
    ) -> Result<(Evidence, KernelSurvey)> {
        let arch = self.cell.arch;
        let fetch = move |cache: &Cache| stackproof_images::kernel(cache, &source, platform(arch));
        let kernel = self.blocking("fetching the kernel", fetch).await?;
        self.record(&kernel.packages);
        let surveyed = kernel.clone();
        let surveyed =
            self.blocking("inspecting the kernel", move |_| survey::kernel(&surveyed, arch)).await?;
        self.provenance.kernel_release = Some(surveyed.release.clone());
        job.tpbase = Some(surveyed.tpbase);

        let (packed, agent) = (kernel.clone(), agents::binary(arch)?);
        let initramfs =
            self.blocking("packing the agent", move |cache| packed.initramfs(cache, agent)).await?;
        let disk = self.blocking("making the disk", move |cache| tree.disk(cache)).await?;
        self.phase.enter("trying KVM");
        let accelerator =
            qemu::accelerator(arch, &kernel.image, &initramfs, self.pipeline.cache.root()).await;
        self.provenance.accelerator = Some(accelerator);
        self.provenance.qemu = qemu::version(arch).await;

        let machine = Machine {
            arch,
            kernel: kernel.image,
            initramfs,
            disk,
            memory: self
                .cell
                .profilers
                .iter()
                .map(|profiler| profiler.memory)
                .max()
                .unwrap_or(DEFAULT_MEMORY),
            accelerator,
            console_log: self.folder.console(),
            deadlines: self.deadlines(),
            fault: self.pipeline.fault,
        };
        Ok((qemu::run(&machine, job, |doing| self.phase.enter(doing)).await?, surveyed))
    }

    fn job(&self, rootfs: &Rootfs, build: &Build) -> Job {
        let blueprint =
            build.survey.as_ref().ok().filter(|_| self.cell.own).map(|survey| survey.blueprint.clone());
        let mut job = Job {
            env: rootfs.env.iter().cloned().collect(),
            workloads: self.cell.workloads.clone(),
            terminal: self.pipeline.terminal,
            // The agent gives up first, because it can say why a workload did not park.
            patience: Duration::from_secs(self.pipeline.timeouts.workload.into()) / 3,
            ..Job::new(self.cell.runtime, build.command.clone(), build.module.clone(), blueprint)
        };
        match self.pipeline.fault {
            Some(Fault::SilentSampler) => job.hertz = 0,
            Some(Fault::WrongOffset) => job.blueprint = job.blueprint.map(Blueprint::skewed),
            Some(Fault::RefusedProgram) => job.provoke_verifier = true,
            Some(Fault::MuteGuest) | None => {}
        }
        job
    }

    /// Each other profiler gets as long again, and its own time on top, so that the agent is the one to see it hang.
    fn deadlines(&self) -> Deadlines {
        let Timeouts { boot, workload } = self.pipeline.timeouts;
        let others = self
            .cell
            .profilers
            .iter()
            .map(|profiler| 2 * u64::from(workload) + 8 * u64::from(profiler.external.seconds));
        let [boot, workload] =
            [boot, workload].map(|own| Duration::from_secs(u64::from(own) + others.clone().sum::<u64>()));
        Deadlines { boot, workload }
    }
}
