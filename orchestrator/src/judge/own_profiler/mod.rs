//! Decides what the evidence of stackproof's own profiler proves: its stacks, as of any profiler,
//! and also its ways to the thread state and the facts that they rest on.

#[cfg(test)]
mod tests;
mod ways;

use std::collections::BTreeSet;

use stackproof_guest::{
    Language, Outcome, SNAPSHOTS_PER_CHURN, Sampled, Truth, Turn, Workload, WorkloadRun,
};
use stackproof_profiler::{Blueprint, Way, kernel::TPBASE};

use super::{
    check::{Check, CheckName},
    program::ProgramSamples,
    proof::Proof,
    rules::{Precision, Rules, Thresholds},
    sample::Sample,
    workload::{JudgedWorkload, SampleSet},
};
use crate::{golden::Stacks, verdict::Confirmation};

/// A churning workload has few snapshots, so chance has to be given room. If one sample in a hundred
/// strays and one in twenty is lost, which is all that a live run allows, a sound capture misses
/// these limits less than once in a million times. A stopped thread is never in the kernel, and few
/// samples cannot be sure of any other place either.
const SNAPSHOTS: Thresholds = Thresholds {
    churning: SNAPSHOTS_PER_CHURN / 2,
    each_place: 0,
    max_lost_percent: 50,
    max_stray_percent: 34,
    ..Thresholds::CAPTURE
};

/// The native samples of one workload, after the host has unwound them.
#[derive(Debug)]
pub struct Unwound {
    pub workload: String,
    /// Whether an interpreter's frames lie among the native ones.
    pub is_mixed: bool,
    pub turn: Option<Turn>,
    /// The truth with the workload's own C in it, and the samples, or why there are none.
    pub outcome: Result<(Truth, Vec<Sample>), String>,
}

/// What a blueprint sets out to prove.
pub(super) struct Claims<'a> {
    rules: Rules<'a>,
    /// For each way, the facts that it rests on.
    ways: Vec<Vec<&'a str>>,
    /// The facts that a probe tests.
    probes: Vec<&'a str>,
}

fn own_rules(language: &Language, thresholds: Thresholds) -> Rules<'_> {
    Rules {
        frames: &language.frames,
        precision: Precision::FULL,
        thresholds,
    }
}

/// What a workload's snapshots are held to. They are too few to show each leaf, unless the agent has
/// waited for them, as it does where the collector's mark is looked for.
pub fn truth_of_snapshots(truth: &Truth) -> Truth {
    let mut reduced = truth.clone();
    if let Some(calls) = &mut reduced.calls
        && !truth.looks_for_gc()
    {
        calls.leaves.clear();
    }
    reduced
}

/// Judges the snapshots and the native samples of a capture.
pub fn judge_capture(
    language: &Language,
    blueprint: Option<&Blueprint>,
    runs: &[WorkloadRun],
    unwound: &[Unwound],
) -> Proof {
    let mut proof = Proof::default();
    if let Some(blueprint) = blueprint {
        let workloads: Vec<_> = runs
            .iter()
            .map(|run| language.workload(&run.workload))
            .collect();
        Claims::of(language, blueprint, SNAPSHOTS).judge(&workloads, runs, &[], &mut proof);
    }
    for native in unwound {
        native.judge(language, &mut proof);
    }
    if proof.checks.is_empty() {
        proof.record(Check::failed(
            CheckName::AnyStacks,
            "it holds nothing to judge",
        ));
    }
    proof
}

/// Judges our own profiler on each program that it has sampled.
pub fn judge_own_programs(language: &Language, runs: &[WorkloadRun], proof: &mut Proof) {
    for run in runs {
        if let Outcome::Program(program) = &run.outcome {
            let samples = ProgramSamples::of_own_profiler(&run.workload, language, program);
            if !samples.turns.is_empty() {
                samples.judge(Precision::FULL, Thresholds::UNTIL_ENOUGH, proof);
            }
        }
    }
}

impl Unwound {
    /// In the golden, these stacks take the place of the interpreter's alone.
    pub(super) fn judge(&self, language: &Language, proof: &mut Proof) {
        let name = self.workload.as_str();
        let (check, label) = if self.is_mixed {
            (CheckName::Native(name), format!("{name}, with C"))
        } else {
            (CheckName::Stacks(name), name.to_owned())
        };
        let (truth, samples) = match &self.outcome {
            Ok(sampled) => sampled,
            Err(why) => {
                proof.record(Check::failed(check, why));
                return;
            }
        };
        let script = language.workload(name).script;
        let file = script.as_ref().map(|script| script.path.as_path());
        let set = SampleSet {
            way: Some("unwinding"),
            samples: Ok(samples.clone()),
            // A mixed workload's count is judged with its interpreter's frames.
            turns: self
                .turn
                .iter()
                .filter(|_| !self.is_mixed)
                .cloned()
                .collect(),
        };
        let rules = own_rules(language, Thresholds::UNTIL_ENOUGH);
        proof.judge_workload(
            &JudgedWorkload {
                name,
                check,
                file,
                truth,
            },
            &label,
            rules,
            &[set],
        );
    }
}

