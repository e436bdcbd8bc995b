//! Makes a VM or a container ready for a cell, and runs a job in it.

use std::{collections::BTreeMap, fs::File, time::Instant};

use anyhow::{Result, anyhow, bail};
use stackproof_guest::{Evidence, Job, SubjectCommands};
use stackproof_images::{Cache, KernelSource, Tree, engine::Engine};

use super::{context::CellContext, job::deadlines, saved_evidence::SavedEvidence};
use crate::{
    backend::{
        GuestJob, agents,
        docker::{self, Container},
        host,
        qemu::{self, Accelerator, BootFiles, EarlyDaemon, Machine},
    },
    matrix::{Backend, Cell},
    survey::{KernelSurvey, survey_kernel},
};

/// A backend that this machine has been found to offer.
pub(super) enum AvailableBackend {
    Qemu(KernelSource),
    Docker(Engine),
}

/// A guest that has all its files, and only has to be started.
pub(super) enum ReadyGuest {
    Vm {
        machine: Box<Machine>,
        kernel: KernelSurvey,
    },
    Container {
        container: Container,
        root_tar: File,
    },
}

/// What a guest said, and how it ended. One that broke down may have said something first.
pub(super) struct GuestOutcome {
    pub evidence: Option<Evidence>,
    pub ended: Result<()>,
}

impl AvailableBackend {
    /// Gives `None` for the static backend, which has no guest.
    pub async fn of(cell: &Cell) -> Result<Option<Self>> {
        match &cell.backend {
            Backend::Static => Ok(None),
            Backend::Docker => {
                let engine = host::engine_for(cell.arch)
                    .await
                    .map_err(|why| anyhow!(why))?;
                Ok(Some(Self::Docker(engine)))
            }
            Backend::Qemu { kernel, .. } => match host::cannot_boot(cell.arch) {
                Some(why) => bail!(why),
                None => Ok(Some(Self::Qemu(kernel.clone()))),
            },
        }
    }

    pub async fn prepare(
        self,
        context: &mut CellContext<'_>,
        tree: Tree,
        job: &Job,
    ) -> Result<ReadyGuest> {
        match self {
            Self::Qemu(kernel) => prepare_vm(context, kernel, tree, job).await,
            Self::Docker(engine) => {
                let agent = [(docker::AGENT, agents::binary(context.cell.arch)?)];
                let pack = move |cache: &Cache| tree.tar(cache, &agent);
                Ok(ReadyGuest::Container {
                    root_tar: context
                        .blocking("packing the root filesystem", pack)
                        .await?,
                    container: Container {
                        engine,
                        console_log: context.folder.console(),
                    },
                })
            }
        }
    }
}

async fn prepare_vm(
    context: &mut CellContext<'_>,
    source: KernelSource,
    tree: Tree,
    job: &Job,
) -> Result<ReadyGuest> {
    let CellContext { cell, pipeline, .. } = *context;
    let arch = cell.arch;
    let supply = context.supply();
    let fetch = move |cache: &Cache| supply.kernel(cache, &source);
    let kernel = context.blocking("fetching the kernel", fetch).await?;
    context.note_packages(&kernel.packages);

    let agent = agents::binary(arch)?;
    let to_survey = kernel.clone();
    let cache = context.cache.clone();
    let survey = move || survey_kernel(&cache, &to_survey, arch, agent);
    let surveyed = context.surveying("inspecting the kernel", survey).await?;
    context.provenance.kernel_release = Some(surveyed.release.clone());

    let image = kernel.file_to_boot();
    let pack = move |cache: &Cache| kernel.initramfs(cache, agent);
    let initramfs = context.blocking("packing the agent", pack).await?;
    let mut daemon = early_daemon(job, &tree)?;
    let disk = context
        .blocking("making the disk", move |cache| tree.disk(cache))
        .await?;
    context.phase.enter("trying KVM");
    let files = BootFiles {
        kernel: &image,
        initramfs: &initramfs,
    };
    let choice = pipeline.accelerator;
    let (accelerator, obstacle) = choice.settle(arch, files, pipeline.cache.root()).await?;
    context.provenance.accelerator = Some(accelerator);
    context.provenance.emulated_because = obstacle;
    context.provenance.qemu = qemu::version(arch).await;

    if let Some(daemon) = &mut daemon {
        daemon.job.is_emulated = accelerator == Accelerator::Tcg;
    }

    let needed_memory = cell.subjects.iter().map(|subject| subject.memory);
    let machine = Machine {
        arch,
        kernel: image,
        initramfs,
        disk,
        memory: needed_memory.fold(pipeline.memory, u32::max),
        accelerator,
        console_log: context.folder.console(),
        snapshots: (!pipeline.cold_boot).then(|| context.cache.clone()),
        fault: pipeline.fault,
        daemon,
    };
    Ok(ReadyGuest::Vm {
        machine: machine.into(),
        kernel: surveyed,
    })
}

