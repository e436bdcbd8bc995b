//! Runs one workload, and gives each profiler its turn on it.

use std::mem;

use anyhow::Result;
use stackproof_guest::{Job, Outcome, Sampled, Sampling, SubjectOutput, Truth, Workload};

use crate::{
    console::note,
    hooks,
    own_profiler::OwnProfiler,
    process::{Readiness, WorkloadProcess},
    program,
    subject::Subject,
};

/// All the profilers of a job.
pub struct Profilers<'a> {
    job: &'a Job,
    own: OwnProfiler<'a>,
    subjects: Vec<Subject<'a>>,
    has_asked_for_offsets: bool,
}

impl<'a> Profilers<'a> {
    pub fn new(job: &'a Job, own: OwnProfiler<'a>, subjects: Vec<Subject<'a>>) -> Self {
        Self {
            job,
            own,
            subjects,
            has_asked_for_offsets: false,
        }
    }

    pub fn run(&mut self, workload: &Workload) -> Result<Outcome> {
        note(format_args!("starting {}", workload.name));
        if workload.sampling == Sampling::Hooked {
            return hooks::compare(self.job, workload);
        }
        if let Some(program) = self.job.programs.get(&workload.name) {
            let run = program::run(self.job, program, &mut self.own, &mut self.subjects)?;
            return Ok(Outcome::Program(run));
        }
        let mut process = WorkloadProcess::start(self.job, workload)?;
        let truth = match process.wait_until_ready(self.job.patience)? {
            Readiness::Ready(truth) => truth,
            Readiness::Unsupported(reason) => return Ok(Outcome::Unsupported(reason)),
        };
        note("ready");
        let mut sampled = self.sample_with_own(workload.sampling, &process, truth)?;
        process.ensure_running()?;
        self.sample_with_subjects(workload, process, &mut sampled)?;
        Ok(Outcome::Sampled(sampled))
    }

    fn sample_with_own(
        &mut self,
        sampling: Sampling,
        process: &WorkloadProcess,
        truth: Truth,
    ) -> Result<Sampled> {
        let mut sampled = Sampled {
            truth,
            ..Sampled::default()
        };
        if let Some(blueprint) = &self.job.blueprint {
            for way in &blueprint.ways[..sampling.ways_to_try(blueprint.ways.len())] {
                let profile = self.own.profile(process, &sampled.truth, blueprint, way)?;
                sampled.profiles.push(profile);
            }
        }
        if self.job.unwinds && sampling.unwinds() {
            self.own.add_native_samples(process, &mut sampled)?;
        }
        Ok(sampled)
    }

    fn sample_with_subjects(
        &mut self,
        workload: &Workload,
        mut process: WorkloadProcess,
        sampled: &mut Sampled,
    ) -> Result<()> {
        let asks_for_offsets = !mem::replace(&mut self.has_asked_for_offsets, true);
        let mut truth = sampled.truth.clone();
        for subject in &mut self.subjects {
            if asks_for_offsets {
                sampled
                    .offsets
                    .extend(subject.offsets(truth.threads[0].pid));
            }
            // After a restart, each process stands for the one that the reported truth has in its place.
            for (pid, reported_pid) in truth.pids().into_iter().zip(sampled.truth.pids()) {
                let output = subject.profile(&process, &truth, pid);
                sampled.outputs.push(SubjectOutput {
                    pid: Some(reported_pid),
                    ..output
                });
            }
            let Err(death) = process.ensure_running() else {
                continue;
            };
            // The subject is to blame, and the next one gets a workload of its own.
            if let Some(output) = sampled.outputs.last_mut() {
                output.failure = Some(format!("under it {death}"));
            }
            drop(process);
            process = WorkloadProcess::start(self.job, workload)?;
            if let Readiness::Ready(restarted) = process.wait_until_ready(self.job.patience)? {
                truth = restarted;
            }
        }
        Ok(())
    }
}
