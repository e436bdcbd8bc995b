//! Runs one workload, and gives each profiler its turn on it.

use std::mem;

use anyhow::Result;
use stackproof_guest::{Job, Outcome, Sampled, Sampling, SubjectOutput, Truth, Workload};

use crate::{
    console::note,
    cores, hooks,
    own_profiler::OwnProfiler,
    process::{Readiness, WorkloadProcess},
    program,
    subject::{Apart, Subject},
};

/// All the profilers of a job.
pub struct Profilers<'a> {
    job: &'a Job,
    own: OwnProfiler<'a>,
    subjects: Vec<Subject<'a>>,
    has_asked_for_offsets: bool,
    /// The next workload's process, if that has been started ahead of its turn.
    ahead: Option<WorkloadProcess>,
}

impl<'a> Profilers<'a> {
    pub fn new(job: &'a Job, own: OwnProfiler<'a>, subjects: Vec<Subject<'a>>) -> Self {
        Self {
            job,
            own,
            subjects,
            has_asked_for_offsets: false,
            ahead: None,
        }
    }

    pub fn run(&mut self, workload: &Workload, next: Option<&Workload>) -> Result<Outcome> {
        note(format_args!("starting {}", workload.name));
        if workload.sampling == Sampling::Hooked {
            return hooks::compare(self.job, workload);
        }
        if let Some(program) = self.job.programs.get(&workload.name) {
            let run = program::run(self.job, program, &mut self.own, &mut self.subjects)?;
            return Ok(Outcome::Program(run));
        }
        let mut process = match self.ahead.take() {
            Some(started) => started,
            None => WorkloadProcess::start(self.job, workload)?,
        };
        self.own.load_early(&process);
        let truth = match process.wait_until_ready(self.job.patience)? {
            Readiness::Ready(truth) => truth,
            Readiness::Unsupported(reason) => return Ok(Outcome::Unsupported(reason)),
        };
        note("ready");
        if let Some(next) = next
            && self.may_overlap(workload, &truth, next)
        {
            // One that cannot be started says so in its own turn.
            self.ahead = WorkloadProcess::start(self.job, next).ok();
        }
        let mut sampled = self.sample_with_own(workload.sampling, &process, truth)?;
        process.ensure_running()?;
        let (process, truth) = self.share_with_subjects(workload, process, &mut sampled)?;
        if self.job.dumps_cores && truth.is_parked() {
            sampled.cores = cores::dump_all(self.job, &truth);
        }
        drop(process);
        for subject in &mut self.subjects {
            if subject.described.needs_its_own_run() {
                let name = subject.described.name.clone();
                match subject.sample_apart(workload, &sampled.truth) {
                    Apart::Sampled(truth, outputs) => {
                        sampled.own_truths.insert(name, *truth);
                        sampled.outputs.extend(outputs);
                    }
                    Apart::Unsupported(reason) => _ = sampled.unfit.insert(name, reason),
                }
            }
        }
        Ok(Outcome::Sampled(sampled.into()))
    }

    /// Stops the whole-system profilers, and gives what they sampled.
    pub fn recordings(&mut self) -> Vec<SubjectOutput> {
        let subjects = self.subjects.iter_mut();
        subjects.filter_map(Subject::recording).collect()
    }

    /// An interpreter takes about as long to start as to be sampled, and a guest has two processors.
    /// A workload that is weighed, or that another profiler samples, has the guest to itself.
    fn may_overlap(&self, workload: &Workload, truth: &Truth, next: &Workload) -> bool {
        let allows = |it: &Workload| {
            it.sampling != Sampling::Hooked && self.job.may_overlap.contains(&it.name)
        };
        self.subjects.is_empty() && truth.shares().is_none() && allows(workload) && allows(next)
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

    /// Gives the workload back with its truth, since it may have had to be started again.
    fn share_with_subjects(
        &mut self,
        workload: &Workload,
        mut process: WorkloadProcess,
        sampled: &mut Sampled,
    ) -> Result<(WorkloadProcess, Truth)> {
        let asks_for_offsets = !mem::replace(&mut self.has_asked_for_offsets, true);
        let mut truth = sampled.truth.clone();
        for subject in &mut self.subjects {
            if asks_for_offsets {
                sampled
                    .offsets
                    .extend(subject.offsets(truth.threads[0].pid));
            }
            if subject.described.needs_its_own_run() {
                continue;
            }
            let outputs = subject.attach(&process, &truth).into_iter();
            // After a restart, each process stands for the one that the reported truth has in its place.
            for (output, reported_pid) in outputs.zip(sampled.truth.pids()) {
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
        Ok((process, truth))
    }
}
