//! The turn on a program of a subject that takes one snapshot.
//!
//! Such a tool may take far longer to start than a hold lasts, or than the whole program does. So
//! the program is stopped for each snapshot, by turns at a random moment and within a hold.

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use rustix::process::Signal;
use stackproof_guest::{SubjectOutput, Witnessed};

use super::{
    frame_table::FrameTable,
    reports::{Switch, set_hold_time},
    running::Running,
    steering::{Steered, random, take_holds},
};
use crate::{child::signal, deadline::POLL, subject::Subject};

const HOLD_TIME: Duration = Duration::from_millis(200);
/// A program that has not answered a signal after this long is busy in C, and is left to go on.
const TIME_TO_ANSWER: Duration = Duration::from_secs(2);
const SNAPSHOTS_PER_TURN: u32 = 21;
/// One in so many snapshots is taken within a hold.
const SNAPSHOTS_PER_HOLD: u32 = 3;

/// `length` is how long the program is expected to run.
pub fn take(
    running: &mut Running<'_>,
    pid: u32,
    length: Duration,
    frames: &mut FrameTable,
    subject: &mut Subject<'_>,
) -> Result<(SubjectOutput, Result<Steered>)> {
    set_hold_time(HOLD_TIME)?;
    running.take_reports()?;
    let mut witnessed = Witnessed::default();
    // A program may end before a second snapshot, so the first is of its wait at the gate.
    let mut output = snapshot(pid, subject);
    Switch::StartGate.set(false)?;
    let mut has_ended = false;
    for number in 1..=SNAPSHOTS_PER_TURN {
        let chance = f64::from(random()) / f64::from(u32::MAX);
        let pause = (2 * length / SNAPSHOTS_PER_TURN).mul_f64(chance);
        has_ended = run_for(running, pause)?;
        witnessed.elapsed += pause;
        if has_ended || output.failure.is_some() {
            break;
        }
        if number % SNAPSHOTS_PER_HOLD != 0 {
            output.add_repeat(snapshot(pid, subject));
            witnessed.samples_due += 1;
        } else if hold(running, pid, frames, &mut witnessed)? {
            output.add_repeat(snapshot(pid, subject));
            run_for(running, HOLD_TIME)?;
        }
    }
    // A late answer is a hold as well, in which a later snapshot may have been taken.
    witnessed.holds.extend(take_holds(running, frames)?.0);
    let steered = Steered {
        witnessed,
        has_ended,
    };
    Ok((output, Ok(steered)))
}

fn snapshot(pid: u32, subject: &mut Subject<'_>) -> SubjectOutput {
    signal(pid, Signal::STOP);
    let output = subject.sample_for(pid, 1, 1);
    signal(pid, Signal::CONT);
    output
}

/// Tells whether the program has ended.
fn run_for(running: &mut Running<'_>, time: Duration) -> Result<bool> {
    let start = Instant::now();
    while !running.poll()? {
        let Some(left) = time.checked_sub(start.elapsed()) else {
            return Ok(false);
        };
        thread::sleep(left.min(POLL));
    }
    Ok(true)
}

/// Tells whether the process has begun to hold still.
fn hold(
    running: &mut Running<'_>,
    pid: u32,
    frames: &mut FrameTable,
    witnessed: &mut Witnessed,
) -> Result<bool> {
    signal(pid, Signal::URG);
    let start = Instant::now();
    while start.elapsed() < TIME_TO_ANSWER && !run_for(running, POLL)? {
        let (holds, _) = take_holds(running, frames)?;
        if !holds.is_empty() {
            witnessed.holds.extend(holds);
            // The report is written just before the hold begins.
            thread::sleep(POLL);
            return Ok(true);
        }
    }
    Ok(false)
}