impl<'a> Claims<'a> {
    pub fn of(language: &'a Language, blueprint: &'a Blueprint, thresholds: Thresholds) -> Self {
        let facts_of = |way: &'a Way| {
            let mut facts: Vec<_> = way.facts.iter().map(String::as_str).collect();
            if way.uses_thread_pointer() {
                facts.push(TPBASE);
            }
            facts
        };
        Self {
            rules: own_rules(language, thresholds),
            ways: blueprint.ways.iter().map(facts_of).collect(),
            probes: blueprint.probed_facts().collect(),
        }
    }

    /// `needed_facts` are those whose wrong values all break the replay. No other is confirmed.
    pub fn judge(
        &self,
        workloads: &[Workload],
        reported: &[WorkloadRun],
        needed_facts: &[String],
        proof: &mut Proof,
    ) {
        let mut runs = Vec::new();
        for workload in workloads {
            let run = reported.iter().find(|run| run.workload == workload.name);
            match run.map(|run| &run.outcome) {
                None | Some(Outcome::Hooked(_) | Outcome::Program(_)) => {
                    runs.push((workload, Err("it did not run".into())))
                }
                Some(Outcome::Failed(why)) => runs.push((workload, Err(why.clone()))),
                Some(Outcome::Sampled(run)) => runs.push((workload, self.complete(workload, run))),
                Some(Outcome::Unsupported(reason)) => {
                    proof.note_unsupported(&workload.name, reason);
                    // With this in the golden, a build that loses or gains a feature drifts.
                    proof.stacks.insert(workload.name.clone(), Stacks::new());
                }
            }
        }
        let sampled: Vec<_> = runs
            .iter()
            .filter_map(|(_, run)| run.clone().ok())
            .collect();
        ways::judge(self.rules, &self.ways, &self.probes, &sampled, proof);
        // No replay can try the kernel's fact: only the eBPF program reads the kernel's memory.
        proof
            .confirmed
            .retain(|fact, _| needed_facts.contains(fact) || fact == TPBASE);
        for (workload, run) in &runs {
            match run {
                Ok(run) => self.judge_stacks(workload, run, proof),
                Err(why) => _ = proof.record(Check::failed(CheckName::Stacks(&workload.name), why)),
            }
        }
        if runs.is_empty() {
            let reasons: String = proof
                .unsupported
                .values()
                .map(|why| format!(": {why}"))
                .collect();
            proof.record(Check::failed(
                CheckName::AnyStacks,
                format!("no workload ran{reasons}"),
            ));
        }
        if proof.holds() {
            self.confirm_by_stacks(needed_facts, proof);
        }
    }

    /// Gives a workload's run if it has all that was asked for.
    fn complete<'r>(&self, workload: &Workload, run: &'r Sampled) -> Result<&'r Sampled, String> {
        let tried = run.profiles.len();
        let asked = workload.sampling.ways_to_try(self.ways.len());
        let threads = &run.truth.threads;
        let distinct: BTreeSet<_> = threads
            .iter()
            .map(|thread| (thread.pid, thread.identity))
            .collect();
        if threads.is_empty() {
            Err("no thread parked".into())
        } else if distinct.len() != threads.len() {
            Err("a thread parked twice".into())
        } else if asked == 0 {
            Err("the build offers no way to a thread's state".into())
        } else if tried != asked {
            Err(format!("{tried} ways were tried, not {asked}"))
        } else {
            Ok(run)
        }
    }

    fn judge_stacks(&self, workload: &Workload, run: &Sampled, proof: &mut Proof) {
        let judged = JudgedWorkload {
            name: &workload.name,
            check: CheckName::Stacks(&workload.name),
            file: workload.script.as_ref().map(|script| script.path.as_path()),
            truth: &run.truth,
        };
        let sets: Vec<_> = run.profiles.iter().map(ways::sample_set).collect();
        proof.judge_workload(&judged, &workload.name, self.rules, &sets);
    }

    /// Right stacks confirm the facts that no way tests by itself.
    fn confirm_by_stacks(&self, needed_facts: &[String], proof: &mut Proof) {
        let of_ways: BTreeSet<_> = self.ways.iter().flatten().copied().collect();
        let needed = needed_facts.iter().map(String::as_str);
        proof.confirm(
            needed.filter(|fact| !of_ways.contains(fact)),
            Confirmation::Stacks,
        );
    }
}
