//! Decides what a guest's evidence proves.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use stackproof_guest::{
    Evidence, Job, Outcome, Profile, Run, SAMPLES_PER_THREAD, Sampled, Tally, Thread, Workload,
};
use stackproof_profiler::{Blueprint, Runtime, Stack, Way, kernel::TPBASE};

use super::{
    churn::{self, Graph},
    frames::golden_frame,
    parked::{self, ThreadSamples},
    view::Graded,
};
pub use super::{
    identity::{Expected, identity},
    proof::{Proof, Threads},
};
use crate::{native::Scene, verdict::Confirmation};

/// There is no blueprint of a native program.
pub fn judge(
    job: &Job,
    blueprint: Option<&Blueprint>,
    expected: &Expected,
    evidence: &Evidence,
) -> Proof {
    let mut proof = Proof::default();
    proof.record("guest.identity", identity(expected, &evidence.guest));
    let sampled: Vec<_> = job
        .workloads
        .iter()
        .filter(|workload| workload.name != Workload::HOOKS)
        .cloned()
        .collect();
    if let Some(blueprint) = blueprint.filter(|_| !sampled.is_empty()) {
        return Claims::of(job.runtime, blueprint, &sampled, SAMPLES_PER_THREAD).judge(
            &evidence.runs,
            &expected.used_facts,
            proof,
        );
    }
    for Run { workload, outcome } in evidence
        .runs
        .iter()
        .filter(|run| run.workload != Workload::HOOKS)
    {
        match outcome {
            Outcome::Unsupported(reason) => proof.lacks(workload, reason),
            Outcome::Failed(why) => {
                _ = proof.record(format!("stacks.{workload}"), Err(why.clone()))
            }
            Outcome::Sampled(_) | Outcome::Hooked(_) => {}
        }
    }
    proof
}

/// Holds an unwound workload to the rules of any other. Its stacks take the place of the interpreter's alone.
pub fn judge_unwound(runtime: Runtime, scene: &Scene, proof: &mut Proof) {
    let workload = Workload {
        name: scene.workload.clone(),
        source: String::new(),
    };
    let claims = Claims {
        runtime,
        workloads: &[],
        ways: Vec::new(),
        probes: Vec::new(),
        gc_facts: &[],
        samples_per_thread: SAMPLES_PER_THREAD,
    };
    let (kind, shown) = if runtime == Runtime::Native {
        ("stacks", workload.name.clone())
    } else {
        ("native", format!("{}, with C", workload.name))
    };
    let detail = scene.sampled().and_then(|run| {
        proof.view.add(&shown, &run.truth, &claims.grade(&run));
        let (threads, detail) = claims.stacks(&workload, &run)?;
        proof.stacks.insert(workload.name.clone(), threads);
        Ok(detail)
    });
    proof.record(format!("{kind}.{}", workload.name), detail);
}

/// A capture has one sample of each thread.
pub fn judge_capture(runtime: Runtime, blueprint: &Blueprint, runs: &[Run]) -> Proof {
    let workloads: Vec<_> = runs
        .iter()
        .map(|run| Workload {
            name: run.workload.clone(),
            source: String::new(),
        })
        .collect();
    Claims::of(runtime, blueprint, &workloads, 1).judge(runs, &[], Proof::default())
}

/// What a job sets out to prove.
struct Claims<'a> {
    runtime: Runtime,
    workloads: &'a [Workload],
    /// For each way, the facts that it rests on.
    ways: Vec<Vec<&'a str>>,
    probes: Vec<&'a str>,
    gc_facts: &'a [String],
    samples_per_thread: u64,
}

