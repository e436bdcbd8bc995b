//! The turns that profilers take on one program, and our own profiler's among them.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use stackproof_guest::{
    Job, MIN_HOLDS, Program, ProgramTally, ProgramTurn, SAMPLES_PER_WEIGHING, TurnSamples,
};
use stackproof_profiler::Blueprint;

use super::{
    frame_table::FrameTable,
    running::{Purpose, Running},
    steering::{Course, Steered, steer},
    tracing::Extent,
};
use crate::{
    deadline::{Deadline, POLL},
    own_profiler::OwnProfiler,
    procfs,
};

/// A turn is as long as the program's first run, within these limits.
const SHORTEST_TURN: Duration = Duration::from_secs(4);
pub const LONGEST_TURN: Duration = Duration::from_secs(20);
/// A program that has read no file and has not grown for this long has got going.
const SETTLED: Duration = Duration::from_secs(2);

/// What is kept from one turn on a program to the next.
pub struct Session<'a> {
    pub job: &'a Job,
    pub program: &'a Program,
    /// A server is started once, since only its work is sampled.
    pub running: Option<Running<'a>>,
    /// How long the program is expected to run in a turn.
    pub length: Duration,
    /// Whether the program's first run came to an end by itself.
    pub is_finite: bool,
    pub frames: FrameTable,
    pub extent: Extent,
    pub turns: Vec<ProgramTurn>,
}

impl<'a> Session<'a> {
    pub fn new(job: &'a Job, program: &'a Program) -> Self {
        Self {
            job,
            program,
            running: None,
            length: SHORTEST_TURN,
            is_finite: false,
            frames: FrameTable::default(),
            extent: Extent::default(),
            turns: Vec::new(),
        }
    }

    /// The first run compiles and caches what the later ones only load, so it makes other calls.
    pub fn warm_up(&mut self) -> Result<()> {
        let start = Instant::now();
        let mut running = Running::start(self.job, self.program, Purpose::WarmUp)?;
        if running.is_driven() {
            self.running = Some(running);
            return Ok(());
        }
        let mut deadline = Deadline::after(self.job.patience);
        let mut progress = 0;
        let mut last_progress = Instant::now();
        while !running.poll()? {
            let now = procfs::progress_of(&running.processes());
            if std::mem::replace(&mut progress, now) != now {
                last_progress = Instant::now();
            }
            if last_progress.elapsed() > SETTLED || deadline.has_passed() {
                self.length = start.elapsed().clamp(SHORTEST_TURN, LONGEST_TURN);
                return Ok(());
            }
            thread::sleep(5 * POLL);
        }
        self.length = start.elapsed().min(LONGEST_TURN);
        self.is_finite = true;
        running.ensure_success()
    }

    /// Gives a profiler turns until `wanted` samples are due, it fails, or the time is up.
    pub fn take_turns(
        &mut self,
        wanted: u64,
        mut take_turn: impl FnMut(&mut Self) -> Result<(TurnSamples, Steered)>,
    ) -> Result<()> {
        let start = Instant::now();
        let mut samples_due = 0;
        let mut holds = 0;
        let mut sampled_so_far = Duration::ZERO;
        loop {
            let (samples, steered) = take_turn(self)?;
            let witnessed = steered.witnessed;
            samples_due += witnessed.samples_due;
            holds += witnessed.holds.len();
            sampled_so_far += witnessed.elapsed;
            self.extent.elapsed = self.extent.elapsed.max(sampled_so_far);
            let held = witnessed.holds.iter().flat_map(|hold| &hold.frames);
            self.extent.held.extend(held);
            let has_failed = samples.has_failed();
            if steered.has_ended {
                self.running = None;
            }
            if steered.has_ended && !has_failed {
                self.extent.has_ended = true;
                self.length = witnessed.elapsed.min(LONGEST_TURN);
            }
            self.turns.push(ProgramTurn { samples, witnessed });
            let is_enough = samples_due >= wanted && holds >= 2 * MIN_HOLDS;
            if is_enough || has_failed || start.elapsed() > self.job.patience {
                break;
            }
        }
        // The next profiler sees the program from its start too.
        self.running.take_if(|running| !running.is_driven());
        Ok(())
    }

    /// The run that is going on, or else a new one.
    fn take_running(&mut self) -> Result<Running<'a>> {
        match self.running.take() {
            Some(running) => Ok(running),
            None => Running::start(self.job, self.program, Purpose::Sampling),
        }
    }

    pub fn own_turn(
        &mut self,
        own: &mut OwnProfiler<'_>,
        blueprint: &Blueprint,
    ) -> Result<(TurnSamples, Steered)> {
        let mut running = self.take_running()?;
        // A long run is sampled more thinly, so that its evidence stays small.
        let for_whole_run = SAMPLES_PER_WEIGHING as f64 / self.length.as_secs_f64();
        let course = Course {
            hertz: self.job.hertz.min(for_whole_run as u32 | 1),
            length: self.length,
            head_start: 5 * POLL,
            only: None,
        };
        let end = Instant::now() + self.length.max(SHORTEST_TURN) * 3 / 2;
        let prepared = own.prepare(running.pid(), blueprint)?;
        let (samples, steered) = steer(&mut running, course, &mut self.frames, |progress| {
            let processes = || {
                let is_over = progress.has_program_ended() || Instant::now() > end;
                (!is_over).then(|| progress.processes())
            };
            match prepared {
                Ok(()) => own.follow(blueprint, course.hertz, processes),
                Err(why) => Ok(Err(why)),
            }
        })?;
        let tallies = samples?.map(|samples| {
            let tallies = samples.into_iter().map(|tally| ProgramTally {
                count: tally.count,
                pid: tally.pid,
                tid: tally.tid,
                cut: tally.stack.cut,
                frames: self.frames.indices(tally.stack.frames),
            });
            tallies.collect()
        });
        if let Some(death) = running.death() {
            bail!(death);
        }
        self.running = Some(running);
        Ok((TurnSamples::Own(tallies), steered?))
    }
}
