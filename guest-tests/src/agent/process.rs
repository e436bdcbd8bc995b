//! A workload's process, from its start until all its threads are ready.

use std::{
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use stackproof_guest::{Calls, Crossing, GUEST_FOLDER, Job, Thread, Truth, Workload};
use stackproof_profiler::{Memory, ProcessMemory, sampler::Place};

use crate::{
    child::{Child, end_of},
    deadline::{Deadline, POLL},
};

/// The variable that names the file that the workload's library writes to.
pub const REPORTS: &str = "STACKPROOF_REPORTS";

/// A line of JSON that the workload's library appends to a file.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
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
    Crossing(Crossing),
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
}

impl WorkloadProcess {
    pub fn start(job: &Job, workload: &Workload) -> Result<Self> {
        let file = |ending| Path::new(GUEST_FOLDER).join(format!("{}.{ending}", workload.name));
        let reports = file("reports");
        let output = file("output");
        File::create(&reports)?;
        File::create(&output)?;
        let mut env = job.env.clone();
        env.insert(REPORTS.into(), reports.display().to_string());
        let mut words = vec![OsString::from(&job.command)];
        words.extend(job.flags.iter().map(OsString::from));
        words.push(workload.argument());
        let child = Child::start(&words, &env, &output, &output)?;
        Ok(Self {
            child,
            reports,
            output,
        })
    }

    pub fn wait_until_ready(&mut self, limit: Duration) -> Result<Readiness> {
        let mut deadline = Deadline::after(limit);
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
                    Report::Arena(_) => {}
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
            if deadline.has_passed() {
                return Err(
                    self.failure(&format!("parked {ready} of {wanted} threads in {limit:?}"))
                );
            }
            thread::sleep(POLL);
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Gives what the workload has printed by the time that it stops itself.
    pub fn wait_until_stopped(&mut self, limit: Duration) -> Result<String> {
        let mut deadline = Deadline::after(limit);
        while !fields(self.id()).is_some_and(|fields| fields.starts_with(" T")) {
            self.ensure_running()?;
            if deadline.has_passed() {
                return Err(self.failure(&format!("did not stop in {limit:?}")));
            }
            thread::sleep(POLL);
        }
        Ok(end_of(&self.output))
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

    pub fn ensure_running(&mut self) -> Result<()> {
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
        match end_of(&self.output).as_str() {
            "" => anyhow!("the workload {what}, and printed nothing"),
            output => anyhow!("the workload {what}, and printed:\n{output}"),
        }
    }
}

fn is_set(pid: u32, flag: u64) -> bool {
    ProcessMemory::open(pid)
        .is_ok_and(|memory| memory.field::<1>(flag, 0).is_some_and(|byte| byte != 0))
}

/// The processor time that all threads of a process have had, or `None` once it has ended.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    const USER_TIME: usize = 11;
    let fields = fields(pid).filter(|fields| !fields.starts_with(" Z"))?;
    let fields = fields.split_whitespace();
    let ticks: u64 = fields
        .skip(USER_TIME)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().ok())
        .sum::<Option<_>>()?;
    Some(Duration::from_millis(
        1000 * ticks / rustix::param::clock_ticks_per_second(),
    ))
}

/// The fields of `/proc/PID/stat` that follow the process's name, which may itself hold brackets.
fn fields(pid: u32) -> Option<String> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8(stat.rsplit(|&byte| byte == b')').next()?.into()).ok()
}
