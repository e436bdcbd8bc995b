//! What one profiler's evidence has been found to prove, as the checks add to it.

use std::collections::BTreeMap;

use stackproof_guest::Truth;

use super::{
    check::{Check, CheckName},
    rules::Rules,
    unsteady::steady_samples,
    view::View,
    workload::{JudgedWorkload, SampleSet},
};
use crate::{golden::Stacks, text::printable, verdict::Confirmation};

#[derive(Clone, Debug, Default)]
pub struct Proof {
    pub checks: Vec<Check>,
    /// The ways that reached the thread state.
    pub ways: Vec<String>,
    pub confirmed: BTreeMap<String, Confirmation>,
    /// The stacks of each workload that agreed with truth.
    pub stacks: BTreeMap<String, Stacks>,
    /// The workloads that need what the build lacks, each with what that is.
    pub unsupported: BTreeMap<String, String>,
    pub view: View,
    /// What kept some evidence from being judged: a fault of the machine or of the configuration.
    pub errors: Vec<String>,
}

impl Proof {
    /// Whether every check so far has passed.
    pub fn holds(&self) -> bool {
        self.checks.iter().all(|check| check.ok)
    }

    /// Adds a check, and tells whether it passed.
    pub fn record(&mut self, check: Check) -> bool {
        let ok = check.ok;
        self.checks.push(check);
        ok
    }

    /// Judges a profiler that has sampled a workload once.
    pub fn judge_samples(
        &mut self,
        workload: &str,
        rules: Rules<'_>,
        truth: &Truth,
        mut set: SampleSet<'_>,
    ) {
        let mut unsteady = 0;
        if let (Ok(samples), [turn]) = (&mut set.samples, set.turns.as_slice())
            && !turn.unsteady.is_zero()
        {
            (*samples, unsteady) = steady_samples(rules, truth, samples, turn);
        }
        let judged = JudgedWorkload {
            name: workload,
            check: CheckName::Stacks(workload),
            file: None,
            truth,
        };
        let first_check = self.checks.len();
        self.judge_workload(&judged, workload, rules, &[set]);
        if let Some(stacks) = self.checks.get_mut(first_check)
            && stacks.ok
            && unsteady > 0
        {
            stacks.detail += &format!("; {unsteady} more are of its start and its end");
        }
    }

    /// `label` is what a report calls these samples.
    pub(super) fn judge_workload(
        &mut self,
        workload: &JudgedWorkload<'_>,
        label: &str,
        rules: Rules<'_>,
        sets: &[SampleSet<'_>],
    ) {
        let judged = workload.judge(rules, sets);
        self.view.add(label, workload.truth, &judged.graded);
        self.view.judged.extend(judged.aspects);
        self.errors.extend(judged.untested);
        if self.record(judged.stacks) {
            self.stacks.insert(workload.name.into(), judged.for_golden);
        }
        self.checks.extend(judged.further);
    }

    pub fn note_unsupported(&mut self, workload: &str, reason: &str) {
        self.unsupported.insert(workload.into(), printable(reason));
    }

    pub(super) fn confirm<'a>(
        &mut self,
        facts: impl IntoIterator<Item = &'a str>,
        by: Confirmation,
    ) {
        for fact in facts {
            self.confirmed.entry(fact.into()).or_insert(by);
        }
    }
}
