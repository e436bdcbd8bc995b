//! Takes samples with registers and stack memory. The host unwinds them, so here they are only counted.

use std::{fs, thread};

use stackproof_guest::{SAMPLES_PER_CHURN, SAMPLES_PER_THREAD, Truth};
use stackproof_profiler::{
    native::Recording,
    sampler::{EbpfSampler, SamplerError, Target},
};

use crate::{child::POLL, note, patience::Patience, profile::Profiler};

impl Profiler<'_> {
    pub fn record(&mut self, truth: &Truth) -> Result<Recording, SamplerError> {
        let (job, pid) = (self.job, truth.threads[0].pid);
        let module = fs::canonicalize(&job.module).unwrap_or_else(|_| job.module.clone());
        let bound = job.blueprint.as_ref().and_then(|blueprint| {
            Some(Target::new(
                pid,
                &module,
                blueprint,
                blueprint.ways.first()?,
            ))
        });
        let target = bound.transpose()?;
        let load = || {
            target.as_ref().map_or_else(
                || EbpfSampler::load_native(pid),
                |target| EbpfSampler::load(target, self.tpbase),
            )
        };
        let mut sampler = self.sampler.take().map_or_else(load, Ok)?;
        let mut recording = Recording::of(pid, target.as_ref())?;
        // Enough for a function or a place that has a few in a hundred to be sure of its ten.
        let wanted = if truth.calls.is_some() {
            3 * SAMPLES_PER_CHURN
        } else {
            SAMPLES_PER_THREAD
        };
        let is_enough = |recording: &Recording| {
            recording
                .samples
                .iter()
                .filter(|sample| Some(sample.tid) == truth.threads[0].tid)
                .count() as u64
                >= wanted
        };

        note("sampling native stacks");
        sampler.watch_native(pid, target.as_ref())?;
        sampler.start(job.hertz)?;
        let mut patience = Patience::of(job.patience);
        while !is_enough(&recording) && patience.lasts() {
            thread::sleep(2 * POLL);
            sampler.drain_native(target.as_ref(), &mut recording);
        }
        sampler.stop()?;
        sampler.drain_native(target.as_ref(), &mut recording);
        self.sampler = Some(sampler);
        Ok(recording)
    }
}
