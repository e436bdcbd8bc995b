//! Another profiler's turns on a program, in each mode.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, anyhow};
use rustix::process::Signal;
use stackproof_guest::{Mode, REPEATS_PER_CHURN, SUBJECT_HERTZ, SubjectOutput, TurnSamples};

use super::{
    running::{Purpose, Running},
    session::{LONGEST_TURN, Session},
    snapshots,
    steering::{Course, Steered, steer},
};
use crate::{
    child::signal,
    deadline::POLL,
    subject::{Subject, monotonic_time},
};

/// Another profiler takes turns until this many samples are due, which is thrice what it needs.
const SAMPLES_PER_SUBJECT: u64 = 300;
/// On an emulated processor, py-spy and rbspy cannot read a program's deep stacks any faster.
const EMULATED_HERTZ: u32 = 25;

impl<'a> Session<'a> {
    pub fn why_unfit(&mut self, subject: &Subject<'_>) -> Result<Option<&'static str>> {
        let described = subject.described;
        if described.mode != Mode::Launch || described.follows_children {
            return Ok(None);
        }
        let is_forking = match &mut self.running {
            Some(running) => running.busiest_process()? != running.first_process(),
            None => false,
        };
        Ok(is_forking.then_some("it follows no child, and a child does the program's work"))
    }

    pub fn give_turns(&mut self, subject: &mut Subject<'_>) -> Result<()> {
        subject.start_daemon();
        let is_apart = subject.described.needs_its_own_run();
        let had_a_server = self.running.is_some();
        if is_apart {
            self.running = None;
        }
        let wanted = if subject.described.repeats {
            REPEATS_PER_CHURN + REPEATS_PER_CHURN / 4
        } else {
            SAMPLES_PER_SUBJECT
        };
        self.take_turns(wanted, |session| {
            let (output, steered) = session.subject_turn(subject)?;
            Ok((TurnSamples::Subject(output.into()), steered))
        })?;
        if is_apart && had_a_server {
            self.running = None;
            self.running = Some(Running::start(self.job, self.program, Purpose::Sampling)?);
        }
        Ok(())
    }

    fn subject_turn(&mut self, subject: &mut Subject<'_>) -> Result<(SubjectOutput, Steered)> {
        let started = Instant::now();
        let mode = subject.described.mode;
        let mut course = self.course(mode);
        course.head_start += subject.warm_up();
        let seconds = (course.head_start + course.length).as_secs() as u32 + 1;
        let mut running = match self.run_for(subject, seconds, course.hertz) {
            Ok(running) => running,
            Err(error) if subject.described.needs_its_own_run() => {
                let output = subject.failure(anyhow!("under it {error:#}"));
                return Ok((output, Steered::cut_short()));
            }
            Err(error) => return Err(error),
        };
        if mode == Mode::Attach || mode == Mode::Launch && !subject.described.follows_children {
            course.only = Some(running.busiest_process()?);
        }
        let frames = &mut self.frames;
        let (mut output, steered) = match (mode, course.only) {
            (Mode::Attach, Some(pid)) if subject.described.repeats => {
                snapshots::take(&mut running, pid, self.length, frames, subject)?
            }
            (Mode::Attach, Some(pid)) => {
                let sample = |_: &_| subject.sample_for(pid, seconds, course.hertz);
                let sampled = steer(&mut running, course, frames, sample)?;
                // The subject may have ended while it had the program stopped.
                signal(pid, Signal::CONT);
                sampled
            }
            (Mode::System, _) => steer(&mut running, course, frames, |progress| {
                thread::sleep(subject.warm_up());
                let start = monotonic_time();
                subject.window(progress.watch_for(course.length), start)
            })?,
            (Mode::Launch | Mode::Attach, _) => {
                // A launched run cannot go on in the next turn, so it gets the time to come to its end.
                let length = if self.is_finite {
                    LONGEST_TURN
                } else {
                    course.length
                };
                let (_, steered) = steer(&mut running, course, frames, |progress| {
                    progress.watch_for(length)
                })?;
                let mut steered = steered?;
                let output = subject.output_at_end(running.end()?, &Running::printed());
                let outside = started.elapsed().saturating_sub(steered.witnessed.elapsed);
                steered.witnessed.samples_outside = (outside * course.hertz).as_secs() + 1;
                return Ok((output, steered));
            }
        };
        if let Some(death) = running.death() {
            output.failure = Some(format!("under it {death}"));
            return Ok((output, Steered::cut_short()));
        }
        self.running = Some(running);
        Ok((output, steered?))
    }

    fn course(&self, mode: Mode) -> Course {
        let hertz = if self.job.is_emulated && mode != Mode::System {
            EMULATED_HERTZ
        } else {
            SUBJECT_HERTZ
        };
        let mut length = self.length;
        if !self.is_finite {
            length = length.max(Duration::from_secs(SAMPLES_PER_SUBJECT) / hertz);
        }
        Course {
            hertz,
            length,
            head_start: match mode {
                Mode::Attach => Duration::from_secs(1),
                Mode::Launch | Mode::System => POLL,
            },
            only: None,
        }
    }

    /// The run that is going on, or else a new one under the subject.
    fn run_for(
        &mut self,
        subject: &mut Subject<'_>,
        seconds: u32,
        hertz: u32,
    ) -> Result<Running<'a>> {
        if let Some(running) = self.running.take() {
            return Ok(running);
        }
        let plain = Running::invocation(self.job, self.program, Purpose::Sampling);
        let invocation = subject.invocation(plain, seconds, hertz)?;
        Running::start_by(&invocation, self.job, self.program, Purpose::Sampling)
    }
}
