//! A subject's turn on a workload that parks or churns, in each mode.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow, bail};
use rustix::process::Signal;
use stackproof_guest::{
    Mode, REPEATS_PER_CHURN, REPEATS_PER_PARK, SUBJECT_HERTZ, SubjectOutput, Truth, Turn, Workload,
};

use super::session::{Subject, monotonic_time};
use crate::{
    child::signal,
    machine_fault::MachineFault,
    process::{Readiness, WorkloadProcess},
    stopwatch::{MAX_TURNS, Stopwatch},
};

/// With this many snapshots, a quick subject's outputs still fit into a message.
const MAX_REPEATS: u64 = 200;

/// How long and how fast a subject samples a workload.
#[derive(Clone, Copy)]
struct Pace {
    seconds: u32,
    hertz: u32,
}

impl Pace {
    fn length(self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

/// What came of a run that a subject had to itself.
pub enum Apart {
    /// The truth is that run's own.
    Sampled(Box<Truth>, Vec<SubjectOutput>),
    /// The subject's flags take away something that the workload needs, which this names.
    Unsupported(String),
}

impl Subject<'_> {
    /// Attaches to each of the workload's processes in turn.
    pub fn attach(&mut self, process: &WorkloadProcess, truth: &Truth) -> Vec<SubjectOutput> {
        let pids = truth.pids().into_iter();
        pids.map(|pid| until_steady(|| self.attach_to(process, truth, pid), has_stalled))
            .collect()
    }

    /// Gives the subject a run of the workload to itself. `usual` is the truth of a run without it.
    pub fn sample_apart(&mut self, workload: &Workload, usual: &Truth) -> Apart {
        self.start_daemon();
        let run = || match self.run_apart(workload, self.pace(usual)) {
            Ok(apart) => apart,
            Err(error) => Apart::Sampled(usual.clone().into(), vec![self.failure(error)]),
        };
        until_steady(
            run,
            |apart| matches!(apart, Apart::Sampled(_, outputs) if outputs.iter().any(has_stalled)),
        )
    }

    fn pace(&self, truth: &Truth) -> Pace {
        let is_one_parked_thread = truth.is_parked() && truth.threads.len() == 1;
        let hertz = match self.job.max_hertz_on_threads {
            Some(limit) if truth.has_sibling_threads() => limit.clamp(1, SUBJECT_HERTZ),
            _ => SUBJECT_HERTZ,
        };
        Pace {
            seconds: self.described.seconds * if is_one_parked_thread { 1 } else { 2 },
            hertz: match self.described.mode {
                Mode::System => SUBJECT_HERTZ,
                Mode::Attach | Mode::Launch => truth.rate_for_depth(hertz),
            },
        }
    }

    /// Adds what the subject was asked for to what the stopwatch measured.
    fn turn(&self, measured: Turn, pace: Pace) -> Turn {
        let takes_a_rate =
            self.described.takes("{hertz}") || self.described.takes("{microseconds}");
        Turn {
            hertz: takes_a_rate.then_some(pace.hertz),
            asked: self.is_timed().then_some(pace.length()),
            ..measured
        }
    }

    fn attach_to(&mut self, process: &WorkloadProcess, truth: &Truth, pid: u32) -> SubjectOutput {
        let pace = self.pace(truth);
        let output = if self.described.repeats {
            self.repeat(truth, pid, pace)
        } else {
            let stopwatch = Stopwatch::start(process, truth, vec![pid]);
            let output = self.sample_for(pid, pace.seconds, pace.hertz);
            SubjectOutput {
                turn: Some(self.turn(stopwatch.stop(), pace)),
                ..output
            }
        };
        // The subject may have ended while it had the workload stopped.
        signal(pid, Signal::CONT);
        output
    }

    fn repeat(&mut self, truth: &Truth, pid: u32, pace: Pace) -> SubjectOutput {
        let fewest = if truth.is_parked() {
            REPEATS_PER_PARK
        } else {
            REPEATS_PER_CHURN
        };
        let start = Instant::now();
        let mut output = self.sample_for(pid, pace.seconds, pace.hertz);
        for taken in 1..MAX_REPEATS {
            if output.failure.is_some() || taken >= fewest && start.elapsed() > pace.length() {
                break;
            }
            output.add_repeat(self.sample_for(pid, pace.seconds, pace.hertz));
        }
        output
    }

    fn run_apart(&mut self, workload: &Workload, pace: Pace) -> Result<Apart> {
        let started = Instant::now();
        let plain = WorkloadProcess::invocation(self.job, workload);
        let invocation = self.invocation(plain, pace.seconds, pace.hertz)?;
        let mut process = WorkloadProcess::start_by(invocation, workload)
            .map_err(|error| MachineFault(format!("{error:#}")))?;
        let truth = match process.wait_until_ready(self.job.patience) {
            Ok(Readiness::Ready(truth)) => truth,
            Ok(Readiness::Unsupported(reason)) => return Ok(Apart::Unsupported(reason)),
            Err(error) if error.is::<MachineFault>() => return Err(error),
            Err(error) => bail!("under it {error:#}"),
        };
        if self.described.mode == Mode::Attach {
            let outputs = self.attach(&process, &truth);
            ensure_alive(&mut process)?;
            return Ok(Apart::Sampled(truth.into(), outputs));
        }

        thread::sleep(self.warm_up());
        let stopwatch = Stopwatch::start(&process, &truth, truth.pids().into_iter().collect());
        let window_start = monotonic_time();
        thread::sleep(pace.length());
        let mut turn = self.turn(stopwatch.stop(), pace);
        ensure_alive(&mut process)?;
        let mut output = if self.described.mode == Mode::System {
            self.window(truth.pids(), window_start)
        } else {
            self.end(&mut process, &truth)?
        };
        turn.unsteady = started.elapsed().saturating_sub(turn.elapsed);
        output.turn = Some(turn);
        Ok(Apart::Sampled(truth.into(), vec![output]))
    }

    /// Ends a launched workload cleanly, so that its profile is written.
    fn end(&mut self, process: &mut WorkloadProcess, truth: &Truth) -> Result<SubjectOutput> {
        let mut pids = truth.pids();
        let first = pids.first().copied();
        if !self.described.follows_children {
            // A forked copy of the profiler would write over the profile.
            for child in pids.split_off(&first.map_or(0, |pid| pid + 1)) {
                signal(child, Signal::KILL);
            }
        }
        let status = process.terminate(self.job, &Vec::from_iter(pids.clone()))?;
        Ok(SubjectOutput {
            pid: first.filter(|_| pids.len() == 1),
            ..self.output_at_end(status, &process.printed())
        })
    }
}

fn ensure_alive(process: &mut WorkloadProcess) -> Result<()> {
    process
        .ensure_running()
        .map_err(|death| anyhow!("under it {death}"))
}

fn has_stalled(output: &SubjectOutput) -> bool {
    let mut turn = output.turn.iter();
    output.failure.is_none() && turn.any(|turn| turn.clocks.have_stalled())
}

/// Takes a turn, and takes it again while the machine stalls in it.
fn until_steady<T>(mut take: impl FnMut() -> T, has_stalled: impl Fn(&T) -> bool) -> T {
    for _ in 1..MAX_TURNS {
        let taken = take();
        if !has_stalled(&taken) {
            return taken;
        }
    }
    take()
}
