//! Runs a job in a QEMU virtual machine, with the agent as its init.

mod accelerator;
mod command;
mod snapshot;

use std::{
    io::Write,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use stackproof_images::Cache;
use stackproof_profiler::Arch;
use tokio::{
    process::{ChildStdin, ChildStdout},
    time::timeout,
};

pub use accelerator::{Accelerator, accelerator, version};
pub(super) use command::emulator;

use self::snapshot::Snapshot;
use super::{
    GuestError, GuestJob, InjectedFault,
    console::Console,
    session::{GuestFailure, Session, SessionError},
};

/// How long QEMU gets to end by itself, to die, and to close its console.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Machine {
    pub arch: Arch,
    /// The uncompressed image.
    pub kernel: PathBuf,
    pub initramfs: PathBuf,
    pub disk: PathBuf,
    /// In MiB.
    pub memory: u32,
    pub accelerator: Accelerator,
    pub console_log: PathBuf,
    /// Where booted guests are kept. Without it, this one boots and is not saved.
    pub snapshots: Option<Cache>,
    pub fault: Option<InjectedFault>,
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
        let snapshot = Snapshot::of(self).await;
        let (mut qemu, began) = (self.with_disk(), Instant::now());
        if let Some(snapshot) = &snapshot
            && let Some(_state) = snapshot.restore_in(&mut qemu).await
        {
            (guest_job.progress)("restoring");
            let ended = supervise(
                qemu,
                super::create_log(&self.console_log)?,
                async |session| {
                    session
                        .wake(guest_job.deadlines.boot.min(snapshot::DEADLINE))
                        .await?;
                    *start = Some(Start {
                        restored: true,
                        seconds: began.elapsed().as_secs_f64(),
                    });
                    session.run(guest_job).await
                },
            );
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
        let (mut qemu, began) = (self.with_disk(), Instant::now());
        let mut saver = snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.prepare(&mut qemu).ok());
        let ended = supervise(
            qemu,
            super::create_log(&self.console_log)?,
            async |session| {
                session.ready(guest_job.deadlines.boot).await?;
                *start = Some(Start {
                    restored: false,
                    seconds: began.elapsed().as_secs_f64(),
                });
                if let Some(saver) = &mut saver {
                    saver.save().await;
                }
                session.run(guest_job).await
            },
        );
        ended.await?;
        if let Some((snapshot, saver)) = snapshot.zip(saver) {
            snapshot.keep(saver).await;
        }
        Ok(())
    }

    /// All that a snapshot depends on.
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

/// Runs QEMU for as long as `talk` takes, and keeps its console.
async fn supervise<T>(
    qemu: Command,
    log: impl Write,
    talk: impl AsyncFnOnce(&mut Session<ChildStdout, ChildStdin>) -> Result<T, SessionError>,
) -> Result<T, GuestError> {
    tracing::debug!("starting {qemu:?}");
    let program = qemu.get_program().display().to_string();
    let cannot_start =
        |why: String| GuestError::before_start(format!("cannot start {program}: {why}"));
    let started = tokio::process::Command::from(qemu)
        .kill_on_drop(true)
        .spawn();
    let mut child = started.map_err(|error| cannot_start(error.to_string()))?;
    let streams = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .zip(child.stderr.take());
    let ((to_agent, from_agent), mut output) =
        streams.ok_or_else(|| cannot_start("it has no pipes".into()))?;

    let mut console = Console::new(log);
    let mut session = Session {
        from_agent,
        to_agent,
    };
    let result = {
        let mut talk = std::pin::pin!(talk(&mut session));
        tokio::select! {
            ended = &mut talk => ended,
            () = console.follow(&mut output) => talk.await,
        }
    };
    let status = match result {
        Err(SessionError {
            failure: GuestFailure::Gone | GuestFailure::Torn,
            ..
        }) => timeout(GRACE, child.wait()).await.ok().and_then(Result::ok),
        _ => None,
    };
    // The disk is read-only, so nothing is lost by pulling the plug.
    if !matches!(timeout(GRACE, child.kill()).await, Ok(Ok(()))) && status.is_none() {
        tracing::warn!("{program} has not died of SIGKILL yet");
    }
    let _ = timeout(GRACE, console.follow(&mut output)).await;
    let console = console.finish();
    result.map_err(|error| {
        let ending = status
            .filter(|status| !status.success())
            .map(|status| format!("; {program} ended with {status}"));
        GuestError {
            reason: format!("{error}{}", ending.unwrap_or_default()),
            console,
        }
    })
}