/// A guest starts one profiler early. Any other starts with the first workload.
fn early_daemon(job: &Job, tree: &Tree) -> Result<Option<EarlyDaemon>> {
    let subject = job.subjects.iter().find(|subject| subject.starts_early);
    let Some(subject) = subject.filter(|_| job.terminal.is_none()) else {
        return Ok(None);
    };
    let program = std::fs::read(tree.host_path(subject.program[0].as_ref())?)?;
    let of_any_language = SubjectCommands {
        separators: BTreeMap::new(),
        ..subject.clone()
    };
    let job = Job {
        subjects: vec![of_any_language],
        patience: job.patience,
        ..Job::default()
    };
    Ok(Some(EarlyDaemon { job, program }))
}

impl ReadyGuest {
    pub fn kernel(&self) -> Option<&KernelSurvey> {
        match self {
            Self::Vm { kernel, .. } => Some(kernel),
            Self::Container { .. } => None,
        }
    }

    /// Starts the guest, unless its evidence is saved and may be reused.
    pub async fn run(self, context: &mut CellContext<'_>, job: &Job) -> GuestOutcome {
        let saved = match &self {
            Self::Vm { machine, .. } => {
                SavedEvidence::of(machine, context.provenance.qemu.as_deref(), job)
            }
            // Nothing tells whether the engine's kernel and its settings are as they were.
            Self::Container { .. } => None,
        };
        context.saved_evidence.clone_from(&saved);
        let Some(saved) = saved else {
            return self.start(context, job).await;
        };
        let console = context.folder.console();
        if context.pipeline.reuses
            && let Some((time, evidence)) = saved.load(&context.cache, &console)
        {
            context.provenance.reused_from = Some(time);
            return GuestOutcome {
                evidence: Some(evidence),
                ended: Ok(()),
            };
        }
        let outcome = self.start(context, job).await;
        if let (Some(evidence), Ok(())) = (outcome.evidence.clone(), &outcome.ended) {
            let save = move |cache: &Cache| saved.replace(cache, &evidence, &console);
            // A cache that is full or read-only costs only the next run's time.
            if let Err(error) = context.blocking("saving the evidence", save).await {
                tracing::info!("{error:#}");
            }
        }
        outcome
    }

    async fn start(self, context: &mut CellContext<'_>, job: &Job) -> GuestOutcome {
        let CellContext {
            pipeline, phase, ..
        } = *context;
        phase.enter("waiting for its turn");
        let asked = Instant::now();
        let _slot = pipeline.guest_slots.acquire().await;
        context.waited += asked.elapsed();

        let mut guest_job = GuestJob {
            job,
            deadlines: deadlines(pipeline.timeouts, job),
            progress: &|doing| phase.enter(doing),
            evidence: None,
        };
        let provenance = &mut context.provenance;
        let ended = match self {
            Self::Vm { machine, .. } => machine.run(&mut guest_job, &mut provenance.start).await,
            Self::Container {
                container,
                root_tar,
            } => {
                let granted = container.run(root_tar, &mut guest_job).await;
                granted.map(|granted| {
                    provenance.capabilities = granted.into_iter().map(String::from).collect();
                })
            }
        };
        GuestOutcome {
            evidence: guest_job.evidence,
            ended: ended.map_err(Into::into),
        }
    }
}
