//! A program that the agent starts: in a group of its own, with its output in files.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpgid};
use stackproof_guest::{GUEST_FOLDER, Job};

use crate::deadline::{Deadline, POLL};

const QUOTED_BYTES: u64 = 4 << 10;
const BETWEEN_SIGNALS: Duration = Duration::from_secs(1);

/// The program is killed, with its children, when this is dropped.
pub struct Child(std::process::Child);

pub fn command(program: &OsStr, env: &BTreeMap<String, String>) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs([("LANG", "C.UTF-8"), ("HOME", "/tmp")])
        .envs(env)
        .current_dir(GUEST_FOLDER);
    command
}

impl Child {
    pub fn start(
        words: &[impl AsRef<OsStr>],
        env: &BTreeMap<String, String>,
        stdout: &Path,
        stderr: &Path,
    ) -> Result<Self> {
        Self::start_in(Path::new(GUEST_FOLDER), words, env, stdout, stderr)
    }

    pub fn start_in(
        folder: &Path,
        words: &[impl AsRef<OsStr>],
        env: &BTreeMap<String, String>,
        stdout: &Path,
        stderr: &Path,
    ) -> Result<Self> {
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let append = |path| File::options().append(true).create(true).open(path);
        let mut command = command(program.as_ref(), env);
        command
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(append(stdout)?)
            .stderr(append(stderr)?)
            .process_group(0);
        command
            .spawn()
            .map(Self)
            .with_context(|| format!("cannot start {}", program.as_ref().display()))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn ended(&mut self) -> io::Result<Option<ExitStatus>> {
        self.0.try_wait()
    }

    /// Gives `None` if the program still runs after `limit`.
    pub fn wait(&mut self, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let mut deadline = Deadline::after(limit);
        while self.ended()?.is_none() && !deadline.has_passed() {
            thread::sleep(POLL);
        }
        self.ended()
    }

    /// Tells these processes to end, and waits like [`Self::wait`]. An interpreter may swallow the
    /// exception by which it is to end, so they are told again and again.
    pub fn terminate(&mut self, job: &Job, pids: &[u32]) -> io::Result<Option<ExitStatus>> {
        let ending = if job.ends_by_interrupt {
            Signal::INT
        } else {
            Signal::TERM
        };
        let mut deadline = Deadline::after(job.patience);
        let mut status = None;
        while status.is_none() && !deadline.has_passed() {
            pids.iter().for_each(|&pid| signal(pid, ending));
            status = self.wait(BETWEEN_SIGNALS)?;
        }
        Ok(status)
    }

    pub fn interrupt(&self) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.0), Signal::INT)?)
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.0);
        // Each of these fails only if what it removes is already gone.
        let _ = kill_process_group(group, Signal::KILL);
        let _ = self.0.kill();
        let _ = self.0.wait();
        // What it forked has become ours, as the guest's init.
        while let Ok(Some(_)) = waitpgid(group, WaitOptions::empty()) {}
    }
}

/// A process that has ended meanwhile needs no signal.
pub fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(pid.cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}

/// The end of a log, for a message.
pub fn end_of(path: &Path) -> String {
    let read = || {
        let mut file = File::open(path)?;
        let mut end = Vec::new();
        file.seek(SeekFrom::Start(
            file.metadata()?.len().saturating_sub(QUOTED_BYTES),
        ))?;
        file.take(QUOTED_BYTES).read_to_end(&mut end).map(|_| end)
    };
    String::from_utf8_lossy(&read().unwrap_or_default())
        .trim_end()
        .to_owned()
}
