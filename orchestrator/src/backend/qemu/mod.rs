//! Runs a job in a QEMU virtual machine, with the agent as its init.

mod accelerator;
mod command;
mod lent_settings;
mod process;
mod snapshot;
mod steps;
mod trials;

use std::{path::PathBuf, process::Command, time::Instant};

use stackproof_guest::Job;
use stackproof_images::Cache;
use stackproof_profiler::Arch;

pub use accelerator::{
    AcceleratorChoice, BootFiles, last_failure_of_kvm, version, why_kvm_is_closed,
};
pub use command::Accelerator;
pub use command::DEFAULT_MEMORY;
pub(super) use command::emulator;
pub use steps::StepsVm;

use self::{process::supervise, snapshot::Snapshot};
use super::{console::create_log, error::GuestError, fault::InjectedFault, job::GuestJob};

#[derive(Clone, Debug)]
pub struct Machine {
    pub arch: Arch,
    /// The kernel's uncompressed image.
    pub kernel: PathBuf,
    pub initramfs: PathBuf,
    pub disk: PathBuf,
    /// The guest's memory, in MiB.
    pub memory: u32,
    pub accelerator: Accelerator,
    pub console_log: PathBuf,
    /// The cache that keeps booted guests. Without it, the guest boots and is not saved.
    pub snapshots: Option<Cache>,
    pub fault: Option<InjectedFault>,
    pub daemon: Option<EarlyDaemon>,
}

/// A whole-system profiler that starts before the guest is saved, so that only one guest waits for it.
#[derive(Clone, Debug)]
pub struct EarlyDaemon {
    /// It has the profiler as its one subject, and nothing of any build.
    pub job: Job,
    pub program: Vec<u8>,
}

/// How a guest came to be ready.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Start {
    pub restored: bool,
    pub seconds: f64,
}

impl Machine {
    /// QEMU is gone when this returns, or is dropped. `start` is set once the guest is ready.
    pub async fn run(
        &self,
        guest_job: &mut GuestJob<'_>,
        start: &mut Option<Start>,
    ) -> Result<(), GuestError> {
        *start = None;
        let snapshot = self.snapshot().await;
        let mut qemu = self.with_disk();
        let began = Instant::now();
        if let Some(snapshot) = &snapshot
            && let Some(_state) = snapshot.restore_in(&mut qemu).await
        {
            (guest_job.progress)("restoring");
            let ended = supervise(qemu, create_log(&self.console_log)?, async |session| {
                session
                    .wake(guest_job.deadlines.boot.min(snapshot::DEADLINE))
                    .await?;
                *start = Some(Start {
                    restored: true,
                    seconds: began.elapsed().as_secs_f64(),
                });
                session.run(guest_job).await
            });
            match ended.await {
                Err(error) if start.is_none() => {
                    tracing::info!("booting, because the snapshot does not work: {error}")
                }
                ended => return ended,
            }
        }
        self.boot(snapshot, guest_job, start).await
    }

    async fn boot(
        &self,
        snapshot: Option<Snapshot>,
        guest_job: &mut GuestJob<'_>,
        start: &mut Option<Start>,
    ) -> Result<(), GuestError> {
        (guest_job.progress)("booting");
        let mut qemu = self.with_disk();
        let began = Instant::now();
        let mut saver = snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.prepare(&mut qemu).ok());
        let ended = supervise(qemu, create_log(&self.console_log)?, async |session| {
            session.ready(guest_job.deadlines.boot).await?;
            let mut is_worth_saving = true;
            if let Some(EarlyDaemon { job, program }) = &self.daemon {
                (guest_job.progress)("starting its profiler");
                is_worth_saving = session
                    .start_daemon(job, program, guest_job.deadlines.boot)
                    .await?;
            }
            *start = Some(Start {
                restored: false,
                seconds: began.elapsed().as_secs_f64(),
            });
            if let Some(saver) = saver.as_mut().filter(|_| is_worth_saving) {
                saver.save().await;
            }
            session.run(guest_job).await
        });
        ended.await?;
        if let Some((snapshot, saver)) = snapshot.zip(saver) {
            snapshot.keep(saver).await;
        }
        Ok(())
    }

    async fn snapshot(&self) -> Option<Snapshot> {
        let cache = self.snapshots.clone()?;
        let mut host = match self.accelerator {
            Accelerator::Tcg => version(self.arch).await?,
            // The state is that of this very processor, and a cache may move to another host.
            Accelerator::Kvm => accelerator::describe_host().await,
        };
        if let Some(EarlyDaemon { job, program }) = &self.daemon {
            host += &format!(" {:?} {}", job.subjects, stackproof_guest::hash(program));
        }
        Some(Snapshot::of(cache, &self.command(), &host))
    }

    /// Gives the part of QEMU's command line that a snapshot depends on.
    fn command(&self) -> Command {
        let mut qemu = command::boot(
            self.arch,
            self.accelerator,
            &self.kernel,
            &self.initramfs,
            self.memory,
        );
        command::attach_port(
            &mut qemu,
            if self.fault == Some(InjectedFault::MuteGuest) {
                "null"
            } else {
                "stdio"
            },
        );
        qemu
    }

    fn with_disk(&self) -> Command {
        let mut qemu = self.command();
        command::attach_disk(&mut qemu, &self.disk);
        qemu
    }
}
