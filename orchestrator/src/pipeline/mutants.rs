//! Finds the facts that a cell's stacks really depend on, by replaying its capture with wrong ones.

use std::slice;

use stackproof_guest::{Language, WorkloadRun};
use stackproof_profiler::{Blueprint, Value, inspect::Mutant};

use super::capture::{Capture, CapturedWorkload};
use crate::{
    judge::judge_capture,
    survey::{PROGRAM_TABLE, Survey},
};

/// The blueprints whose reads a guest's snapshots have to keep.
pub(super) fn to_record(survey: &Survey) -> Vec<Blueprint> {
    let planned = survey
        .mutants
        .iter()
        .filter_map(|mutant| mutant.blueprint.as_ref());
    planned
        .filter(|&mutant| Some(mutant) != survey.blueprint.as_ref())
        .cloned()
        .collect()
}

/// The facts of which every wrong value turns some green replay red.
pub(super) fn needed_facts(capture: &Capture, survey: &Survey) -> Vec<String> {
    let Some(blueprint) = &survey.blueprint else {
        let is_needed = needs_unwind_table(capture, survey);
        return Vec::from_iter(is_needed.then(|| PROGRAM_TABLE.to_owned()));
    };
    let green = |workload| GreenReplay::of(capture.language(), blueprint, workload);
    let replays: Vec<_> = capture.workloads.iter().filter_map(green).collect();
    let is_caught = |mutant: &Mutant| match &mutant.blueprint {
        Some(wrong) => replays.iter().any(|replay| replay.catches(wrong)),
        // With this value, the cell would have failed before its guest started.
        None => true,
    };
    let by_fact = survey.mutants.chunk_by(|one, other| one.fact == other.fact);
    by_fact
        .filter(|mutants| mutants.iter().all(is_caught))
        .map(|mutants| mutants[0].fact.clone())
        .collect()
}

/// A workload whose snapshots agree with truth under the right blueprint.
struct GreenReplay<'a> {
    language: &'a Language,
    blueprint: &'a Blueprint,
    workload: &'a CapturedWorkload,
    run: WorkloadRun,
}

impl<'a> GreenReplay<'a> {
    fn of(
        language: &'a Language,
        blueprint: &'a Blueprint,
        workload: &'a CapturedWorkload,
    ) -> Option<Self> {
        let replay = Self {
            language,
            blueprint,
            workload,
            run: workload.walk_exactly(blueprint)?,
        };
        replay.is_green(&replay.run).then_some(replay)
    }

    /// A mutant that reads memory which was not kept shows nothing: it might have been right.
    fn catches(&self, mutant: &Blueprint) -> bool {
        self.workload.truth.tries(mutant, self.blueprint)
            && self
                .workload
                .walk_exactly(mutant)
                .is_some_and(|run| run != self.run && !self.is_green(&run))
    }

    /// The judge takes only the names of ways and probes from a blueprint, so the right one serves.
    fn is_green(&self, run: &WorkloadRun) -> bool {
        let runs = slice::from_ref(run);
        judge_capture(self.language, Some(self.blueprint), runs, &[]).holds()
    }
}

/// Whether a parked stack is right with the table that the fact names, and wrong with that erased.
fn needs_unwind_table(capture: &Capture, survey: &Survey) -> bool {
    let Some(Value::Word(section)) = survey.facts.get(PROGRAM_TABLE).map(|fact| &fact.value) else {
        return false;
    };
    let is_green = |unwound| judge_capture(capture.language(), None, &[], &[unwound]).holds();
    let mut parked = capture.native.iter().filter(|run| run.is_parked());
    parked.any(|run| {
        run.without_section(section)
            .is_some_and(|erased| is_green(run.unwind()) && !is_green(erased.unwind()))
    })
}
