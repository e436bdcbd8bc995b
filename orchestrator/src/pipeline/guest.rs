//! The part of a cell that happens in a VM or a container.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use stackproof_guest::{Evidence, Job, Outcome};
use stackproof_images::{Cache, KernelSource, Rootfs, Tree, engine::Engine};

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
    matrix::{Cell, Venue},
    results::write_json,
    survey::{self, KernelSurvey, Survey},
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
    pub(super) async fn visit(&mut self, site: Site, rootfs: Rootfs, survey: &Survey) -> Result<GuestRun> {
        let mut job = self.job(&rootfs, survey);
        let tree = match survey.replaced.clone() {
            Some(file) => {
                self.blocking("stripping", move |cache| rootfs.tree.replacing(cache, &[file])).await?
            }
            None => rootfs.tree,
        };
        let (mut evidence, kernel) = match site {
            Site::Container(engine) => (self.contain(engine, tree, &job).await?, None),
            Site::Vm(kernel) => {
                self.boot(kernel, tree, &mut job).await.map(|(evidence, kernel)| (evidence, Some(kernel)))?
            }
        };
        self.provenance.kernel_release = Some(evidence.guest.kernel_release.clone());
        self.capture = Capture::take(self.cell.id(), job.runtime, &job.blueprint, &mut evidence);
        write_json(&self.folder.evidence(), &evidence)?;
        let lacking = evidence.runs.iter().map(|run| match &run.outcome {
            Outcome::Unsupported(reason) => Some(reason.as_str()),
            _ => None,
        });
        if let Some(reasons) = lacking.collect::<Option<Vec<_>>>() {
            bail!("no workload ran: {}; select another workload or build", reasons.join(", "));
        }

        let expected = Expected {
            arch: self.cell.arch,
            kernel_release: kernel.as_ref().map(|kernel| kernel.release.clone()),
            os_release: survey.os_release.clone(),
            module_hash: survey.module_hash,
            used_facts: survey.shown_by_stacks.iter().cloned().collect(),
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
            accelerator,
            console_log: self.folder.console(),
            deadlines: self.deadlines(),
            fault: self.pipeline.fault,
        };
        Ok((qemu::run(&machine, job, |doing| self.phase.enter(doing)).await?, surveyed))
    }

    fn job(&self, rootfs: &Rootfs, survey: &Survey) -> Job {
        let (command, module) = (survey.command.clone(), survey.module.clone());
        let mut job = Job {
            env: rootfs.env.iter().cloned().collect(),
            workloads: self.cell.workloads.clone(),
            // The agent gives up first, because it can say why a workload did not park.
            patience: self.deadlines().workload / 3,
            ..Job::new(self.cell.runtime, command, module, survey.blueprint.clone())
        };
        match self.pipeline.fault {
            Some(Fault::SilentSampler) => job.hertz = 0,
            Some(Fault::WrongOffset) => job.blueprint = job.blueprint.skewed(),
            Some(Fault::RefusedProgram) => job.provoke_verifier = true,
            Some(Fault::MuteGuest) | None => {}
        }
        job
    }

    fn deadlines(&self) -> Deadlines {
        let (timeouts, seconds) = (self.pipeline.timeouts, |count: u32| Duration::from_secs(count.into()));
        Deadlines { boot: seconds(timeouts.boot), workload: seconds(timeouts.workload) }
    }
}
