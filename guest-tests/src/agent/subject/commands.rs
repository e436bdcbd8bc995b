//! Runs a subject's commands, and gathers what they wrote.

use std::{
    fs::{self, File},
    io::Read,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::ExitStatus,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;
use stackproof_guest::{Job, Mode, Program, SUBJECT_HERTZ, SubjectCommands, SubjectOutput};
use stackproof_profiler::Blob;

use super::{collector::Collector, placeholders::Placeholders};
use crate::{
    child::{Child, end_of},
    deadline::{Deadline, POLL},
    gzip,
    machine_fault::MachineFault,
};

/// An output may take a quarter of what one message holds.
const MAX_OUTPUT_BYTES: u64 = 8 << 20;

/// A subject that reports every few seconds has sent all that it has by then.
const TIME_TO_REPORT: Duration = Duration::from_secs(10);

/// An emulator stalls both processors at new code, so a daemon loses races that it otherwise wins.
const MAX_EMULATED_STARTS: usize = 6;

/// A whole-system profiler.
pub struct Daemon {
    /// Its process, or why it did not start.
    pub process: Result<Child>,
    pub start_time: Duration,
    /// The last line that it printed at each earlier start, in which it ended before it was ready.
    pub failed_starts: Vec<String>,
}

pub struct Commands<'a> {
    job: &'a Job,
    subject: &'a SubjectCommands,
    pub placeholders: Placeholders<'a>,
    /// A subject that has hung is not run again, since waiting it out would say nothing new.
    pub has_hung: bool,
    pub collector: Option<Collector>,
}

impl<'a> Commands<'a> {
    pub fn new(job: &'a Job, subject: &'a SubjectCommands) -> Self {
        Self {
            job,
            subject,
            placeholders: Placeholders::new(job, subject),
            has_hung: false,
            collector: None,
        }
    }

    /// Starts the subject's collector, unless it needs none or has one.
    pub fn listen(&mut self) -> Result<()> {
        if self.subject.has_a_collector() && self.collector.is_none() {
            let started = Collector::start();
            let fault = |error| MachineFault(format!("cannot start its collector: {error}"));
            self.collector = Some(started.map_err(fault)?);
        }
        if let Some(collector) = &self.collector {
            self.placeholders.set("collector", collector.address);
        }
        Ok(())
    }

    /// Removes what an earlier command wrote or sent.
    pub fn clear(&mut self) -> Result<()> {
        ensure!(!self.has_hung, "it was not run again, because it has hung");
        self.listen()?;
        self.collector.iter().for_each(Collector::clear);
        fs::create_dir_all(self.placeholders.file(""))?;
        for name in ["output", "export", "log"] {
            // None of them exists before the first command.
            let _ = fs::remove_file(self.placeholders.file(name));
        }
        Ok(())
    }

    /// Runs a command that answers a question, and gives its answer.
    pub fn ask(&mut self, words: &[String]) -> Result<Vec<u8>> {
        self.clear()?;
        let mut child = self.start(words, stdout_of(words))?;
        let status = self.wait(&mut child, self.job.patience)?;
        ensure!(status.success(), "it ended with {status}");
        read_output(&self.placeholders.file("output"))
    }

    /// Runs the command that samples, which is meant to take this long, and gives its profile.
    pub fn sample(&mut self, sampling: Duration) -> Result<Vec<u8>> {
        let mut child = self.start_sampling()?;
        if self.is_daemon() {
            thread::sleep(sampling);
            return self.stop_daemon(&mut child);
        }
        let status = self.wait(&mut child, sampling + self.job.patience)?;
        ensure!(self.is_good(status), "it ended with {status}");
        self.profile()
    }

    pub fn is_daemon(&self) -> bool {
        self.subject.ready.is_some() || self.subject.stop.is_some()
    }

    /// A daemon is ready when this returns.
    pub fn start_sampling(&mut self) -> Result<Child> {
        self.clear()?;
        let stop = self.subject.stop.iter().flatten();
        let words: Vec<_> = self.subject.command.iter().chain(stop).cloned().collect();
        let stdout = match self.collector {
            Some(_) => "log",
            None => stdout_of(&words),
        };
        let mut child = self.start(&self.subject.command, stdout)?;
        self.placeholders.set("daemon", child.id());
        self.wait_until_ready(&mut child)?;
        Ok(child)
    }

    pub fn start_daemon(&mut self) -> Daemon {
        self.placeholders
            .set_sampling(self.subject.seconds, SUBJECT_HERTZ);
        let mut failed_starts = Vec::new();
        loop {
            let started = Instant::now();
            let process = self.start_sampling();
            let may_retry = self.job.is_emulated && failed_starts.len() + 1 < MAX_EMULATED_STARTS;
            if process.is_ok() || self.has_hung || !may_retry {
                return Daemon {
                    process,
                    start_time: started.elapsed(),
                    failed_starts,
                };
            }
            let printed = end_of(&self.placeholders.file("log"));
            failed_starts.push(printed.lines().last().unwrap_or_default().into());
        }
    }

    /// Gives the daemon's profile.
    pub fn stop_daemon(&mut self, daemon: &mut Child) -> Result<Vec<u8>> {
        if let Some(collector) = &self.collector {
            collector.await_pending(TIME_TO_REPORT);
        }
        match &self.subject.stop {
            _ if daemon.ended()?.is_some() => {}
            Some(stop) => {
                let status = self.run_step(stop)?;
                ensure!(status.success(), "its `stop` step ended with {status}");
            }
            None => daemon.interrupt()?,
        }
        let status = self.wait(daemon, self.time_to_write())?;
        self.profile_after_interrupt(status)
    }

