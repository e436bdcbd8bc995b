//! Runs a program under the interpreter's tracer, for at least as far as it was sampled.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail};
use stackproof_guest::{Call, FrameIndex, HOOK_FOLDER, Job, Program};
use stackproof_profiler::Frame;

use super::{
    frame_table::FrameTable,
    reports::Report,
    running::{Purpose, Running},
};
use crate::{
    deadline::{Deadline, POLL},
    machine_fault::MachineFault,
};

/// A run that makes no new call for this long will not come to what the sampled runs did by chance.
const LONGEST_QUIET: Duration = Duration::from_secs(30);
/// A server's first requests take other paths than its later ones.
const MIN_DRIVES: u32 = 3;

/// How far the sampled runs got, by the program's own word.
#[derive(Default)]
pub struct Extent {
    /// Whether one of them came to the program's end.
    pub has_ended: bool,
    /// The longest time for which one process was sampled.
    pub elapsed: Duration,
    /// The frames of all the backtraces that were held.
    pub held: BTreeSet<FrameIndex>,
}

pub fn trace(
    job: &Job,
    program: &Program,
    extent: &Extent,
    table: &mut FrameTable,
) -> Result<Vec<Call>> {
    let held = extent.held.iter();
    let held = held.map(|&index| &table.frames[index as usize]);
    // A backtrace gives a C function its caller's file, and the tracer gives it none.
    let mut unseen: HashSet<_> = held
        .filter(|frame| !is_hook(frame))
        .map(|frame| frame.function.clone())
        .collect();
    let mut calls = Vec::new();
    let limit = 3 * job.patience;
    let mut deadline = Deadline::after(limit);
    let start = Instant::now();
    let mut last_new_call = Duration::ZERO;
    let mut caught_up = None;
    let mut running = Running::start(job, program, Purpose::Tracing)?;
    loop {
        let has_ended = running.poll()?;
        if has_ended {
            running.ensure_success()?;
        }
        let now = start.elapsed();
        for report in running.take_reports()? {
            if let Report::Call { caller, callee } = report {
                last_new_call = now;
                for frame in caller.iter().chain([&callee]) {
                    unseen.remove(&frame.function);
                }
                calls.push(Call {
                    caller: caller.map(|caller| table.index(caller)),
                    callee: table.index(callee),
                });
            }
        }
        if unseen.is_empty() {
            caught_up.get_or_insert(now);
        }
        // The sampled runs went on a little after their last hold, and a timer may have fired in them.
        let is_well_ahead = caught_up.is_some_and(|at| now > (3 * at / 2).max(at + extent.elapsed));
        let is_far_enough = !extent.has_ended
            && (program.driver.is_none() || running.drives >= MIN_DRIVES)
            && (is_well_ahead || now - last_new_call > LONGEST_QUIET);
        if has_ended || is_far_enough {
            return Ok(calls);
        }
        if deadline.has_passed() {
            let what = format!("under the tracer the program had not got far enough in {limit:?}");
            // The other workloads can still run, so this is not passed on as a fault of the machine.
            bail!("{}", MachineFault::too_slow(&what));
        }
        thread::sleep(5 * POLL);
    }
}

fn is_hook(frame: &Frame) -> bool {
    let file = frame.file.as_deref().unwrap_or_default();
    Path::new(file).starts_with(HOOK_FOLDER)
}
