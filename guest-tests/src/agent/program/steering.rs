//! Steers a program through one profiler's turn: lets it go, and has it hold still now and then.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, RandomState},
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use stackproof_guest::{Hold, Witnessed};

use super::{
    frame_table::FrameTable,
    reports::{Report, Switch, ask_to_hold, set_hold_time},
    running::Running,
};
use crate::{deadline::POLL, procfs};

/// A hold lasts for this many of the profiler's ticks.
const TICKS_PER_HOLD: u32 = 8;
/// A turn is meant to have this many holds.
const HOLDS_PER_TURN: u32 = 16;
/// Reading `/proc` takes a good part of an emulated processor if it is done much more often.
const BETWEEN_SEARCHES: Duration = Duration::from_millis(200);

/// What a turn is to be like.
#[derive(Clone, Copy)]
pub struct Course {
    pub hertz: u32,
    /// How long the program is expected to run in the turn.
    pub length: Duration,
    /// How long the profiler has to start, before the program does.
    pub head_start: Duration,
    /// The one process that the profiler samples, if it does not sample them all.
    pub only: Option<u32>,
}

/// What the steering and the profiler tell each other during a turn.
#[derive(Default)]
pub struct Progress {
    processes: Mutex<Vec<u32>>,
    has_program_ended: AtomicBool,
    has_profiler_ended: AtomicBool,
}

/// How a turn went for the program.
pub struct Steered {
    pub witnessed: Witnessed,
    pub has_ended: bool,
}

impl Steered {
    /// A turn in which the program died, and which shows nothing.
    pub fn cut_short() -> Self {
        Self {
            witnessed: Witnessed::default(),
            has_ended: true,
        }
    }
}

impl Progress {
    /// The processes that are to be sampled.
    pub fn processes(&self) -> Vec<u32> {
        let processes = self.processes.lock();
        processes.unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn has_program_ended(&self) -> bool {
        self.has_program_ended.load(Ordering::Relaxed)
    }

    /// Waits until the program ends or the time is up, and gives all the processes that it had.
    pub fn watch_for(&self, length: Duration) -> BTreeSet<u32> {
        let start = Instant::now();
        let mut pids = BTreeSet::from_iter(self.processes());
        while !self.has_program_ended() && start.elapsed() < length {
            thread::sleep(POLL);
            pids.extend(self.processes());
        }
        pids
    }

    fn set_processes(&self, pids: Vec<u32>) {
        *self
            .processes
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = pids;
    }
}

/// Steers the program for as long as `profile` runs.
pub fn steer<T>(
    running: &mut Running<'_>,
    course: Course,
    frames: &mut FrameTable,
    profile: impl FnOnce(&Progress) -> T,
) -> Result<(T, Result<Steered>)> {
    let progress = Progress::default();
    progress.set_processes(course.processes(running));
    set_hold_time(course.hold_time())?;
    // A server may have answered a signal of the last turn after that had ended.
    running.take_reports()?;
    let profiler_time = procfs::cpu_time_of_children();
    let (output, ran) = thread::scope(|scope| {
        let steering = scope.spawn(|| course.follow(running, &progress));
        let output = profile(&progress);
        progress.has_profiler_ended.store(true, Ordering::Relaxed);
        (output, steering.join())
    });
    let ran = ran.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let profiler_time = procfs::cpu_time_of_children().saturating_sub(profiler_time);
    let steered = ran.and_then(|ran| {
        let (holds, threads) = take_holds(running, frames)?;
        // A profiler's own processor time holds its start, which is slow in an emulated guest.
        let profiler_was_free = (course.head_start + ran.elapsed).saturating_sub(profiler_time);
        let sampled = match course.only {
            Some(_) if !running.is_driven() => ran.cpu_time.min(profiler_was_free),
            _ => ran.cpu_time,
        };
        let free = sampled.saturating_sub(course.hold_time() * holds.len() as u32);
        Ok(Steered {
            witnessed: Witnessed {
                holds,
                threads,
                samples_due: (free.as_secs_f64() * f64::from(course.hertz)) as u64,
                samples_outside: 0,
                elapsed: ran.elapsed,
            },
            has_ended: progress.has_program_ended(),
        })
    });
    Ok((output, steered))
}

/// How long a program ran in a turn.
struct Ran {
    elapsed: Duration,
    cpu_time: Duration,
}

impl Course {
    fn hold_time(self) -> Duration {
        let ticks = Duration::from_secs(TICKS_PER_HOLD.into());
        ticks.checked_div(self.hertz).unwrap_or_default()
    }