impl<'a> Claims<'a> {
    fn of(
        runtime: Runtime,
        blueprint: &'a Blueprint,
        workloads: &'a [Workload],
        samples_per_thread: u64,
    ) -> Self {
        let facts = |way: &'a Way| {
            way.facts
                .iter()
                .map(String::as_str)
                .chain(way.uses_thread_pointer().then_some(TPBASE))
                .collect()
        };
        let (ways, probes) = (
            blueprint.ways.iter().map(facts).collect(),
            blueprint.probed_facts().collect(),
        );
        Self {
            runtime,
            workloads,
            ways,
            probes,
            gc_facts: &blueprint.gc_facts,
            samples_per_thread,
        }
    }

    fn judge(&self, reported: &[Run], used_facts: &[String], mut proof: Proof) -> Proof {
        let mut runs = Vec::new();
        for workload in self.workloads {
            let run = reported.iter().find(|run| run.workload == workload.name);
            match run.map(|run| &run.outcome) {
                None | Some(Outcome::Hooked(_)) => {
                    runs.push((workload, Err("it did not run".into())))
                }
                Some(Outcome::Failed(why)) => runs.push((workload, Err(why.clone()))),
                Some(Outcome::Sampled(run)) => runs.push((workload, self.complete(workload, run))),
                Some(Outcome::Unsupported(reason)) => {
                    proof.lacks(&workload.name, reason);
                    // So that a build which loses or gains a feature drifts.
                    proof.stacks.insert(workload.name.clone(), Threads::new());
                }
            }
        }
        let sampled = runs
            .iter()
            .filter_map(|(_, run)| run.as_ref().ok().copied());
        self.judge_ways(
            &sampled
                .clone()
                .filter(|run| run.truth.calls.is_none())
                .collect::<Vec<_>>(),
            &mut proof,
        );
        for (workload, run) in &runs {
            run.iter()
                .for_each(|run| proof.view.add(&workload.name, &run.truth, &self.grade(run)));
            let detail =
                run.clone()
                    .and_then(|run| self.stacks(workload, run))
                    .map(|(threads, detail)| {
                        proof.stacks.insert(workload.name.clone(), threads);
                        detail
                    });
            proof.record(format!("stacks.{}", workload.name), detail);
        }
        if runs.is_empty() {
            let reasons = proof
                .unsupported
                .values()
                .map(|reason| format!(": {reason}"));
            proof.record(
                "stacks",
                Err(format!("no workload ran{}", reasons.collect::<String>())),
            );
        }

        if proof.checks.iter().all(|check| check.ok) {
            let tested_apart: BTreeSet<_> = self
                .ways
                .iter()
                .flatten()
                .chain(&[TPBASE])
                .copied()
                .collect();
            let rest = used_facts
                .iter()
                .map(String::as_str)
                .filter(|fact| !tested_apart.contains(fact));
            proof.confirm(rest, Confirmation::Stacks);
            if sampled
                .flat_map(|run| &run.truth.calls)
                .flat_map(|calls| &calls.leaves)
                .any(|leaf| leaf == Stack::GC)
            {
                proof.confirm(
                    self.gc_facts.iter().map(String::as_str),
                    Confirmation::Stacks,
                );
            }
        }
        proof
    }

    /// Only a parked thread keeps still long enough to say what a way or a probe should find.
    fn judge_ways(&self, parked: &[&Sampled], proof: &mut Proof) {
        for (index, facts) in self.ways.iter().enumerate() {
            let trials: Vec<_> = parked
                .iter()
                .filter_map(|&run| Some((run, run.profiles.get(index)?)))
                .collect();
            // No selected workload tries this way, or the one that does has failed its own check.
            let Some((_, Profile { way, .. })) = trials.first() else {
                continue;
            };
            if proof.record(
                format!("way.{way}"),
                arrival(&trials, self.samples_per_thread),
            ) {
                proof.ways.push(way.clone());
                let used = facts
                    .iter()
                    .copied()
                    .filter(|fact| Way::has_used(way, fact));
                proof.confirm(used, Confirmation::Probe);
            }
        }
        for &fact in self.probes.iter().filter(|_| !parked.is_empty()) {
            if proof.record(format!("probe.{fact}"), probe(fact, parked)) {
                proof.confirm([fact], Confirmation::Probe);
            }
        }
    }

    /// A workload's run, if it has all that was asked for.
    fn complete<'e>(&self, workload: &Workload, run: &'e Sampled) -> Result<&'e Sampled, String> {
        let (tried, asked) = (run.profiles.len(), workload.ways_to_try(self.ways.len()));
        let threads: BTreeSet<_> = run
            .truth
            .threads
            .iter()
            .map(|thread| (thread.pid, thread.identity))
            .collect();
        if threads.is_empty() {
            Err("no thread parked".into())
        } else if threads.len() != run.truth.threads.len() {
            Err("a thread parked twice".into())
        } else if asked == 0 {
            Err("the build offers no way to a thread's state".into())
        } else if tried != asked {
            Err(format!("{tried} ways were tried, not {asked}"))
        } else {
            Ok(run)
        }
    }

    fn grade(&self, run: &Sampled) -> Vec<Graded> {
        let each_way = run
            .profiles
            .iter()
            .filter_map(|profile| tallies(profile).ok());
        match &run.truth.calls {
            Some(calls) => each_way
                .flat_map(|tallies| Graph::of(self.runtime, calls).grade(tallies))
                .collect(),
            None => each_way
                .flat_map(|tallies| parked::grade(self.runtime, &run.truth.threads, tallies))
                .collect(),
        }
    }

    /// The stacks for the golden, and how many samples bear them out.
    fn stacks(&self, workload: &Workload, run: &Sampled) -> Result<(Threads, String), String> {
        if let (Some(calls), [profile, ..]) = (&run.truth.calls, run.profiles.as_slice()) {
            return churn::judge(self.runtime, &run.truth, calls, tallies(profile)?);
        }
        let own_file = workload.path(self.runtime);
        let mut threads = BTreeMap::new();
        let mut total = 0;
        for (profile, thread) in run
            .profiles
            .iter()
            .flat_map(|profile| each_thread(run, profile))
        {
            let by_way = |why| format!("by {}, {why}", profile.way);
            let samples = tallies(profile)
                .and_then(|all| ThreadSamples::select(thread, all, self.samples_per_thread))
                .map_err(by_way)?;
            let frames = samples.agreed_frames(self.runtime).map_err(by_way)?;
            let frames = frames.iter().map(|frame| golden_frame(frame, &own_file));
            threads
                .entry((thread.pid, thread.identity))
                .or_insert_with(|| (thread.name.clone(), frames.collect()));
            total += samples.count();
        }
        let detail = format!("{total} of {total} samples equal the workload's own backtrace");
        Ok((by_name(threads.into_values().collect()), detail))
    }
}