    /// Gives the profile of a subject that was told to end, and did so with this status.
    pub fn profile_after_interrupt(&mut self, status: ExitStatus) -> Result<Vec<u8>> {
        ensure!(
            self.is_good(status) || is_interrupt(status),
            "it ended with {status}"
        );
        self.profile()
    }

    /// What a command gave or why it failed, with the end of what it printed.
    pub fn output(&mut self, outcome: Result<Vec<u8>>) -> SubjectOutput {
        let mut output = SubjectOutput {
            profiler: self.subject.name.clone(),
            log: end_of(&self.placeholders.file("log")),
            ..SubjectOutput::default()
        };
        match outcome {
            Ok(bytes) => output.bytes = Blob(bytes),
            Err(error) => {
                let complaint = self.loaders_complaint();
                output.unstarted = error.is::<MachineFault>() || complaint.is_some();
                output.failure = Some(complaint.unwrap_or_else(|| format!("{error:#}")));
            }
        }
        output
    }

    fn is_good(&self, status: ExitStatus) -> bool {
        let mut good = self.subject.exit_codes.iter();
        good.any(|&code| status.code() == Some(code.into()))
    }

    /// A whole-system profiler has the samples of all workloads to write.
    fn time_to_write(&self) -> Duration {
        match self.subject.mode {
            Mode::System => Program::TIME_FACTOR * self.job.patience,
            Mode::Attach | Mode::Launch => self.job.patience,
        }
    }

    fn profile(&mut self) -> Result<Vec<u8>> {
        if let Some(collector) = &self.collector {
            return collector.take();
        }
        let mut path = self.placeholders.file("output");
        if let Some(export) = &self.subject.export {
            let mut child = self.start(export, "export")?;
            let status = self.wait(&mut child, self.time_to_write())?;
            ensure!(status.success(), "its `export` step ended with {status}");
            path = self.placeholders.file("export");
        }
        if !self.subject.is_output_compressed() {
            return read_output(&path);
        }
        gzip::compress(open_output(&path)?, MAX_OUTPUT_BYTES).context("its output is too large")
    }

    /// Asks the subject's loader whether it could start the subject at all.
    fn loaders_complaint(&mut self) -> Option<String> {
        let complaints = self.placeholders.file("loader");
        let _ = fs::remove_file(&complaints);
        let words = self.subject.loader_check.as_ref()?;
        let libraries = self.placeholders.file("libraries");
        let mut loader = Child::start(words, &self.job.env, &libraries, &complaints).ok()?;
        loader.wait(self.job.patience).ok()?;
        let complaint = end_of(&complaints);
        (!complaint.is_empty()).then(|| format!("its loader cannot start it: {complaint}"))
    }

    /// With no `ready` step, a whole-system profiler that has a collector is ready once it reports.
    fn is_ready(&mut self) -> Result<bool> {
        Ok(match (&self.subject.ready, &self.collector) {
            (Some(ready), _) => self.run_step(ready)?.success(),
            (None, Some(collector)) if self.subject.mode == Mode::System => {
                collector.requests() > 0
            }
            (None, _) => true,
        })
    }

    fn wait_until_ready(&mut self, daemon: &mut Child) -> Result<()> {
        let limit = self.time_to_write();
        let mut deadline = Deadline::after(limit);
        while !self.is_ready()? {
            if let Some(status) = daemon.ended()? {
                bail!("it ended with {status} before it was ready");
            }
            self.has_hung = deadline.has_passed();
            let late = format!("it was not ready after {limit:?}");
            // Most of such a start is spent in the kernel's verifier, at the machine's pace.
            if self.has_hung && self.subject.mode == Mode::System {
                bail!(MachineFault(format!(
                    "{late}; raise `timeouts.workload`, or lower -j"
                )));
            }
            ensure!(!self.has_hung, late);
            thread::sleep(5 * POLL);
        }
        Ok(())
    }

    fn run_step(&mut self, words: &[String]) -> Result<ExitStatus> {
        let mut child = self.start(words, "log")?;
        self.wait(&mut child, self.job.patience)
    }

    fn wait(&mut self, child: &mut Child, limit: Duration) -> Result<ExitStatus> {
        let status = child.wait(limit)?;
        self.has_hung |= status.is_none();
        status.with_context(|| format!("it hung, and was killed after {limit:?}"))
    }

    /// `stdout` names a file in the subject's folder.
    fn start(&self, words: &[String], stdout: &str) -> Result<Child> {
        let invocation = self.placeholders.command(words);
        let stdout = self.placeholders.file(stdout);
        let log = self.placeholders.file("log");
        Child::start(&invocation.words(), &invocation.env, &stdout, &log)
            .map_err(|error| MachineFault(format!("{error:#}")).into())
    }
}

/// The standard output of a command is its answer, unless it is given a file for that.
fn stdout_of(words: &[String]) -> &'static str {
    if words.iter().any(|word| word.contains("{output}")) {
        "log"
    } else {
        "output"
    }
}

/// Whether a program ended of SIGINT or SIGTERM, or a shell did that was running such a program.
fn is_interrupt(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    signal == Some(Signal::INT.as_raw()) || signal == Some(Signal::TERM.as_raw())
}

fn open_output(path: &Path) -> Result<File> {
    ensure!(path.is_file(), "it wrote no output file");
    Ok(File::open(path)?)
}

fn read_output(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_output(path)?
        .take(MAX_OUTPUT_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_OUTPUT_BYTES,
        "its output is over the limit of {} MiB",
        MAX_OUTPUT_BYTES >> 20
    );
    Ok(bytes)
}
