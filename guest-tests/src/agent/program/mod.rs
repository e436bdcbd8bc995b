//! Runs an unmodified program: once to warm it up, under each profiler, and last under the
//! interpreter's tracer. A hook that the interpreter loads as it starts gives the truth.

mod frame_table;
mod reports;
mod running;
mod session;
mod snapshots;
mod steering;
mod subjects;
mod tracing;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use stackproof_guest::{HOOK_FOLDER, Job, Program, ProgramRun, SAMPLES_PER_CHURN};

use self::session::Session;
use crate::{console::note, own_profiler::OwnProfiler, process, subject::Subject};

const HOSTS: &str = "/etc/hosts";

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
    let mut session = Session::new(job, program);
    session.warm_up()?;
    if let Some(blueprint) = &job.blueprint {
        note("sampling");
        session.take_turns(2 * SAMPLES_PER_CHURN, |session| {
            session.own_turn(own, blueprint)
        })?;
    }
    let mut unfit = BTreeMap::new();
    for subject in subjects {
        match session.why_unfit(subject)? {
            Some(reason) => _ = unfit.insert(subject.described.name.clone(), reason.into()),
            None => session.give_turns(subject)?,
        }
    }
    session.running = None;
    note("tracing");
    let calls = tracing::trace(job, program, &session.extent, &mut session.frames)?;
    Ok(ProgramRun {
        frames: session.frames.frames,
        calls,
        turns: session.turns,
        unfit,
    })
}
