//! One run of a program: its processes, and the driver that gives a server its work.

use std::{
    fs::File,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::ExitStatus,
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use rustix::process::Signal;
use stackproof_guest::{HOOK_FOLDER, Job, Program};

use super::reports::{Report, Reports, Switch, ask_to_end};
use crate::{
    child::{Child, end_of, signal},
    deadline::{Deadline, POLL},
    invocation::Invocation,
    procfs,
};

/// Why a program is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    WarmUp,
    Sampling,
    Tracing,
}

/// All of the run's processes are killed when this is dropped.
pub struct Running<'a> {
    job: &'a Job,
    program: &'a Program,
    child: Child,
    driver: Option<Child>,
    /// How many times the driver has done its work.
    pub drives: u32,
    reports: Reports,
    /// The holds and the calls that nobody has taken yet.
    untaken: Vec<Report>,
    has_started: bool,
    /// Whether the program has run its last line. Its process may still wait at the end gate.
    has_finished: bool,
}

fn log(name: &str) -> PathBuf {
    Path::new(HOOK_FOLDER).join(format!("{name}.log"))
}

impl<'a> Running<'a> {
    pub fn start(job: &'a Job, program: &'a Program, purpose: Purpose) -> Result<Self> {
        let invocation = Self::invocation(job, program, purpose);
        Self::start_by(&invocation, job, program, purpose)
    }

    /// How the program starts, unless a profiler has a part in that.
    pub fn invocation(job: &Job, program: &Program, purpose: Purpose) -> Invocation {
        let mut env = program.env.clone();
        env.extend(program.hook_env.clone());
        if purpose != Purpose::WarmUp {
            env.extend(program.warm_env.clone());
        }
        Invocation::new(job, program.arguments.clone(), env)
    }

