//! Takes samples with registers and stack memory. The host unwinds them.

use std::thread;

use stackproof_guest::{SAMPLES_PER_CHURN, SAMPLES_PER_THREAD, Sampled, Truth, Turn};
use stackproof_profiler::{
    native::Recording,
    sampler::{EbpfSampler, Target},
};

use super::{Failure, OwnProfiler, assign_blame};
use crate::{
    console::note,
    deadline::{Deadline, POLL},
    machine_fault::MachineFault,
    process::WorkloadProcess,
    stopwatch::{Stopwatch, steady_turn},
};

impl OwnProfiler<'_> {
    pub fn add_native_samples(
        &mut self,
        process: &WorkloadProcess,
        sampled: &mut Sampled,
    ) -> Result<(), MachineFault> {
        let taken = steady_turn(|| self.take_native_turn(process, &sampled.truth));
        sampled.native = Some(match assign_blame(taken)? {
            Ok((recording, turn)) => {
                sampled.native_turn = Some(Box::new(turn));
                Ok(Box::new(recording))
            }
            Err(why) => Err(why),
        });
        Ok(())
    }

    fn take_native_turn(
        &mut self,
        process: &WorkloadProcess,
        truth: &Truth,
    ) -> Result<(Recording, Turn), Failure> {
        let thread = &truth.threads[0];
        let mut target = None;
        if let Some(blueprint) = &self.job.blueprint
            && let Some(way) = blueprint.ways.first()
        {
            target = Some(Target::new(thread.pid, &self.module, blueprint, way)?);
        }
        let mut sampler = match (self.sampler.take(), &target) {
            (Some(loaded), _) => loaded,
            (None, Some(target)) => EbpfSampler::load(thread.pid, target.blueprint(), self.tpbase)?,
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
            let of_thread = samples.filter(|sample| Some(sample.tid) == thread.tid);
            of_thread.count() as u64 >= wanted
        };

        note("sampling native stacks");
        sampler.watch_native(thread.pid, target.as_ref())?;
        let hertz = truth.rate_for_depth(self.job.hertz);
        let stopwatch = Stopwatch::start(process, truth, vec![thread.pid]);
        sampler.start(hertz)?;
        let mut deadline = Deadline::after(self.job.patience);
        while !is_enough(&recording) && !deadline.has_passed() {
            thread::sleep(2 * POLL);
            sampler.drain_native(target.as_ref(), &mut recording);
        }
        sampler.stop()?;
        let turn = stopwatch.stop_sampling_at(hertz);
        sampler.drain_native(target.as_ref(), &mut recording);
        self.sampler = Some(sampler);
        Ok((recording, turn))
    }
}
