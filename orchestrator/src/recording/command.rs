//! A command that `record` has started.

use std::{
    ffi::{OsStr, OsString},
    process,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use stackproof_profiler::sampler::{Moment, Tracer};
use tokio::{
    signal::unix::{self, SignalKind},
    task, time,
};

use super::process::is_root;

/// The time that a command has to end when it is asked to.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub struct Command {
    pub(super) tracer: Tracer,
    /// SIGCHLD comes whenever a traced process stops or ends.
    changes: unix::Signal,
}

impl Command {
    pub fn start(program: &OsStr, arguments: &[OsString], follows_children: bool) -> Result<Self> {
        let changes = unix::signal(SignalKind::child())?;
        let mut command = process::Command::new(program);
        command.args(arguments);
        // Under another tracer than root, a child could not run a setuid program such as sudo.
        let tracer = Tracer::spawn(command, follows_children && is_root())
            .with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Self { tracer, changes })
    }

    pub fn pid(&self) -> u32 {
        self.tracer.pid()
    }

    /// Lets one process that has stopped go on, or else waits until one may have.
    pub(super) async fn serve(&mut self, catch_up: impl FnOnce(u32, Moment)) {
        if self.tracer.serve(catch_up) {
            task::yield_now().await;
        } else {
            self.changes.recv().await;
        }
    }

    /// Asks the command to end, and kills it if it does not.
    pub async fn end(mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if !self.tracer.has_ended() {
                let _ =
                    Pid::from_raw(self.pid().cast_signed()).map(|pid| kill_process(pid, signal));
            }
            let ended = async {
                while !self.tracer.has_ended() {
                    if !self.tracer.serve(|_, _| ()) && !self.tracer.has_ended() {
                        self.changes.recv().await;
                    }
                }
            };
            let _ = time::timeout(GRACE, ended).await;
        }
    }
}