    /// A server has been driven once when this returns. Any other program that is to be sampled
    /// waits at its start gate.
    pub fn start_by(
        invocation: &Invocation,
        job: &'a Job,
        program: &'a Program,
        purpose: Purpose,
    ) -> Result<Self> {
        let is_gated = purpose == Purpose::Sampling && program.driver.is_none();
        for switch in Switch::ALL {
            switch.set(match switch {
                Switch::StartGate | Switch::EndGate => is_gated,
                Switch::Trace => purpose == Purpose::Tracing,
            })?;
        }
        let words = invocation.words();
        let output = log("program");
        File::create(&output)?;
        let mut running = Self {
            job,
            program,
            reports: Reports::create()?,
            child: Child::start_in(
                &program.working_folder,
                &words,
                &invocation.env,
                &output,
                &output,
            )?,
            driver: None,
            drives: 0,
            untaken: Vec::new(),
            has_started: false,
            has_finished: false,
        };
        running.wait_for_hook()?;
        if program.driver.is_some() {
            running.wait_until_served()?;
        }
        Ok(running)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// The processes that have the hook: the program itself, and those that it forked or started.
    pub fn processes(&self) -> Vec<u32> {
        let mut pids = procfs::pids();
        pids.retain(|&pid| {
            pid >= self.pid()
                && procfs::catches(pid, Signal::URG)
                && procfs::has_loaded(pid, &self.job.module)
        });
        pids
    }

    /// The program's own process, which a profiler may have started as its child.
    pub fn first_process(&self) -> u32 {
        self.processes().into_iter().min().unwrap_or(self.pid())
    }

    pub fn is_driven(&self) -> bool {
        self.program.driver.is_some()
    }

    /// The process for a profiler that samples only one. In a server that is a worker, and not the
    /// process that forked it.
    pub fn busiest_process(&mut self) -> Result<u32> {
        if !self.is_driven() {
            return Ok(self.first_process());
        }
        let times = |pids: &[u32]| -> Vec<_> {
            let times = pids.iter().map(|&pid| procfs::cpu_time(pid));
            times.map(Option::unwrap_or_default).collect()
        };
        let pids = self.processes();
        let before = times(&pids);
        let next_drive = self.drives + 1;
        let mut deadline = Deadline::after(Duration::from_secs(5));
        while self.drives < next_drive && !deadline.has_passed() {
            self.poll()?;
            thread::sleep(POLL);
        }
        let gains = times(&pids).into_iter().zip(before);
        let gains = gains.map(|(now, before)| now.saturating_sub(before));
        Ok(gains.zip(pids).max().map_or(self.pid(), |(_, pid)| pid))
    }

    /// The holds and the calls that were reported since the last call.
    pub fn take_reports(&mut self) -> Result<Vec<Report>> {
        self.read_reports()?;
        Ok(std::mem::take(&mut self.untaken))
    }

    /// Keeps a server at work, and tells whether any other program has come to its end.
    pub fn poll(&mut self) -> Result<bool> {
        let status = self.child.ended()?;
        self.read_reports()?;
        if self.program.driver.is_none() {
            return Ok(self.has_finished || status.is_some());
        }
        self.ensure_serving()?;
        match self.poll_driver()? {
            Some(status) if !status.success() => {
                Err(driver_failure(&format!("ended with {status}")))
            }
            _ => Ok(false),
        }
    }

    /// Waits for a program that has run its last line, which has to end well.
    pub fn ensure_success(&mut self) -> Result<()> {
        match self.child.wait(self.job.patience)? {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(failure(&format!("ended with {status}"))),
            None => Err(failure("did not exit after its last line")),
        }
    }

    /// Lets the program end cleanly, or tells it to. Gives `None` if it does not.
    pub fn end(&mut self) -> Result<Option<ExitStatus>> {
        self.driver = None;
        Switch::EndGate.set(false)?;
        self.read_reports()?;
        let first = self.processes().into_iter().min();
        let Some(first) = first.filter(|_| !self.has_finished) else {
            return Ok(self.child.wait(self.job.patience)?);
        };
        ask_to_end(first)?;
        // Code that is cut short may fail as it cleans up. Only a crash is held against it.
        let terminated = ExitStatus::from_raw(Signal::TERM.as_raw());
        let status = self.child.terminate(self.job, &[first])?;
        Ok(status.map(|status| {
            if status.code().is_some() {
                terminated
            } else {
                status
            }
        }))
    }

    pub fn printed() -> String {
        end_of(&log("program"))
    }

    /// How the program ended, if a signal killed it.
    pub fn death(&mut self) -> Option<String> {
        let status = self.child.ended().ok()??;
        status.signal()?;
        Some(format!("{:#}", failure(&format!("ended with {status}"))))
    }

    fn read_reports(&mut self) -> Result<()> {
        for report in self.reports.take()? {
            match report {
                Report::Started => self.has_started = true,
                Report::Ended => self.has_finished = true,
                other => self.untaken.push(other),
            }
        }
        Ok(())
    }

    fn wait_for_hook(&mut self) -> Result<()> {
        let mut deadline = Deadline::after(self.job.patience);
        loop {
            let status = self.child.ended()?;
            self.read_reports()?;
            if self.has_started {
                return Ok(());
            }
            if let Some(status) = status.filter(|status| !status.success()) {
                return Err(failure(&format!("ended with {status}")));
            }
            ensure!(
                status.is_none() && !deadline.has_passed(),
                "the program did not load stackproof's hook; remove from its `arguments` any flag \
                 that makes the interpreter ignore {}",
                Vec::from_iter(self.program.hook_env.keys().cloned()).join(" or ")
            );
            thread::sleep(POLL);
        }
    }

    /// A server may listen long before it can answer, so the driver is tried until it succeeds.
    fn wait_until_served(&mut self) -> Result<()> {
        const MAX_FAILURES: u32 = 3;
        let limit = 3 * self.job.patience;
        let mut deadline = Deadline::after(limit);
        let mut failures = 0;
        let mut progress = 0;
        while self.drives == 0 {
            self.ensure_serving()?;
            let is_listening = procfs::has_a_listening_port();
            if deadline.has_passed() {
                return Err(if is_listening {
                    driver_failure(&format!("did not end in {limit:?}"))
                } else {
                    failure(&format!("listened on no TCP port in {limit:?}"))
                });
            }
            if is_listening
                && let Some(status) = self.poll_driver()?
                && !status.success()
            {
                // A failure does not count while the server is still loading its files.
                let before =
                    std::mem::replace(&mut progress, procfs::progress_of(&self.processes()));
                failures += u32::from(before == progress);
                if failures == MAX_FAILURES {
                    return Err(driver_failure(&format!("ended with {status}")));
                }
                thread::sleep(Duration::from_millis(500));
            }
            thread::sleep(5 * POLL);
        }
        Ok(())
    }

    fn ensure_serving(&mut self) -> Result<()> {
        match self.child.ended()? {
            Some(status) => Err(failure(&format!(
                "has a `drive` command and has to go on serving, but it ended with {status}"
            ))),
            None => Ok(()),
        }
    }

    /// Starts the driver unless it runs, and gives its status if it has just ended.
    fn poll_driver(&mut self) -> Result<Option<ExitStatus>> {
        let Some(driver) = &mut self.driver else {
            let interpreter = self.job.command.display().to_string();
            let words = self.program.driver.iter().flatten();
            let words: Vec<_> = words
                .map(|word| word.replace(Program::INTERPRETER, &interpreter))
                .collect();
            let output = log("driver");
            File::create(&output)?;
            let Program {
                working_folder,
                env,
                ..
            } = self.program;
            let started = Child::start_in(working_folder, &words, env, &output, &output);
            self.driver = Some(started.map_err(|error| error.context("its `drive` command"))?);
            return Ok(None);
        };
        let status = driver.ended()?;
        if let Some(status) = status {
            self.driver = None;
            self.drives += u32::from(status.success());
        }
        Ok(status)
    }
}

impl Drop for Running<'_> {
    /// A daemon has left the program's group, which is all that `Child` kills.
    fn drop(&mut self) {
        for pid in self.processes() {
            signal(pid, Signal::KILL);
        }
    }
}

fn failure(what: &str) -> anyhow::Error {
    anyhow!("the program {what}, and {}", printed("program"))
}

fn driver_failure(what: &str) -> anyhow::Error {
    anyhow!(
        "its `drive` command {what}, and {}\nthe program {}",
        printed("driver"),
        printed("program")
    )
}

fn printed(name: &str) -> String {
    match end_of(&log(name)).as_str() {
        "" => "printed nothing".into(),
        output => format!("printed:\n{output}"),
    }
}
