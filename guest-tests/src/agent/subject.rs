//! Runs somebody else's profiler against a workload. Whatever goes wrong becomes its own output.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::Read,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};
use stackproof_guest::{Job, SubjectCommands, SubjectOutput, Truth, Turn};
use stackproof_profiler::Blob;

use crate::{
    child::{Child, end_of},
    deadline::{Deadline, POLL},
    machine_fault::MachineFault,
    process::WorkloadProcess,
    stopwatch::{MAX_TURNS, Stopwatch},
};

/// The rate that profilers are commonly run at.
pub const HERTZ: u32 = 100;
/// An output may take a quarter of what one message holds.
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
/// This id is above the sizes and flags that libc keeps for a thread.
const FIRST_PID: u32 = 5000;

/// A new guest's process ids are smaller than any real machine's. A profiler that searches memory
/// for one would find some other number: Austin does, for process 128.
pub fn skip_small_pids() {
    if fs::write("/proc/sys/kernel/ns_last_pid", FIRST_PID.to_string()).is_ok() {
        return;
    }
    // A container may not set the last id, but its threads are cheap.
    for _ in 0..FIRST_PID {
        if let Ok(thread) = thread::Builder::new().spawn(|| ()) {
            let _ = thread.join();
        }
    }
}

pub struct Subject<'a> {
    job: &'a Job,
    commands: &'a SubjectCommands,
    /// A subject that has hung is not run again, since waiting it out would say nothing new.
    has_hung: bool,
    /// What each placeholder stands for at the moment.
    placeholders: BTreeMap<&'static str, String>,
}

/// How long one of a subject's commands is meant to run.
#[derive(Clone, Copy)]
enum Lifetime {
    /// The command ends by itself, after it has sampled for this long.
    Ends(Duration),
    /// The command samples until it is stopped, which is after this long.
    Daemon(Duration),
}

impl<'a> Subject<'a> {
    pub fn new(job: &'a Job, commands: &'a SubjectCommands) -> Self {
        let mut subject = Self {
            job,
            commands,
            has_hung: false,
            placeholders: BTreeMap::new(),
        };
        subject.set("module", job.module.display());
        subject.set("output", subject.file("output").display());
        subject
    }

    pub fn version(&mut self) -> SubjectOutput {
        let version = self.output(&self.commands.version, None, Lifetime::Ends(Duration::ZERO));
        self.has_hung = false;
        version
    }

    pub fn offsets(&mut self, pid: u32) -> Option<SubjectOutput> {
        let words = self.commands.offsets.as_ref()?;
        Some(self.output(words, Some(pid), Lifetime::Ends(Duration::ZERO)))
    }

    pub fn profile(&mut self, process: &WorkloadProcess, truth: &Truth, pid: u32) -> SubjectOutput {
        let mut output = self.take_turn(process, truth, pid);
        for _ in 1..MAX_TURNS {
            let has_stalled = output
                .turn
                .as_ref()
                .is_some_and(|turn| turn.clocks.have_stalled());
            if has_stalled && output.failure.is_none() {
                output = self.take_turn(process, truth, pid);
            }
        }
        output
    }

