//! The part of a cell that happens in a VM or a container.

use std::{
    fs::File,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use stackproof_guest::{Evidence, Job, Outcome};
use stackproof_images::{Cache, KernelSource, Rootfs, Tree, engine::Engine};
use stackproof_profiler::{Blob, Blueprint, hooks::Patch};

use super::attempt::{Attempt, ROOM_TO_SURVEY};
use crate::{
    backend::{
        Deadlines, GuestJob, InjectedFault, agents,
        docker::{self, Container},
        host::{self, platform},
        qemu::{self, Machine},
    },
    capture::Capture,
    judge::{GuestRun, guest::Expected},
    matrix::{Backend, Cell, Timeouts},
    native::Scene,
    results::write_json,
    survey::{self, Build, KernelSurvey},
};

/// Where a guest will run. It is asked for first, so that nothing is fetched for a cell that cannot.
pub(super) enum Site {
    Vm(KernelSource),
    Container(Engine),
}

/// One that has all its files, and only has to be started.
enum Guest {
    Vm(Machine),
    /// With its root filesystem.
    Container(Container, File),
}

impl Site {
    pub(super) async fn of(cell: &Cell) -> Result<Option<Self>> {
        let site = match &cell.backend {
            Backend::Static => return Ok(None),
            Backend::Docker => host::engine_for(cell.arch).await.map(Self::Container),
            Backend::Qemu { kernel, .. } => {
                host::cannot_boot(cell.arch).map_or(Ok(Self::Vm(kernel.clone())), Err)
            }
        };
        site.map(Some).map_err(|reason| anyhow!(reason))
    }
}

impl Attempt<'_> {
    /// A guest that broke down after some workloads gives their run, and then the error.
    pub(super) async fn visit(
        &mut self,
        site: Site,
        rootfs: Rootfs,
        build: &Build,
    ) -> Result<(GuestRun, Result<()>)> {
        self.profiler_hashes.clear();
        let (mut job, arch) = (self.job(&rootfs, build), self.cell.arch);
        let mut files = Vec::from_iter(build.replaced.clone());
        for profiler in self.cell.profilers.clone() {
            let packed = self
                .blocking("packing a profiler", move |cache| {
                    survey::profiler::pack(cache, &profiler, arch)
                })
                .await?;
            self.profiler_hashes.push(packed.sha256);
            job.externals.push(packed.external);
            files.extend(packed.files);
        }
        let add = move |cache: &Cache| {
            if files.is_empty() {
                Ok(rootfs.tree)
            } else {
                rootfs.tree.replacing(cache, &files)
            }
        };
        let tree = self
            .blocking("adding files to the root filesystem", add)
            .await?;
        let files = tree.clone();
        let (guest, kernel) = match site {
            Site::Container(engine) => (self.container(engine, tree).await?, None),
            Site::Vm(kernel) => self
                .machine(kernel, tree)
                .await
                .map(|(machine, kernel)| (machine, Some(kernel)))?,
        };
        job.tpbase = kernel.as_ref().map(|kernel| kernel.tpbase);
        let (evidence, ended) = self.run(guest, &job).await;
        let has_run = |evidence: &Evidence| {
            evidence
                .runs
                .iter()
                .any(|run| !matches!(run.outcome, Outcome::Unsupported(_)))
        };
        let Some(mut evidence) = evidence.filter(|evidence| ended.is_ok() || has_run(evidence))
        else {
            return Err(ended.err().unwrap_or(anyhow!("the guest gave no evidence")));
        };
        job.workloads.truncate(evidence.runs.len());
        self.provenance.kernel_release = Some(evidence.guest.kernel_release.clone());
        let mut scenes = Scene::take_all(&job, &mut evidence);
        let complete = move |_: &Cache| {
            scenes
                .iter_mut()
                .for_each(|scene| scene.complete(&files, agents::bridge(arch)));
            anyhow::Ok(scenes)
        };
        let scenes = self.blocking("unwinding", complete).await?;
        self.capture = Capture::take(self.cell.id(), &job, &mut evidence, scenes.clone());
        write_json(&self.folder.evidence(), &evidence)?;
        let lacking = evidence.runs.iter().map(|run| match &run.outcome {
            Outcome::Unsupported(reason) => Some(reason.as_str()),
            _ => None,
        });
        if let Some(reasons) = lacking
            .collect::<Option<Vec<_>>>()
            .filter(|_| job.terminal.is_none())
        {
            bail!(
                "no workload ran: {}; select another workload or build",
                reasons.join(", ")
            );
        }

        let expected = Expected {
            arch: self.cell.arch,
            kernel_release: kernel.as_ref().map(|kernel| kernel.release.clone()),
            os_release: build.os_release.clone(),
            module_hash: build.module_hash,
            used_facts: build
                .survey
                .iter()
                .flat_map(|survey| survey.shown_by_stacks.clone())
                .collect(),
        };
        Ok((
            GuestRun {
                job,
                all_workloads: self.cell.has_all_workloads && ended.is_ok(),
                expected,
                kernel,
                evidence,
                scenes,
            },
            ended,
        ))
    }

    async fn run(&mut self, guest: Guest, job: &Job) -> (Option<Evidence>, Result<()>) {
        let (phase, asked) = (self.phase, Instant::now());
        phase.enter("waiting for its turn");
        let _turn = self.pipeline.turns.acquire().await;
        self.waited += asked.elapsed();
        let mut guest_job = GuestJob {
            job,
            deadlines: self.deadlines(),
            progress: &|doing| phase.enter(doing),
            evidence: None,
        };
        let ended = match guest {
            Guest::Vm(machine) => {
                machine
                    .run(&mut guest_job, &mut self.provenance.start)
                    .await
            }
            Guest::Container(container, tar) => {
                container.run(tar, &mut guest_job).await.map(|granted| {
                    self.provenance.capabilities = granted.into_iter().map(String::from).collect();
                })
            }
        };
        (guest_job.evidence, ended.map_err(Into::into))
    }

    async fn container(&self, engine: Engine, tree: Tree) -> Result<Guest> {
        let agent = [(docker::AGENT, agents::binary(self.cell.arch)?)];
        let tar = self
            .blocking("packing the root filesystem", move |cache| {
                tree.tar(cache, &agent)
            })
            .await?;
        Ok(Guest::Container(
            Container {
                engine,
                console_log: self.folder.console(),
            },
            tar,
        ))
    }

    async fn machine(&mut self, source: KernelSource, tree: Tree) -> Result<(Guest, KernelSurvey)> {
        let arch = self.cell.arch;
        let fetch = move |cache: &Cache| stackproof_images::kernel(cache, &source, platform(arch));
        let kernel = self.blocking("fetching the kernel", fetch).await?;
        self.record(&kernel.packages);
        let (surveyed, one_at_a_time) = (kernel.clone(), ROOM_TO_SURVEY.acquire().await);
        let surveyed = self
            .blocking("inspecting the kernel", move |_| {
                survey::kernel(&surveyed, arch)
            })
            .await?;
        drop(one_at_a_time);
        self.provenance.kernel_release = Some(surveyed.release.clone());

        let (packed, agent) = (kernel.clone(), agents::binary(arch)?);
        let initramfs = self
            .blocking("packing the agent", move |cache| {
                packed.initramfs(cache, agent)
            })
            .await?;
        let disk = self
            .blocking("making the disk", move |cache| tree.disk(cache))
            .await?;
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
                .fold(self.pipeline.memory, u32::max),
            accelerator,
            console_log: self.folder.console(),
            snapshots: (!self.pipeline.cold_boot).then(|| self.cache.clone()),
            fault: self.pipeline.fault,
        };
        Ok((Guest::Vm(machine), surveyed))
    }

    fn job(&self, rootfs: &Rootfs, build: &Build) -> Job {
        let survey = build.survey.as_ref().ok().filter(|_| self.cell.own);
        let blueprint = survey.and_then(|survey| survey.blueprint.clone());
        let mut job = Job {
            env: rootfs.env.iter().cloned().collect(),
            workloads: self.cell.workloads.clone(),
            bridge: Blob(agents::bridge(self.cell.arch).into()),
            unwinds: survey.is_some(),
            patches: survey
                .map(|survey| survey.hooks.patches.clone())
                .unwrap_or_default(),
            terminal: self.pipeline.terminal,
            // The agent gives up first, because it can say why a workload did not park.
            patience: Duration::from_secs(self.pipeline.timeouts.workload.into()) / 3,
            ..Job::new(
                self.cell.runtime,
                build.command.clone(),
                build.module.clone(),
                blueprint,
            )
        };
        match self.pipeline.fault {
            Some(InjectedFault::SilentSampler) => job.hertz = 0,
            Some(InjectedFault::WrongOffset) => {
                job.blueprint = job.blueprint.map(Blueprint::skewed);
                job.patches.iter_mut().for_each(Patch::skew);
            }
            Some(InjectedFault::RefusedProgram) => job.provoke_verifier = true,
            Some(InjectedFault::MuteGuest) | None => {}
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
        let [boot, workload] = [boot, workload]
            .map(|own| Duration::from_secs(u64::from(own) + others.clone().sum::<u64>()));
        Deadlines { boot, workload }
    }
}
