//! Runs an unmodified program: once to warm it up, under each profiler, and last under the
//! interpreter's tracer. A hook that the interpreter loads as it starts gives the truth.

mod frame_table;
mod reports;
mod running;
mod steering;
mod tracing;

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use rustix::process::Signal;
use stackproof_guest::{
    HOOK_FOLDER, Job, MIN_HOLDS, Program, ProgramRun, ProgramTally, ProgramTurn, SAMPLES_PER_CHURN,
    SAMPLES_PER_WEIGHING, TurnSamples, Witnessed,
};
use stackproof_profiler::Blueprint;

use self::{
    frame_table::FrameTable,
    running::{Purpose, Running, signal},
    steering::{Course, Steered, steer},
    tracing::Extent,
};
use crate::{
    console::note,
    deadline::{Deadline, POLL},
    own_profiler::OwnProfiler,
    process, procfs,
    subject::{self, Subject},
};

const HOSTS: &str = "/etc/hosts";
/// A turn is as long as the program's first run, within these limits.
const SHORTEST_TURN: Duration = Duration::from_secs(4);
const LONGEST_TURN: Duration = Duration::from_secs(20);
/// A program that has read no file and has not grown for this long has got going.
const SETTLED: Duration = Duration::from_secs(2);
/// Another profiler takes turns until this many samples are due, which is thrice what it needs.
const SAMPLES_PER_SUBJECT: u64 = 300;
/// On an emulated processor, py-spy and rbspy cannot read a program's deep stacks any faster.
const EMULATED_HERTZ: u32 = 25;

/// What is kept from one turn on a program to the next.
struct Session<'a> {
    job: &'a Job,
    program: &'a Program,
    /// A server is started once, since only its work is sampled.
    running: Option<Running<'a>>,
    /// How long the program is expected to run in a turn.
    length: Duration,
    /// Whether the program's first run came to an end by itself.
    is_finite: bool,
    frames: FrameTable,
    extent: Extent,
    turns: Vec<ProgramTurn>,
}

pub fn run(
    job: &Job,
    program: &Program,
    own: &mut OwnProfiler<'_>,
    subjects: &mut [Subject<'_>],
) -> Result<ProgramRun> {
    fs::create_dir_all(HOOK_FOLDER)?;
    process::install(&program.hook)?;
    // A Debian tree has no such file, and a program may well connect to its server by this name.
    if !Path::new(HOSTS).exists() {
        fs::create_dir_all("/etc")?;
        fs::write(HOSTS, "127.0.0.1 localhost\n")?;
    }
    ensure!(
        program.working_folder.is_dir(),
        "its working folder {} is not in the guest",
        program.working_folder.display()
    );
    let mut session = Session {
        job,
        program,
        running: None,
        length: SHORTEST_TURN,
        is_finite: false,
        frames: FrameTable::default(),
        extent: Extent::default(),
        turns: Vec::new(),
    };
    session.warm_up()?;
    if let Some(blueprint) = &job.blueprint {
        note("sampling");
        session.take_turns(2 * SAMPLES_PER_CHURN, |session| {
            session.own_turn(own, blueprint)
        })?;
    }
    for subject in subjects {
        session.take_turns(SAMPLES_PER_SUBJECT, |session| session.subject_turn(subject))?;
    }
    session.running = None;
    note("tracing");
    let calls = tracing::trace(job, program, &session.extent, &mut session.frames)?;
    Ok(ProgramRun {
        frames: session.frames.frames,
        calls,
        turns: session.turns,
    })
}

impl<'a> Session<'a> {
    /// The first run compiles and caches what the later ones only load, so it makes other calls.
    fn warm_up(&mut self) -> Result<()> {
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
    fn take_turns(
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

    fn own_turn(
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

    fn subject_turn(&mut self, subject: &mut Subject<'_>) -> Result<(TurnSamples, Steered)> {
        let mut running = self.take_running()?;
        let pid = running.busiest_process()?;
        let hertz = if self.job.is_emulated {
            EMULATED_HERTZ
        } else {
            subject::HERTZ
        };
        let mut length = self.length;
        if !self.is_finite {
            length = length.max(Duration::from_secs(SAMPLES_PER_SUBJECT) / hertz);
        }
        let course = Course {
            hertz,
            length,
            head_start: Duration::from_secs(1),
            only: Some(pid),
        };
        let seconds = (course.head_start + length).as_secs() as u32 + 1;
        let (mut output, mut steered) = steer(&mut running, course, &mut self.frames, |_| {
            subject.sample_for(pid, seconds, course.hertz)
        })?;
        // The subject may have ended while it had the program stopped.
        signal(pid, Signal::CONT);
        if let Some(death) = running.death() {
            output.failure = Some(format!("under it {death}"));
            steered = Ok(Steered {
                witnessed: Witnessed::default(),
                has_ended: true,
            });
        }
        self.running = Some(running);
        Ok((TurnSamples::Subject(output), steered?))
    }
}
