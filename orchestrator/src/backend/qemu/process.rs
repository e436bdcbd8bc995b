//! Starts QEMU, follows its console and makes sure that it ends.

use std::{io::Write, process::Command, time::Duration};

use tokio::{
    process::{ChildStdin, ChildStdout},
    time::timeout,
};

use crate::backend::{
    console::Console,
    error::GuestError,
    session::{GuestFailure, Session, SessionError},
};

/// How long QEMU gets to end by itself, to die, and to close its console.
const GRACE: Duration = Duration::from_secs(2);

/// Runs QEMU for as long as `talk` takes, and keeps its console.
pub(super) async fn supervise<T>(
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
    // Nothing on the disk is needed any more, so nothing is lost by killing QEMU.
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
