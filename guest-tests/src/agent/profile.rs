//! Samples a parked process by one way, until each of its threads has given enough.

use std::{
    collections::BTreeMap,
    fs, slice, thread,
    time::{Duration, Instant},
};

use stackproof_guest::{Job, Profile, SAMPLES_PER_THREAD, Samples, Tally, Truth};
use stackproof_profiler::{
    Way,
    sampler::{EbpfSampler, Sample, SamplerError, Target},
};

use crate::{
    note,
    process::{POLL, Process},
};

/// A thread that has run this long without giving its samples never will. The time is its own
/// rather than the wall's, because it may wait long for its turn.
const CPU_TIME_PER_THREAD: Duration = Duration::from_secs(2);

pub struct Profiler<'a> {
    job: &'a Job,
    tpbase: u64,
    /// Loaded once, because the verifier is slow under emulation.
    sampler: Option<EbpfSampler>,
}

impl<'a> Profiler<'a> {
    pub fn new(job: &'a Job, tpbase: u64) -> Self {
        Self { job, tpbase, sampler: None }
    }

    pub fn profile(&mut self, process: &Process, threads: &[Truth], way: &Way) -> Profile {
        // A process's maps name the file with every link resolved.
        let module = fs::canonicalize(&self.job.module).unwrap_or_else(|_| self.job.module.clone());
        let (name, outcome) = match Target::new(process.id(), &module, &self.job.blueprint, way) {
            Ok(target) => (target.way(), self.sample(process, threads, &target)),
            Err(error @ SamplerError::Way { way, .. }) => (way, Err(error)),
            Err(error) => ("unbound", Err(error)),
        };
        Profile { way: name.into(), outcome: outcome.map_err(|error| error.to_string()) }
    }

    fn sample(
        &mut self,
        process: &Process,
        threads: &[Truth],
        target: &Target,
    ) -> Result<Samples, SamplerError> {
        // After an error the sampler is dropped, so that the next way inherits nothing.
        let mut sampler = self.sampler.take().map_or_else(|| EbpfSampler::load(target, self.tpbase), Ok)?;
        let mut seen = Seen::default();
        let limit = |thread: &Truth| process.cpu_time(thread.tid).unwrap_or_default() + CPU_TIME_PER_THREAD;
        let mut waiting: Vec<_> = threads.iter().map(|thread| (thread.tid, limit(thread))).collect();
        let start = Instant::now();

        note(format_args!("sampling by {}", target.way()));
        sampler.watch(target)?;
        sampler.start(self.job.hertz)?;
        // The wall clock is for a thread that has stopped running.
        while !waiting.is_empty() && start.elapsed() < self.job.patience {
            thread::sleep(2 * POLL);
            seen.add(sampler.drain(slice::from_ref(target)));
            waiting.retain(|&(tid, limit)| {
                !seen.has_enough(tid) && process.cpu_time(tid).is_some_and(|time| time < limit)
            });
        }
        sampler.stop()?;
        sampler.forget(target);
        seen.add(sampler.drain(slice::from_ref(target)));
        self.sampler = Some(sampler);

        let probes = threads.first().into_iter().flat_map(|thread| target.probes(thread.identity));
        let probes = probes.map(|(fact, found)| (fact.to_owned(), found)).collect();
        Ok(Samples { tallies: seen.into_tallies(), probes })
    }
}

#[derive(Default)]
struct Seen(BTreeMap<Sample, u32>);

impl Seen {
    fn add(&mut self, samples: Vec<Sample>) {
        for sample in samples {
            *self.0.entry(sample).or_default() += 1;
        }
    }

    /// Enough with a thread state to pass, or enough without one to fail.
    fn has_enough(&self, tid: u32) -> bool {
        [true, false].into_iter().any(|found| {
            let alike =
                self.0.iter().filter(|(sample, _)| sample.tid == tid && sample.identity.is_some() == found);
            alike.map(|(_, &count)| u64::from(count)).sum::<u64>() >= SAMPLES_PER_THREAD
        })
    }

    fn into_tallies(self) -> Vec<Tally> {
        let tally = |(Sample { tid, identity, place, stack, .. }, count)| Tally {
            count,
            tid,
            identity,
            place,
            stack,
        };
        self.0.into_iter().map(tally).collect()
    }
}
