//! What a cell asks of its guest, and how long the guest may take.

use std::{collections::BTreeSet, time::Duration};

use stackproof_guest::{Job, Program, SubjectCommands};
use stackproof_images::Rootfs;
use stackproof_profiler::{Blob, Blueprint, hooks::Patch};

use super::{context::CellContext, mutants};
use crate::{
    backend::{Deadlines, InjectedFault, agents},
    matrix::{Cell, Timeouts},
    survey::SurveyedBuild,
};

/// The job still lacks its subjects, and what is known of the kernel.
pub(super) fn job(context: &CellContext<'_>, rootfs: &Rootfs, build: &SurveyedBuild) -> Job {
    let CellContext { cell, pipeline, .. } = context;
    let mut env = cell.language.env.clone();
    env.extend(rootfs.env.iter().cloned());
    let mut job = Job {
        command: build.command.clone(),
        flags: [&cell.language.flags[..], &cell.setup.flags].concat(),
        env,
        module: build.module.clone(),
        library: cell.language.library_scripts(),
        bridge: Blob(agents::bridge(cell.arch).into()),
        max_hertz_on_threads: cell.language.max_hertz_on_threads,
        ends_by_interrupt: cell.language.ends_by_interrupt,
        dumps_cores: pipeline.dumps_cores && cell.backend.kernel().is_some(),
        terminal: pipeline.terminal,
        workloads: cell.workloads.clone(),
        may_overlap: built_in_workloads(cell),
        hertz: Job::HERTZ,
        // The agent gives up first, because it can say why a workload did not park.
        patience: Duration::from_secs(pipeline.timeouts.workload.into()) / 3,
        ..Job::default()
    };
    if cell.runs_own_profiler
        && let Ok(survey) = &build.survey
    {
        job.blueprint = survey.blueprint.clone();
        job.mutants = mutants::to_record(survey);
        job.patches = survey.hooks.patches.clone();
        job.unwinds = true;
    }
    match pipeline.fault {
        Some(InjectedFault::SilentSampler) => job.hertz = 0,
        Some(InjectedFault::WrongOffset) => {
            job.blueprint = job.blueprint.map(Blueprint::skewed);
            job.patches.iter_mut().for_each(Patch::skew);
        }
        Some(InjectedFault::RefusedProgram) => job.provoke_verifier = true,
        Some(InjectedFault::NoPermission) => job.provoke_denial = true,
        Some(InjectedFault::MuteGuest | InjectedFault::WrongKernelOffset) | None => {}
    }
    job
}

/// The user's own workloads are left out, as two of them may want the same file or port.
fn built_in_workloads(cell: &Cell) -> BTreeSet<String> {
    let mut built_in = cell.language.built_in_workloads();
    built_in.retain(|workload| cell.workloads.contains(workload));
    built_in.into_iter().map(|workload| workload.name).collect()
}

/// Each subject adds several times a workload's time and its own sampling, so that the agent is the
/// one to see it hang.
pub(super) fn deadlines(timeouts: Timeouts, job: &Job) -> Deadlines {
    let seconds = |seconds: u32| Duration::from_secs(seconds.into());
    let for_subject = |subject: &SubjectCommands| {
        let runs = if subject.needs_its_own_run() || subject.repeats {
            6
        } else {
            2
        };
        runs * seconds(timeouts.workload) + 12 * seconds(subject.seconds + subject.warm_up)
    };
    let for_subjects: Duration = job.subjects.iter().map(for_subject).sum();
    Deadlines {
        boot: seconds(timeouts.boot) + for_subjects,
        workload: seconds(timeouts.workload) + for_subjects,
        program: Program::TIME_FACTOR * seconds(timeouts.workload) + for_subjects,
    }
}