    fn processes(self, running: &Running<'_>) -> Vec<u32> {
        let mut pids = running.processes();
        pids.retain(|&pid| self.only.is_none_or(|only| only == pid));
        pids
    }

    fn follow(self, running: &mut Running<'_>, progress: &Progress) -> Result<Ran> {
        // A server has to be at work to be found by a profiler that sees only what runs.
        let started = Instant::now();
        while started.elapsed() < self.head_start {
            running.poll()?;
            thread::sleep(POLL);
        }
        let mut cpu_times = CpuTimes::default();
        let mut busy = cpu_times.update(&progress.processes());
        Switch::StartGate.set(false)?;
        let start = Instant::now();
        let mut next_search = Duration::ZERO;
        let mut next_hold = self.pause();
        while !progress.has_profiler_ended.load(Ordering::Relaxed) {
            let has_ended = running.poll();
            if !matches!(has_ended, Ok(false)) {
                progress.has_program_ended.store(true, Ordering::Relaxed);
                has_ended?;
                break;
            }
            let now = start.elapsed();
            if now >= next_search {
                next_search = now + BETWEEN_SEARCHES;
                progress.set_processes(self.processes(running));
                busy = cpu_times.update(&progress.processes());
            }
            if now >= next_hold && !busy.is_empty() {
                next_hold = now + self.hold_time() + self.pause();
                ask_to_hold(busy[random() as usize % busy.len()])?;
            }
            thread::sleep(POLL.min(self.length / HOLDS_PER_TURN));
        }
        cpu_times.update(&progress.processes());
        Ok(Ran {
            elapsed: start.elapsed(),
            cpu_time: cpu_times.gained,
        })
    }

    /// A random time for which the program runs freely between two holds.
    fn pause(self) -> Duration {
        (2 * self.length / HOLDS_PER_TURN).mul_f64(f64::from(random()) / f64::from(u32::MAX))
    }
}

/// Adds up the processor time of processes that come and go.
#[derive(Default)]
struct CpuTimes {
    latest: BTreeMap<u32, Duration>,
    gained: Duration,
}

impl CpuTimes {
    /// Gives the processes that have run since the last call, or all of them if none has.
    fn update(&mut self, pids: &[u32]) -> Vec<u32> {
        let mut busy = Vec::new();
        for &pid in pids {
            if let Some(now) = procfs::cpu_time(pid)
                && let Some(before) = self.latest.insert(pid, now)
                && now > before
            {
                self.gained += now - before;
                busy.push(pid);
            }
        }
        if busy.is_empty() { pids.into() } else { busy }
    }
}

pub fn take_holds(
    running: &mut Running<'_>,
    table: &mut FrameTable,
) -> Result<(Vec<Hold>, BTreeSet<u32>)> {
    let mut holds = Vec::new();
    let mut own_threads = BTreeSet::from([running.pid()]);
    for report in running.take_reports()? {
        if let Report::Held {
            pid,
            threads,
            frames,
        } = report
        {
            own_threads.extend(threads.into_iter().chain([pid]));
            holds.push(Hold {
                pid,
                frames: table.indices(frames),
            });
        }
    }
    Ok((holds, own_threads))
}

/// Each hasher of the standard library has a new random key.
pub fn random() -> u32 {
    RandomState::new().hash_one(()) as u32
}
