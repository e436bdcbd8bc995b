//! Measures a profiler's turn on a workload.

use std::{
    thread,
    time::{Duration, Instant},
};

use stackproof_guest::{Clocks, Truth, Turn};

use crate::{
    deadline::{Deadline, POLL},
    process::WorkloadProcess,
    procfs,
};

/// A turn in which the machine stalled is taken again, until there have been this many.
pub const MAX_TURNS: u32 = 3;
/// A workload publishes its clocks many times a second.
const CLOCKS_DEADLINE: Duration = Duration::from_secs(10);

pub struct Stopwatch<'a> {
    process: &'a WorkloadProcess,
    pids: Vec<u32>,
    threads: u64,
    clocks: Option<Clocks>,
    profiler_time: Duration,
    start: Instant,
}

impl<'a> Stopwatch<'a> {
    /// `pids` are the workload's processes that the profiler samples.
    pub fn start(process: &'a WorkloadProcess, truth: &Truth, pids: Vec<u32>) -> Self {
        let clocks = truth.shares().and_then(|_| fresh_clocks(process));
        Self {
            process,
            threads: pids.iter().copied().map(procfs::thread_count).sum(),
            pids,
            clocks,
            profiler_time: procfs::cpu_time_of_children(),
            start: Instant::now(),
        }
    }

    /// Ends a turn of our own profiler, which samples for just as long as the watch runs.
    pub fn stop_sampling_at(self, hertz: u32) -> Turn {
        let turn = self.stop();
        Turn {
            hertz: Some(hertz),
            asked: Some(turn.elapsed),
            ..turn
        }
    }

    /// The turn still lacks what the profiler was asked for.
    pub fn stop(self) -> Turn {
        let elapsed = self.start.elapsed();
        let gained = |before: Clocks| Some(self.process.clocks()?.since(&before));
        Turn {
            elapsed,
            profiler_time: procfs::cpu_time_of_children().saturating_sub(self.profiler_time),
            threads: self
                .threads
                .max(self.pids.into_iter().map(procfs::thread_count).sum()),
            clocks: self.clocks.and_then(gained).unwrap_or_default(),
            ..Turn::default()
        }
    }
}

/// Takes a turn, and takes it again while the machine stalls in it.
pub fn steady_turn<T, E>(mut take: impl FnMut() -> Result<(T, Turn), E>) -> Result<(T, Turn), E> {
    for _ in 1..MAX_TURNS {
        let (samples, turn) = take()?;
        if !turn.clocks.have_stalled() {
            return Ok((samples, turn));
        }
    }
    take()
}

/// Waits for the workload's next reading, since the last one may be its traced copy's.
fn fresh_clocks(process: &WorkloadProcess) -> Option<Clocks> {
    let stale = process.clocks();
    let mut deadline = Deadline::after(CLOCKS_DEADLINE);
    while !deadline.has_passed() {
        thread::sleep(POLL);
        let clocks = process.clocks();
        if clocks != stale {
            return clocks;
        }
    }
    None
}
