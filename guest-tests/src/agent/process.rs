//! A workload's process, from its start until all its threads are ready.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::ExitStatus,
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use stackproof_guest::{
    Calls, Clocks, Crossing, GUEST_FOLDER, Job, Script, Thread, Truth, Workload,
};
use stackproof_profiler::{Memory, ProcessMemory, sampler::Place};

use crate::{
    child::{Child, end_of},
    deadline::{Deadline, POLL},
    invocation::Invocation,
    machine_fault::MachineFault,
    procfs,
};

/// The variable that names the file that the workload's library writes to.
pub const REPORTS: &str = "STACKPROOF_REPORTS";

const TIME_TO_DIE: Duration = Duration::from_secs(10);

/// A line of JSON that the workload's library appends to a file.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Report {
    Ready {
        /// How many threads will report in all.
        threads: usize,
        /// The address of a byte that is set once the thread spins. Without one, it spins already.
        flag: Option<u64>,
        places: Vec<Place>,
        thread: Thread,
    },
    Calls(Calls),
    Clocks(Clocks),
    Crossing(Crossing),
    ServiceThreads(Vec<u32>),
    /// The address of a mebibyte for trampolines.
    Arena(u64),
    Unsupported(String),
}

pub enum Readiness {
    Ready(Truth),
    Unsupported(String),
}

/// The process is killed, with its children, when this is dropped.
pub struct WorkloadProcess {
    child: Child,
    reports: PathBuf,
    output: PathBuf,
    /// The script is removed with the process.
    script: Option<PathBuf>,
}

pub fn install(script: &Script) -> Result<()> {
    fs::write(&script.path, &script.text)
        .with_context(|| format!("cannot write {}", script.path.display()))
}

impl WorkloadProcess {
    pub fn start(job: &Job, workload: &Workload) -> Result<Self> {
        Self::start_by(Self::invocation(job, workload), workload)
    }

    /// How the workload starts, unless a profiler has a part in that.
    pub fn invocation(job: &Job, workload: &Workload) -> Invocation {
        Invocation::new(job, vec![workload.argument()], job.env.clone())
    }

    pub fn start_by(mut invocation: Invocation, workload: &Workload) -> Result<Self> {
        let file = |ending| Path::new(GUEST_FOLDER).join(format!("{}.{ending}", workload.name));
        let reports = file("reports");
        let output = file("output");
        workload.script.iter().try_for_each(install)?;
        File::create(&reports)?;
        File::create(&output)?;
        let env = &mut invocation.env;
        env.insert(REPORTS.into(), reports.display().to_string());
        let child = Child::start(&invocation.words(), &invocation.env, &output, &output)?;
        Ok(Self {
            child,
            reports,
            output,
            script: workload.script.as_ref().map(|script| script.path.clone()),
        })
    }

    pub fn wait_until_ready(&mut self, limit: Duration) -> Result<Readiness> {
        let mut deadline = Deadline::after(limit);
        let mut last_third = Deadline::after(2 * limit / 3);
        let mut earlier_progress = None;
        loop {
            // This is asked first, so that the reports of a workload that has ended are complete.
            let running = self.ensure_running();
            let mut truth = Truth::default();
            let mut wanted = 1;
            let mut ready = 0;
            for report in self.reports()? {
                match report {
                    Report::Unsupported(reason) => return Ok(Readiness::Unsupported(reason)),
                    Report::Calls(calls) => truth.calls = Some(calls),
                    Report::Crossing(crossing) => truth.crossings.push(crossing),
                    Report::ServiceThreads(tids) => truth.service_threads.extend(tids),
                    Report::Arena(_) | Report::Clocks(_) => {}
                    Report::Ready {
                        threads,
                        flag,
                        places,
                        thread,
                    } => {
                        wanted = wanted.max(threads);
                        ready += usize::from(flag.is_none_or(|flag| is_set(thread.pid, flag)));
                        truth.places.extend(places);
                        truth.threads.push(thread);
                    }
                }
            }
            running?;
            if ready >= wanted.max(truth.threads.len()) {
                return Ok(Readiness::Ready(truth));
            }
            let progress = || (ready, procfs::progress_of(&procfs::pids()));
            if last_third.has_passed() {
                earlier_progress.get_or_insert_with(progress);
            }
            if deadline.has_passed() {
                let what = format!("parked {ready} of {wanted} threads in {limit:?}");
                if earlier_progress != Some(progress()) {
                    let what = format!("the workload {what}, and was still making progress");
                    return Err(MachineFault::too_slow(&what).into());
                }
                return Err(self.failure(&what));
            }
            thread::sleep(POLL);
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Tells these processes to end. Gives `None` if the first goes on running.
    pub fn terminate(&mut self, job: &Job, pids: &[u32]) -> Result<Option<ExitStatus>> {
        Ok(self.child.terminate(job, pids)?)
    }

    pub fn printed(&self) -> String {
        end_of(&self.output)
    }

    /// Gives what the workload has printed by the time that it stops itself.
    pub fn wait_until_stopped(&mut self, limit: Duration) -> Result<String> {
        let mut deadline = Deadline::after(limit);
        while !procfs::is_stopped(self.id()) {
            self.ensure_running()?;
            if deadline.has_passed() {
                return Err(self.failure(&format!("did not stop in {limit:?}")));
            }
            thread::sleep(POLL);
        }
        Ok(self.printed())
    }

    pub fn arena(&self) -> Result<u64> {
        let arena = self.reports()?.into_iter().find_map(|report| {
            if let Report::Arena(address @ 1..) = report {
                Some(address)
            } else {
                None
            }
        });
        arena.context("the workload found no room for trampolines")
    }

    /// The latest reading of the workload's own clocks.
    pub fn clocks(&self) -> Option<Clocks> {
        let text = fs::read(&self.reports).ok()?;
        let mut lines = text.rsplit(|&byte| byte == b'\n').skip(1);
        match serde_json::from_slice(lines.next()?) {
            Ok(Report::Clocks(clocks)) => Some(clocks),
            _ => None,
        }
    }

    pub fn ensure_running(&mut self) -> Result<()> {
        if procfs::is_being_killed(self.id()) {
            self.child.wait(TIME_TO_DIE)?;
        }
        self.child.ended()?.map_or(Ok(()), |status| {
            Err(self.failure(&format!("ended with {status}")))
        })
    }

    fn reports(&self) -> Result<Vec<Report>> {
        let text = fs::read(&self.reports)?;
        let whole_lines = text
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"));
        whole_lines
            .map(|line| serde_json::from_slice(line).context("the workload's report is malformed"))
            .collect()
    }

    fn failure(&self, what: &str) -> anyhow::Error {
        match self.printed().as_str() {
            "" => anyhow!("the workload {what}, and printed nothing"),
            output => anyhow!("the workload {what}, and printed:\n{output}"),
        }
    }
}

impl Drop for WorkloadProcess {
    fn drop(&mut self) {
        if let Some(script) = &self.script {
            // The workload may have removed itself.
            let _ = fs::remove_file(script);
        }
    }
}

fn is_set(pid: u32, flag: u64) -> bool {
    ProcessMemory::open(pid)
        .is_ok_and(|memory| memory.field::<1>(flag, 0).is_some_and(|byte| byte != 0))
}
