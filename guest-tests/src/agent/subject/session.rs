//! A subject through all the workloads of a cell.

use std::{collections::BTreeSet, process::ExitStatus, time::Duration};

use anyhow::{Context, Result, anyhow};
use rustix::time::{ClockId, clock_gettime};
use stackproof_guest::{Job, Mode, SUBJECT_HERTZ, SubjectCommands, SubjectOutput, Window};

use super::commands::Commands;
use crate::{child::Child, invocation::Invocation};

pub struct Subject<'a> {
    pub(super) job: &'a Job,
    pub described: &'a SubjectCommands,
    commands: Commands<'a>,
    /// A whole-system profiler, or why it did not start.
    daemon: Option<Result<Child>>,
    /// The processes that it was to sample.
    sampled_pids: BTreeSet<u32>,
}

/// The clock by which a whole-system profiler's samples are told apart.
pub fn monotonic_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default()
}

impl<'a> Subject<'a> {
    pub fn new(job: &'a Job, described: &'a SubjectCommands) -> Self {
        Self {
            job,
            described,
            commands: Commands::new(job, described),
            daemon: None,
            sampled_pids: BTreeSet::new(),
        }
    }

    pub fn version(&mut self) -> Option<SubjectOutput> {
        let answer = self.commands.ask(self.described.version.as_ref()?);
        self.commands.has_hung = false;
        Some(self.commands.output(answer))
    }

    pub fn offsets(&mut self, pid: u32) -> Option<SubjectOutput> {
        self.commands.placeholders.set("pid", pid);
        let answer = self.commands.ask(self.described.offsets.as_ref()?);
        Some(self.commands.output(answer))
    }

    /// Runs the command of a subject that attaches. Its output still lacks a turn.
    pub fn sample_for(&mut self, pid: u32, seconds: u32, hertz: u32) -> SubjectOutput {
        self.commands.placeholders.set("pid", pid);
        self.commands.placeholders.set_sampling(seconds, hertz);
        let profile = self.commands.sample(Duration::from_secs(seconds.into()));
        SubjectOutput {
            pid: Some(pid),
            ..self.commands.output(profile)
        }
    }

    /// Whether the subject samples for as long as it is asked to.
    pub(super) fn is_timed(&self) -> bool {
        self.described.mode != Mode::Attach
            || self.described.takes("{seconds}")
            || self.commands.is_daemon()
    }

    /// How a workload starts that this subject is to sample at this rate.
    pub fn invocation(
        &mut self,
        plain: Invocation,
        seconds: u32,
        hertz: u32,
    ) -> Result<Invocation> {
        self.commands.placeholders.set_sampling(seconds, hertz);
        if self.described.mode == Mode::Launch {
            self.commands.clear()?;
        }
        Ok(self.commands.placeholders.workload(plain))
    }

    /// The output of a launched subject, whose workload was told to end. It has no `status` if it
    /// did not. `printed` is what the two printed.
    pub fn output_at_end(&mut self, status: Option<ExitStatus>, printed: &str) -> SubjectOutput {
        self.commands.has_hung |= status.is_none();
        let profile = status
            .context("it hung as the workload ended")
            .and_then(|status| self.commands.profile_after_interrupt(status));
        let mut output = self.commands.output(profile);
        output.log.insert_str(0, printed);
        output
    }

    /// The output of a turn that came to nothing.
    pub fn failure(&mut self, error: anyhow::Error) -> SubjectOutput {
        self.commands.output(Err(error))
    }

    /// Starts a whole-system profiler, unless it has been started.
    pub fn start_daemon(&mut self) {
        if self.described.mode == Mode::System && self.daemon.is_none() {
            let placeholders = &mut self.commands.placeholders;
            placeholders.set_sampling(self.described.seconds, SUBJECT_HERTZ);
            self.daemon = Some(self.commands.start_sampling());
        }
    }

    /// The output of a whole-system profiler's turn, which began at `start` and ends now.
    pub fn window(&mut self, pids: BTreeSet<u32>, start: Duration) -> SubjectOutput {
        self.sampled_pids.extend(&pids);
        SubjectOutput {
            profiler: self.described.name.clone(),
            window: Some(Window {
                pids,
                time: start..monotonic_time(),
            }),
            ..SubjectOutput::default()
        }
    }

    /// Stops a whole-system profiler, and gives all that it sampled.
    pub fn recording(&mut self) -> Option<SubjectOutput> {
        let pids: Vec<_> = self.sampled_pids.iter().map(u32::to_string).collect();
        self.commands.placeholders.set("pids", pids.join(","));
        let profile = self
            .daemon
            .take()?
            .and_then(|mut daemon| match daemon.ended()? {
                Some(status) => Err(anyhow!("it ended with {status} before it was stopped")),
                None => self.commands.stop_daemon(&mut daemon),
            });
        Some(self.commands.output(profile))
    }
}