    fn take_turn(&mut self, process: &WorkloadProcess, truth: &Truth, pid: u32) -> SubjectOutput {
        let is_one_parked_thread = truth.is_parked() && truth.threads.len() == 1;
        let seconds = self.commands.seconds * if is_one_parked_thread { 1 } else { 2 };
        let hertz = match self.job.max_hertz_on_threads {
            Some(limit) if truth.has_sibling_threads() => limit.clamp(1, HERTZ),
            _ => HERTZ,
        };
        let hertz = truth.rate_for_depth(hertz);
        let stopwatch = Stopwatch::start(process, truth, vec![pid]);
        let mut output = self.sample_for(pid, seconds, hertz);
        let takes = |placeholder| {
            self.commands
                .command
                .iter()
                .any(|word| word.contains(placeholder))
        };
        let is_timed = takes("{seconds}") || self.is_daemon();
        output.turn = Some(Turn {
            hertz: (takes("{hertz}") || takes("{microseconds}")).then_some(hertz),
            asked: is_timed.then_some(Duration::from_secs(seconds.into())),
            ..stopwatch.stop()
        });
        // The subject may have ended while it had the workload stopped.
        if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
            let _ = kill_process(pid, Signal::CONT);
        }
        output
    }

    /// Runs the command that samples. Its output still lacks a turn.
    pub fn sample_for(&mut self, pid: u32, seconds: u32, hertz: u32) -> SubjectOutput {
        self.set("seconds", seconds);
        self.set("hertz", hertz);
        self.set("microseconds", 1_000_000 / hertz);
        let sampling = Duration::from_secs(seconds.into());
        let lifetime = if self.is_daemon() {
            Lifetime::Daemon(sampling)
        } else {
            Lifetime::Ends(sampling)
        };
        self.output(&self.commands.command, Some(pid), lifetime)
    }

    fn is_daemon(&self) -> bool {
        self.commands.ready.is_some() || self.commands.stop.is_some()
    }

    fn set(&mut self, placeholder: &'static str, value: impl ToString) {
        self.placeholders.insert(placeholder, value.to_string());
    }

    fn output(&mut self, words: &[String], pid: Option<u32>, lifetime: Lifetime) -> SubjectOutput {
        if let Some(pid) = pid {
            self.set("pid", pid);
        }
        // Neither file exists before the first command.
        let _ = fs::remove_file(self.file("output"));
        let _ = fs::remove_file(self.file("log"));
        let outcome = self.run(words, lifetime);
        let mut output = SubjectOutput {
            profiler: self.commands.name.clone(),
            pid,
            bytes: Blob::default(),
            log: end_of(&self.file("log")),
            failure: None,
            unstarted: false,
            turn: None,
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

    /// Asks the subject's loader whether it could start the subject at all.
    fn loaders_complaint(&mut self) -> Option<String> {
        let complaints = self.file("loader");
        let _ = fs::remove_file(&complaints);
        let words = self.commands.loader_check.as_ref()?;
        let mut loader =
            Child::start(words, &self.job.env, &self.file("libraries"), &complaints).ok()?;
        loader.wait(self.job.patience).ok()?;
        let complaint = end_of(&complaints);
        (!complaint.is_empty()).then(|| format!("its loader cannot start it: {complaint}"))
    }

    fn run(&mut self, words: &[String], lifetime: Lifetime) -> Result<Vec<u8>> {
        ensure!(!self.has_hung, "it was not run again, because it has hung");
        let names_output = |words: &[String]| words.iter().any(|word| word.contains("{output}"));
        let is_daemon = matches!(lifetime, Lifetime::Daemon(_));
        let stop_names_output =
            is_daemon && self.commands.stop.as_deref().is_some_and(names_output);
        let stdout = if names_output(words) || stop_names_output {
            "log"
        } else {
            "output"
        };

        let mut child = self.start(words, &self.file(stdout))?;
        let (Lifetime::Ends(sampling) | Lifetime::Daemon(sampling)) = lifetime;
        if is_daemon {
            self.wait_until_ready(&mut child)?;
            thread::sleep(sampling);
            self.stop(&child)?;
        }
        let status = self.wait(&mut child, sampling)?;
        ensure!(
            status.success() || is_daemon && is_interrupt(status),
            "it ended with {status}"
        );
        read_output(&self.file("output"))
    }

    fn wait_until_ready(&mut self, daemon: &mut Child) -> Result<()> {
        self.set("daemon", daemon.id());
        let Some(ready) = &self.commands.ready else {
            return Ok(());
        };
        let mut deadline = Deadline::after(self.job.patience);
        while !self.run_step(ready)?.success() {
            if let Some(status) = daemon.ended()? {
                bail!("it ended with {status} before it was ready");
            }
            self.has_hung = deadline.has_passed();
            ensure!(
                !self.has_hung,
                "it was not ready after {:?}",
                self.job.patience
            );
            thread::sleep(5 * POLL);
        }
        Ok(())
    }

    fn stop(&mut self, daemon: &Child) -> Result<()> {
        let Some(stop) = &self.commands.stop else {
            return daemon.interrupt();
        };
        let status = self.run_step(stop)?;
        ensure!(status.success(), "its `stop` step ended with {status}");
        Ok(())
    }

    fn run_step(&mut self, words: &[String]) -> Result<ExitStatus> {
        let mut child = self.start(words, &self.file("log"))?;
        self.wait(&mut child, Duration::ZERO)
    }

    fn wait(&mut self, child: &mut Child, sampling: Duration) -> Result<ExitStatus> {
        let limit = sampling + self.job.patience;
        let status = child.wait(limit)?;
        self.has_hung |= status.is_none();
        status.with_context(|| format!("it hung, and was killed after {limit:?}"))
    }

    fn start(&self, words: &[String], stdout: &Path) -> Result<Child> {
        let mut filled = Vec::new();
        for word in words {
            if word == "{profiler}" {
                filled.extend(self.commands.program.clone());
                continue;
            }
            let mut word = word.replace("{profiler}", &self.commands.program.join(" "));
            for (name, value) in &self.placeholders {
                word = word.replace(&format!("{{{name}}}"), value);
            }
            filled.push(word);
        }
        Child::start(&filled, &self.job.env, stdout, &self.file("log"))
            .map_err(|error| MachineFault(format!("{error:#}")).into())
    }

    fn file(&self, name: &str) -> PathBuf {
        Path::new(SubjectCommands::FOLDER)
            .join(&self.commands.name)
            .join(name)
    }
}

/// Whether a program ended of SIGINT or SIGTERM, or a shell did that was running such a program.
fn is_interrupt(status: ExitStatus) -> bool {
    let signal = status.signal().or(status.code().map(|code| code - 128));
    signal == Some(Signal::INT.as_raw()) || signal == Some(Signal::TERM.as_raw())
}

fn read_output(path: &Path) -> Result<Vec<u8>> {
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
