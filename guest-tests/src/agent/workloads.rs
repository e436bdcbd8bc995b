//! Runs one workload, and gives each profiler its turn on it.

use std::mem;

use anyhow::Result;
use stackproof_guest::{Job, Outcome, Sampled, Sampling, Truth, Workload};

use crate::{
    console::note,
    hooks,
    own_profiler::OwnProfiler,
    process::{Readiness, WorkloadProcess},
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
        let mut process = WorkloadProcess::start(self.job, workload)?;
        let truth = match process.wait_until_ready(self.job.patience)? {
            Readiness::Ready(truth) => truth,
            Readiness::Unsupported(reason) => return Ok(Outcome::Unsupported(reason)),
        };
        note("ready");
        let mut sampled = self.sample_with_own(workload.sampling, truth);
        process.ensure_running()?;
        self.sample_with_subjects(workload, process, &mut sampled)?;
        Ok(Outcome::Sampled(sampled))
    }

    fn sample_with_own(&mut self, sampling: Sampling, truth: Truth) -> Sampled {
        let mut sampled = Sampled::default();
        if let Some(blueprint) = &self.job.blueprint {
            for way in &blueprint.ways[..sampling.ways_to_try(blueprint.ways.len())] {
                sampled
                    .profiles
                    .push(self.own.profile(&truth, blueprint, way));
            }
        }
        if self.job.unwinds && sampling.unwinds() {
            let recording = self.own.record_native(&truth);
            sampled.native = Some(recording.map(Box::new).map_err(|error| error.to_string()));
        }
        Sampled { truth, ..sampled }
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
            for pid in truth.pids() {
                sampled.outputs.push(subject.profile(&truth, pid));
            }
            let Err(death) = process.ensure_running() else {
                continue;
            };
            // The subject is to blame, and the next one gets a workload of its own.
            if let Some(output) = sampled.outputs.last_mut() {
                output.failure = Some(format!("under it {death}"));
            }
            process = WorkloadProcess::start(self.job, workload)?;
            if let Readiness::Ready(restarted) = process.wait_until_ready(self.job.patience)? {
                truth = restarted;
            }
        }
        Ok(())
    }
}
