//! Samples a program whose processes come and go.

use std::thread;

use stackproof_guest::Tally;
use stackproof_profiler::{
    Blueprint,
    sampler::{EbpfSampler, SamplerError, Target},
};

use super::{Failure, OwnProfiler, assign_blame, tallies::Tallies};
use crate::{deadline::POLL, machine_fault::MachineFault};

impl OwnProfiler<'_> {
    /// Loads the sampler, which takes so long under emulation that a program has to wait for it.
    pub fn prepare(
        &mut self,
        pid: u32,
        blueprint: &Blueprint,
    ) -> Result<Result<(), String>, MachineFault> {
        if self.sampler.is_some() {
            return Ok(Ok(()));
        }
        let loaded = self
            .bind(pid, blueprint)
            .and_then(|_| self.load(pid, blueprint));
        let loaded = assign_blame(loaded.map_err(Failure::from))?;
        Ok(loaded.map(|sampler| self.sampler = Some(sampler)))
    }

    /// Samples the processes that `processes` names, until it gives `None`.
    pub fn follow(
        &mut self,
        blueprint: &Blueprint,
        hertz: u32,
        processes: impl Fn() -> Option<Vec<u32>>,
    ) -> Result<Result<Vec<Tally>, String>, MachineFault> {
        let Some(mut sampler) = self.sampler.take() else {
            return Ok(Err("the sampler is not loaded".into()));
        };
        let outcome = self.follow_with(&mut sampler, blueprint, hertz, processes);
        if outcome.is_ok() {
            self.sampler = Some(sampler);
        }
        assign_blame(outcome.map_err(Failure::from))
    }

    fn follow_with(
        &self,
        sampler: &mut EbpfSampler,
        blueprint: &Blueprint,
        hertz: u32,
        processes: impl Fn() -> Option<Vec<u32>>,
    ) -> Result<Vec<Tally>, SamplerError> {
        let mut tallies = Tallies::default();
        let mut targets: Vec<Target> = Vec::new();
        sampler.start(hertz)?;
        while let Some(pids) = processes() {
            for gone in targets.extract_if(.., |target| !target.is_intact()) {
                sampler.forget(&gone);
            }
            for pid in pids {
                // A process may have ended since it was found. One that cannot be bound for any
                // other reason shows as holds without samples.
                if targets.iter().all(|target| target.pid() != pid)
                    && let Ok(target) = self.bind(pid, blueprint)
                {
                    sampler.watch(&target)?;
                    targets.push(target);
                }
            }
            thread::sleep(2 * POLL);
            tallies.add(sampler.drain(&targets));
        }
        sampler.stop()?;
        tallies.add(sampler.drain(&targets));
        for target in &targets {
            sampler.forget(target);
        }
        Ok(tallies.into_vec())
    }

    fn bind<'b>(&self, pid: u32, blueprint: &'b Blueprint) -> Result<Target<'b>, SamplerError> {
        Target::new(pid, &self.module, blueprint, &blueprint.ways[0])
    }
}
