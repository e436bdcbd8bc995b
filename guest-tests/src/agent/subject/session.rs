//! A subject through all the workloads of a cell.

use std::{
    collections::BTreeSet,
    fs,
    os::{fd::IntoRawFd, unix::fs::symlink},
    process::ExitStatus,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow};
use rustix::time::{ClockId, clock_gettime};
use stackproof_guest::{Job, Mode, SubjectCommands, SubjectOutput, Window};

use super::{
    commands::{Commands, Daemon},
    early::EarlyDaemon,
};
use crate::invocation::Invocation;

/// A profiler that sends its samples names them a moment after it took them, from the process's memory.
const TIME_TO_NAME: Duration = Duration::from_secs(1);
const MAX_QUOTED_LINES: usize = 5;

pub struct Subject<'a> {
    pub(super) job: &'a Job,
    pub described: &'a SubjectCommands,
    commands: Commands<'a>,
    daemon: Option<Daemon>,
    /// Its daemon, if that was started before the job. It is taken over when it is first needed.
    pub early: Option<EarlyDaemon>,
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
            early: None,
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
        self.commands.listen()?;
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
            self.daemon = Some(match self.early.take() {
                Some(early) => self.take_over(early),
                None => self.commands.start_daemon(),
            });
        }
    }

    fn take_over(&mut self, early: EarlyDaemon) -> Daemon {
        self.commands.collector = early.collector;
        let log = format!("/proc/1/fd/{}", early.log.into_raw_fd());
        let cleared = self.commands.clear();
        let linked =
            cleared.and_then(|()| Ok(symlink(log, self.commands.placeholders.file("log"))?));
        Daemon {
            process: linked.and(early.daemon.process),
            ..early.daemon
        }
    }

    /// How long a workload runs before its samples are judged. Nothing that the profiler does moves it.
    pub fn warm_up(&self) -> Duration {
        match &self.daemon {
            Some(Daemon { process: Ok(_), .. }) => {
                Duration::from_secs(self.described.warm_up.into())
            }
            _ => Duration::ZERO,
        }
    }

    /// The output of a whole-system profiler's turn, which began at `start` and ends now. Its log is
    /// what the profiler has said of these processes.
    pub fn window(&mut self, pids: BTreeSet<u32>, start: Duration) -> SubjectOutput {
        let time = start..monotonic_time();
        if self.described.has_a_collector() {
            thread::sleep(TIME_TO_NAME);
        }
        self.sampled_pids.extend(&pids);
        let warm_up = Some(self.warm_up()).filter(|time| !time.is_zero());
        SubjectOutput {
            profiler: self.described.name.clone(),
            log: self.logged_about(&pids),
            window: Some(Window {
                pids,
                time,
                ready: warm_up.map(|time| start.saturating_sub(time)),
            }),
            ..SubjectOutput::default()
        }
    }

    /// A profiler that cannot load a file says so once, and names no process.
    fn logged_about(&self, pids: &BTreeSet<u32>) -> String {
        let log = fs::read(self.commands.placeholders.file("log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let module = self
            .job
            .module
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is_about_them = |line: &&str| {
            let mut numbers =
                line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '.');
            let mut names = line.split([' ', '/', '"']);
            names.any(|name| name.starts_with(&*module))
                || numbers.any(|word| word.parse().is_ok_and(|pid| pids.contains(&pid)))
        };
        let lines: Vec<_> = log
            .lines()
            .filter(is_about_them)
            .take(MAX_QUOTED_LINES)
            .collect();
        format!("{:.4000}", lines.join("\n"))
    }

    /// Stops a whole-system profiler, and gives all that it sampled.
    pub fn recording(&mut self) -> Option<SubjectOutput> {
        let pids: Vec<_> = self.sampled_pids.iter().map(u32::to_string).collect();
        self.commands.placeholders.set("pids", pids.join(","));
        let Daemon {
            process,
            start_time,
            failed_starts,
        } = self.daemon.take()?;
        let profile = process.and_then(|mut daemon| match daemon.ended()? {
            Some(status) => Err(anyhow!("it ended with {status} before it was stopped")),
            None => self.commands.stop_daemon(&mut daemon),
        });
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Some(SubjectOutput {
            clock_offset: Some(since_1970.saturating_sub(monotonic_time())),
            start_time: Some(start_time),
            failed_starts,
            ..self.commands.output(profile)
        })
    }
}
