//! Samples a workload with stackproof's own profiler, until it has given enough.

mod snapshots;
mod tallies;

use std::{fs, path::PathBuf, thread, time::Duration};

use stackproof_guest::{Job, SAMPLES_PER_CHURN, SAMPLES_PER_THREAD, Truth, WayProfile, WaySamples};
use stackproof_profiler::{
    Blueprint, Way,
    native::Recording,
    sampler::{EbpfSampler, SamplerError, Target},
};

use self::tallies::Tallies;
use crate::{
    console::note,
    deadline::{Deadline, POLL},
    process::cpu_time,
};

/// A workload that has run this long without giving its samples never will. The time is its own
/// rather than the wall's, because it may wait long for its turn.
const CPU_TIME_PER_THREAD: Duration = Duration::from_secs(3);
const CPU_TIME_PER_CHURN: Duration = Duration::from_secs(15);

pub struct OwnProfiler<'a> {
    job: &'a Job,
    tpbase: u64,
    /// The job's module with every link resolved, which is how a process's maps name it.
    module: PathBuf,
    /// The sampler is loaded once, because the verifier is slow under emulation. It is dropped
    /// after an error, so that the next way inherits nothing.
    sampler: Option<EbpfSampler>,
}

impl<'a> OwnProfiler<'a> {
    pub fn new(job: &'a Job, tpbase: u64) -> Self {
        let module = fs::canonicalize(&job.module).unwrap_or_else(|_| job.module.clone());
        Self {
            job,
            tpbase,
            module,
            sampler: None,
        }
    }

    /// Walks the interpreter's frames, reaching the thread state by one way alone.
    pub fn profile(&mut self, truth: &Truth, blueprint: &Blueprint, way: &Way) -> WayProfile {
        let bind = |pid| Target::new(pid, &self.module, blueprint, way);
        let targets: Result<Vec<_>, _> = truth.pids().into_iter().map(bind).collect();
        let mut snapshots = Vec::new();
        let (name, outcome) = match targets {
            Ok(targets) => {
                let outcome = self.sample(truth, &targets);
                snapshots = snapshots::take(truth, &targets, blueprint, &self.job.mutants);
                (targets[0].way(), outcome)
            }
            Err(error @ SamplerError::Way { way, .. }) => (way, Err(error)),
            Err(error) => ("unbound", Err(error)),
        };
        WayProfile {
            way: format!("{}{name}", way.prefix),
            outcome: outcome.map_err(|error| error.to_string()),
            snapshots,
        }
    }

    fn sample(&mut self, truth: &Truth, targets: &[Target]) -> Result<WaySamples, SamplerError> {
        let mut sampler = match self.sampler.take() {
            Some(loaded) => loaded,
            None if self.job.provoke_verifier => {
                EbpfSampler::load_unlicensed(&targets[0], self.tpbase)?
            }
            None => EbpfSampler::load(&targets[0], self.tpbase)?,
        };
        let (cpu_limit, drain_every) = if truth.is_parked() {
            (CPU_TIME_PER_THREAD * truth.threads.len() as u32, 3 * POLL)
        } else {
            (CPU_TIME_PER_CHURN, 10 * POLL)
        };
        let cpu_spent = || {
            truth
                .pids()
                .into_iter()
                .map(cpu_time)
                .sum::<Option<Duration>>()
        };
        let cpu_before = cpu_spent().unwrap_or_default();
        let mut cpu_deadline = Deadline::after(cpu_limit);
        // The wall clock is for a workload that has stopped running.
        let mut wall_deadline = Deadline::after(self.job.patience);
        let mut tallies = Tallies::default();

        note(format_args!("sampling by {}", targets[0].way()));
        for target in targets {
            sampler.watch(target)?;
        }
        sampler.start(truth.rate_for_depth(self.job.hertz))?;
        while !tallies.are_enough(truth)
            && let Some(cpu_now) = cpu_spent()
            && !cpu_deadline.has_passed_at(cpu_now.saturating_sub(cpu_before))
            && !wall_deadline.has_passed()
        {
            thread::sleep(drain_every);
            tallies.add(sampler.drain(targets));
        }
        sampler.stop()?;
        for target in targets {
            sampler.forget(target);
        }
        tallies.add(sampler.drain(targets));
        self.sampler = Some(sampler);

        let first = &truth.threads[0];
        let probed = targets.iter().find(|target| target.pid() == first.pid);
        Ok(WaySamples {
            tallies: tallies.into_vec(),
            probes: probed
                .map(|target| target.probes(first.identity))
                .unwrap_or_default(),
        })
    }

    /// Takes samples with registers and stack memory. The host unwinds them.
    pub fn record_native(&mut self, truth: &Truth) -> Result<Recording, SamplerError> {
        let thread = &truth.threads[0];
        let mut target = None;
        if let Some(blueprint) = &self.job.blueprint
            && let Some(way) = blueprint.ways.first()
        {
            target = Some(Target::new(thread.pid, &self.module, blueprint, way)?);
        }
        let mut sampler = match (self.sampler.take(), &target) {
            (Some(loaded), _) => loaded,
            (None, Some(target)) => EbpfSampler::load(target, self.tpbase)?,
            (None, None) => EbpfSampler::load_native(thread.pid)?,
        };
        let mut recording = Recording::of(thread.pid, target.as_ref())?;
        // A function or a place that has a few samples in a hundred has to be sure of its ten.
        let wanted = if truth.is_parked() {
            SAMPLES_PER_THREAD
        } else {
            3 * SAMPLES_PER_CHURN
        };
        let is_enough = |recording: &Recording| {
            let samples = recording.samples.iter();
            samples
                .filter(|sample| Some(sample.tid) == thread.tid)
                .count() as u64
                >= wanted
        };

        note("sampling native stacks");
        sampler.watch_native(thread.pid, target.as_ref())?;
        sampler.start(self.job.hertz)?;
        let mut deadline = Deadline::after(self.job.patience);
        while !is_enough(&recording) && !deadline.has_passed() {
            thread::sleep(2 * POLL);
            sampler.drain_native(target.as_ref(), &mut recording);
        }
        sampler.stop()?;
        sampler.drain_native(target.as_ref(), &mut recording);
        self.sampler = Some(sampler);
        Ok(recording)
    }
}
