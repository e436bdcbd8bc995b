//! Runs a job in a QEMU virtual machine, with the agent as its init.

mod accelerator;
mod command;

use std::{io::Write, path::PathBuf, process::Command, time::Duration};

use stackproof_guest::{Evidence, Job};
use stackproof_profiler::Arch;
use tokio::{
    process::{ChildStdin, ChildStdout},
    time::timeout,
};

pub use accelerator::{Accelerator, accelerator, version};
pub(super) use command::emulator;

use super::{
    Deadlines, Fault, GuestError,
    console::Console,
    session::{Mishap, Session, SessionError},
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
    pub deadlines: Deadlines,
    pub fault: Option<Fault>,
}

/// QEMU is gone when this returns, or is dropped.
pub async fn run(machine: &Machine, job: &Job, progress: impl Fn(&str)) -> Result<Evidence, GuestError> {
    let log = super::create_log(&machine.console_log)?;
    let mut qemu =
        command::boot(machine.arch, machine.accelerator, &machine.kernel, &machine.initramfs, machine.memory);
    command::attach_disk(&mut qemu, &machine.disk);
    command::attach_port(&mut qemu, if machine.fault == Some(Fault::MuteGuest) { "null" } else { "stdio" });
    supervise(qemu, log, async |session| session.run(job, machine.deadlines, progress).await).await
}

/// Runs QEMU for as long as `talk` takes, and keeps its console.
async fn supervise<T>(
    qemu: Command,
    log: impl Write,
    talk: impl AsyncFnOnce(&mut Session<ChildStdout, ChildStdin>) -> Result<T, SessionError>,
) -> Result<T, GuestError> {
    tracing::debug!("starting {qemu:?}");
    let program = qemu.get_program().display().to_string();
    let cannot_start = |why: String| GuestError::before_start(format!("cannot start {program}: {why}"));
    let started = tokio::process::Command::from(qemu).kill_on_drop(true).spawn();
    let mut child = started.map_err(|error| cannot_start(error.to_string()))?;
    let streams = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((to_agent, from_agent), mut output) =
        streams.ok_or_else(|| cannot_start("it has no pipes".into()))?;

    let mut console = Console::new(log);
    let mut session = Session { from_agent, to_agent };
    let result = {
        let mut talk = std::pin::pin!(talk(&mut session));
        tokio::select! {
            ended = &mut talk => ended,
            () = console.follow(&mut output) => talk.await,
        }
    };
    let status = match result {
        Err(SessionError { mishap: Mishap::Gone, .. }) => {
            timeout(GRACE, child.wait()).await.ok().and_then(Result::ok)
        }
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
        GuestError { reason: format!("{error}{}", ending.unwrap_or_default()), console }
    })
}