fn arrival(trials: &[(&Sampled, &Profile)], needed: u64) -> Result<String, String> {
    let mut total = 0;
    for (profile, truth) in trials
        .iter()
        .flat_map(|(run, profile)| each_thread(run, profile))
    {
        let samples = ThreadSamples::select(truth, tallies(profile)?, needed)?;
        samples.arrive()?;
        total += samples.count();
    }
    Ok(format!(
        "{total} samples reach the thread state that the interpreter itself reports"
    ))
}

/// The agent probes from the first thread of each run.
fn probe(fact: &str, runs: &[&Sampled]) -> Result<String, String> {
    let mut outcome = Err("no workload got far enough to be probed".into());
    for (truth, profile) in runs
        .iter()
        .filter_map(|run| run.truth.threads.first().zip(run.profiles.first()))
    {
        let Ok(samples) = &profile.outcome else {
            continue;
        };
        let expected = truth
            .probes
            .get(fact)
            .ok_or("the workload reports no value for it")?;
        let found = samples
            .probes
            .get(fact)
            .ok_or("it was not probed")?
            .ok_or("it leads to unmapped memory")?;
        if found != *expected {
            return Err(format!(
                "the interpreter says {expected:#x}, the probe found {found:#x}"
            ));
        }
        outcome = Ok("the probe finds what the interpreter itself reports".into());
    }
    outcome
}

fn each_thread<'e>(
    run: &'e Sampled,
    profile: &'e Profile,
) -> impl Iterator<Item = (&'e Profile, &'e Thread)> {
    run.truth
        .threads
        .iter()
        .map(move |thread| (profile, thread))
}

fn tallies(profile: &Profile) -> Result<&[Tally], String> {
    Ok(&profile.outcome.as_ref().map_err(String::clone)?.tallies)
}

/// Threads that share a name are numbered in the order of their frames, which no race decides.
fn by_name(mut threads: Vec<(String, Vec<String>)>) -> Threads {
    threads.sort();
    let namesakes = threads
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|namesakes| namesakes.iter().zip(1..));
    let named = namesakes.map(|((name, frames), number)| match number {
        1 => (name.clone(), frames.clone()),
        _ => (format!("{name} #{number}"), frames.clone()),
    });
    named.collect()
}
