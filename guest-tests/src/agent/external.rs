//! Runs somebody else's profiler against a workload. Whatever it does becomes its own output.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::ExitStatus,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use stackproof_guest::{External, Job, Output, Truth};
use stackproof_profiler::{Blob, Runtime};

use crate::{
    child::{Child, POLL, end_of},
    patience::Patience,
};

/// What profilers are commonly run at.
const HERTZ: u32 = 100;
/// From 3.3 Ruby switches threads only when its timer has slept for 10 ms on end, and each stop by
/// ptrace wakes it. Sampled at [`HERTZ`], some threads would never run.
const RUBY_THREADS_HERTZ: u32 = 25;
/// A quarter of what a message may hold.
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
/// Above the sizes and flags that libc keeps for a thread.
const FIRST_PID: u32 = 5000;

/// A new guest's process ids are smaller than any real machine's. A profiler that searches memory for
/// one would find some other number: Austin does, for process 128.
pub fn skip_small_pids() {
    // A container may not set it, but its threads are cheap.
    if fs::write("/proc/sys/kernel/ns_last_pid", FIRST_PID.to_string()).is_err() {
        (0..FIRST_PID).for_each(|_| {
            drop(
                thread::Builder::new()
                    .spawn(|| ())
                    .map(thread::JoinHandle::join),
            )
        });
    }
}

pub struct Runner<'a> {
    job: &'a Job,
    external: &'a External,
    /// Waiting out each further workload would say nothing new.
    has_hung: bool,
    values: BTreeMap<&'static str, String>,
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job, external: &'a External) -> Self {
        let mut runner = Self {
            job,
            external,
            has_hung: false,
            values: BTreeMap::new(),
        };
        runner.values = [
            ("module", job.module.display().to_string()),
            ("output", runner.file("output").display().to_string()),
        ]
        .into();
        runner
    }

    pub fn version(&mut self) -> Output {
        let version = self.output(&self.external.version, Duration::ZERO, false);
        self.has_hung = false;
        version
    }

    pub fn offsets(&mut self, pid: u32) -> Option<Output> {
        self.values.insert("pid", pid.to_string());
        Some(self.output(self.external.offsets.as_ref()?, Duration::ZERO, false))
    }

    pub fn profile(&mut self, truth: &Truth, pid: u32) -> Output {
        let seconds = self.external.seconds
            * if truth.calls.is_some() || truth.threads.len() > 1 {
                2
            } else {
                1
            };
        let has_ruby_threads =
            self.job.runtime == Runtime::Ruby && truth.threads.len() > truth.pids().len();
        let hertz = truth.bearable(if has_ruby_threads {
            RUBY_THREADS_HERTZ
        } else {
            HERTZ
        });
        let numbers = [
            ("pid", pid),
            ("seconds", seconds),
            ("hertz", hertz),
            ("microseconds", 1_000_000 / hertz),
        ];
        self.values
            .extend(numbers.map(|(name, number)| (name, number.to_string())));
        let is_daemon = self.external.ready.is_some() || self.external.stop.is_some();
        let output = self.output(
            &self.external.command,
            Duration::from_secs(seconds.into()),
            is_daemon,
        );
        // It may have ended while it had the workload stopped.
        let _ = Pid::from_raw(pid.cast_signed()).map(|pid| kill_process(pid, Signal::CONT));
        output
    }

    fn output(&mut self, words: &[String], sampling: Duration, is_daemon: bool) -> Output {
        let (output, log) = (self.file("output"), self.file("log"));
        let _ = (fs::remove_file(&output), fs::remove_file(&log));
        let names_output = words
            .iter()
            .chain(self.external.stop.iter().flatten().filter(|_| is_daemon))
            .any(|word| word.contains("{output}"));
        let mut run = || {
            ensure!(!self.has_hung, "it was not run again, because it has hung");
            let mut child = self.start(words, if names_output { &log } else { &output })?;
            let was_interrupted = is_daemon && self.attend(&mut child, sampling)?;
            let status = self.finish(&mut child, sampling)?;
            ensure!(
                status.success() || was_interrupted && is_interrupt(status),
                "it ended with {status}"
            );
            read(&output)
        };
        let (bytes, failure) = run().map_or_else(
            |error| (Vec::new(), Some(format!("{error:#}"))),
            |bytes| (bytes, None),
        );
        Output {
            profiler: self.external.name.clone(),
            bytes: Blob(bytes),
            log: end_of(&log),
            failure,
        }
    }

    /// Waits until a daemon is ready, lets it sample and tells it to stop. True if that was by a signal.
    fn attend(&mut self, daemon: &mut Child, sampling: Duration) -> Result<bool> {
        self.values.insert("daemon", daemon.id().to_string());
        let mut patience = Patience::of(self.job.patience);
        while let Some(ready) = &self.external.ready
            && !self.step(ready)?.success()
        {
            if let Some(status) = daemon.ended()? {
                bail!("it ended with {status} before it was ready");
            }
            self.has_hung = !patience.lasts();
            ensure!(
                !self.has_hung,
                "it was not ready after {:?}",
                self.job.patience
            );
            thread::sleep(5 * POLL);
        }
        thread::sleep(sampling);
        let Some(stop) = &self.external.stop else {
            return daemon.interrupt().map(|()| true);
        };
        let status = self.step(stop)?;
        ensure!(status.success(), "its `stop` step ended with {status}");
        Ok(true)
    }

    fn step(&mut self, words: &[String]) -> Result<ExitStatus> {
        let mut child = self.start(words, &self.file("log"))?;
        self.finish(&mut child, Duration::ZERO)
    }

    fn finish(&mut self, child: &mut Child, sampling: Duration) -> Result<ExitStatus> {
        let deadline = sampling + self.job.patience;
        let status = child.wait(deadline)?;
        self.has_hung |= status.is_none();
        status.with_context(|| format!("it hung, and was killed after {deadline:?}"))
    }

    fn start(&self, words: &[String], stdout: &Path) -> Result<Child> {
        let fill = |word: &String| match word.as_str() {
            "{profiler}" => self.external.program.clone(),
            _ => {
                let word = word.replace("{profiler}", &self.external.program.join(" "));
                vec![self.values.iter().fold(word, |word, (name, value)| {
                    word.replace(&format!("{{{name}}}"), value)
                })]
            }
        };
        Child::start(
            &words.iter().flat_map(fill).collect::<Vec<_>>(),
            &self.job.env,
            stdout,
            &self.file("log"),
        )
    }

    fn file(&self, ending: &str) -> PathBuf {
        Path::new(External::FOLDER)
            .join(&self.external.name)
            .join(ending)
    }
}

/// As a program that does not catch SIGINT or SIGTERM ends, or a shell around one.
fn is_interrupt(status: ExitStatus) -> bool {
    let signal = std::os::unix::process::ExitStatusExt::signal(&status)
        .or(status.code().map(|code| code - 128));
    [Signal::INT, Signal::TERM]
        .iter()
        .any(|ours| signal == Some(ours.as_raw()))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(path.is_file(), "it wrote no output file");
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_OUTPUT_BYTES + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_OUTPUT_BYTES,
        "its output is over the limit of {} MiB",
        MAX_OUTPUT_BYTES >> 20
    );
    Ok(bytes)
}
