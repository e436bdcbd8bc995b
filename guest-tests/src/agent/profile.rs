//! Samples a workload by one way, until it has given enough.

use std::{collections::BTreeMap, fs, thread, time::Duration};

use stackproof_guest::{
    Job, Profile, SAMPLES_PER_CHURN, SAMPLES_PER_THREAD, Samples, Tally, Thread, Truth,
};
use stackproof_profiler::{
    Blueprint, Way,
    sampler::{EbpfSampler, Sample, SamplerError, Snapshot, Target},
};

use crate::{child::POLL, note, patience::Patience, process::cpu_time};

/// A workload that has run this long without giving its samples never will. The time is its own
/// rather than the wall's, because it may wait long for its turn.
const CPU_TIME_PER_THREAD: Duration = Duration::from_secs(3);
const CPU_TIME_PER_CHURN: Duration = Duration::from_secs(15);

pub struct Profiler<'a> {
    pub job: &'a Job,
    pub tpbase: u64,
    /// Loaded once, because the verifier is slow under emulation.
    pub sampler: Option<EbpfSampler>,
}

impl<'a> Profiler<'a> {
    pub fn new(job: &'a Job, tpbase: u64) -> Self {
        Self {
            job,
            tpbase,
            sampler: None,
        }
    }

    pub fn profile(&mut self, truth: &Truth, blueprint: &Blueprint, way: &Way) -> Profile {
        // A process's maps name the file with every link resolved.
        let module = fs::canonicalize(&self.job.module).unwrap_or_else(|_| self.job.module.clone());
        let targets = truth
            .pids()
            .into_iter()
            .map(|pid| Target::new(pid, &module, blueprint, way));
        let mut snapshots = Vec::new();
        let (name, outcome) = match targets.collect::<Result<Vec<_>, _>>() {
            Ok(targets) => {
                let outcome = self.sample(truth, &targets);
                let parked = targets.iter().filter(|_| truth.calls.is_none());
                let taken = parked.map(|target| Snapshot::take(target, truth.threads[0].identity));
                snapshots
                    .extend(taken.filter_map(|taken| taken.inspect_err(|error| note(error)).ok()));
                (targets[0].way(), outcome)
            }
            Err(error @ SamplerError::Way { way, .. }) => (way, Err(error)),
            Err(error) => ("unbound", Err(error)),
        };
        Profile {
            way: format!("{}{name}", way.prefix),
            outcome: outcome.map_err(|error| error.to_string()),
            snapshots,
        }
    }

    fn sample(&mut self, truth: &Truth, targets: &[Target]) -> Result<Samples, SamplerError> {
        let load = if self.job.provoke_verifier {
            EbpfSampler::load_unlicensed
        } else {
            EbpfSampler::load
        };
        // After an error the sampler is dropped, so that the next way inherits nothing.
        let mut sampler = self
            .sampler
            .take()
            .map_or_else(|| load(&targets[0], self.tpbase), Ok)?;
        let mut seen = Seen::default();
        let spent = || {
            truth
                .pids()
                .into_iter()
                .map(cpu_time)
                .sum::<Option<Duration>>()
        };
        let (before, mut allowance) = (
            spent().unwrap_or_default(),
            Patience::of(cpu_allowance(truth)),
        );
        let mut patience = Patience::of(self.job.patience);

        note(format_args!("sampling by {}", targets[0].way()));
        targets
            .iter()
            .try_for_each(|target| sampler.watch(target))?;
        sampler.start(truth.bearable(self.job.hertz))?;
        // The wall clock is for a workload that has stopped running.
        while !seen.is_enough(truth)
            && spent().is_some_and(|spent| allowance.lasts_at(spent.saturating_sub(before)))
            && patience.lasts()
        {
            thread::sleep(if truth.calls.is_some() {
                10 * POLL
            } else {
                3 * POLL
            });
            seen.add(sampler.drain(targets));
        }
        sampler.stop()?;
        targets.iter().for_each(|target| sampler.forget(target));
        seen.add(sampler.drain(targets));
        self.sampler = Some(sampler);

        let first = &truth.threads[0];
        let probed = targets.iter().filter(|target| target.pid() == first.pid);
        let probes = probed.flat_map(|target| target.probes(first.identity));
        Ok(Samples {
            tallies: seen.tallies,
            probes: probes.collect(),
        })
    }
}

fn cpu_allowance(truth: &Truth) -> Duration {
    if truth.calls.is_some() {
        CPU_TIME_PER_CHURN
    } else {
        CPU_TIME_PER_THREAD * truth.threads.len() as u32
    }
}

#[derive(Default)]
struct Seen {
    tallies: Vec<Tally>,
    positions: BTreeMap<Sample, usize>,
}

impl Seen {
    fn add(&mut self, samples: Vec<(Sample, u32)>) {
        for (sample, count) in samples {
            let position = *self.positions.entry(sample).or_insert_with_key(|sample| {
                self.tallies.push(Tally::of(sample.clone(), 0));
                self.tallies.len() - 1
            });
            self.tallies[position].count += count;
        }
    }

    /// Enough with a thread state to pass, or enough without one to fail.
    fn is_enough(&self, truth: &Truth) -> bool {
        let (found, lost): (Vec<_>, Vec<_>) =
            self.tallies.iter().partition(|tally| tally.has_frames());
        let each_gave = |tallies: &[&Tally]| {
            let gave = |thread| {
                Tally::sum(
                    tallies
                        .iter()
                        .copied()
                        .filter(|tally| Thread::gave(thread, tally)),
                )
            };
            match truth.calls {
                Some(_) => Tally::sum(tallies.iter().copied()) >= SAMPLES_PER_CHURN,
                None => truth
                    .threads
                    .iter()
                    .all(|thread| gave(thread) >= SAMPLES_PER_THREAD),
            }
        };
        each_gave(&found) && truth.unseen(&found).is_none() || each_gave(&lost)
    }
}
