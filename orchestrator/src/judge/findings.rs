//! Gathers all that truth says of our own profiler in one cell, and what its goldens would hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_guest::{Evidence, Job, Language, Outcome, Sampling, Workload};
use stackproof_profiler::{Fact, Facts};

use super::{
    check::{Check, CheckName},
    facts,
    golden::Reach,
    hooks,
    identity::{ExpectedGuest, judge_identity},
    own_profiler::{Claims, Unwound},
    program::ProgramSamples,
    proof::Proof,
    rules::{Precision, Thresholds},
    view::View,
};
use crate::{
    golden::{self, Golden},
    survey::{KernelSurvey, Survey},
    text::printable,
    verdict::Confirmation,
    yaml,
};

#[derive(Debug, Default)]
pub struct Findings {
    /// The checks against truth. Those against the goldens come later.
    pub checks: Vec<Check>,
    /// The facts of the build and of the kernel.
    pub facts: BTreeMap<String, ProvenFact>,
    pub build: Golden,
    pub kernel: Option<Golden>,
    pub reach: Reach,
    /// The workloads that need what the build lacks, each with what that is.
    pub unsupported: BTreeMap<String, String>,
    /// The fields under `watch:` that the build has no source for.
    pub not_watched: Vec<String>,
    pub view: View,
    /// What kept some evidence from being judged.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProvenFact {
    #[serde(flatten)]
    pub fact: Fact,
    pub confirmed: Confirmation,
}

/// What a guest was asked, and what it answered.
#[derive(Debug)]
pub struct GuestRun {
    pub language: &'static Language,
    /// The job, with only the workloads that the guest got to.
    pub job: Job,
    pub all_workloads: bool,
    pub expected: ExpectedGuest,
    /// A container has no kernel of its own.
    pub kernel: Option<KernelSurvey>,
    pub evidence: Evidence,
    pub unwound: Vec<Unwound>,
    /// The facts of which every wrong value that was tried broke the replay of this run.
    pub needed_facts: Vec<String>,
}

impl Findings {
    /// The findings of a build whose facts could not be found.
    pub fn unextracted(reason: String) -> Self {
        Self {
            checks: vec![Check::failed(CheckName::Extraction, reason)],
            ..Self::default()
        }
    }

    pub fn gather(survey: &Survey, run: Option<&GuestRun>) -> Self {
        let found = format!("{} facts were found", survey.facts.len());
        let mut findings = Self {
            checks: vec![Check::passed(CheckName::Extraction, found)],
            not_watched: [&survey.not_watched[..], &survey.hooks.absent].concat(),
            ..Self::default()
        };
        let mut build_facts = survey.facts.clone();
        build_facts.extend(survey.watched.clone());
        build_facts.extend(survey.hooks.facts.clone());
        findings.add_facts(&build_facts);
        findings.add_proof(facts::judge(survey));

        if let Some(run) = run {
            if let Some(kernel) = &run.kernel {
                findings.add_facts(&kernel.facts);
            }
            findings.add_proof(run.proof(survey));
            findings.reach = run.reach();
            let kernel = run.kernel.as_ref();
            findings.kernel = kernel.map(|kernel| findings.golden(&kernel.release, &kernel.facts));
        }
        findings.build = Golden {
            code: survey.code.clone(),
            ways: findings.build.ways.clone(),
            stacks: findings.build.stacks.clone(),
            ..findings.golden(&survey.version, &build_facts)
        };
        findings
    }

    fn add_facts(&mut self, facts: &Facts) {
        for (name, fact) in facts.clone() {
            self.facts.insert(
                name,
                ProvenFact {
                    fact,
                    confirmed: Confirmation::None,
                },
            );
        }
    }

    fn add_proof(&mut self, proof: Proof) {
        self.checks.extend(proof.checks);
        self.errors.extend(proof.errors);
        // Each fact keeps its strongest confirmation.
        for (name, by) in proof.confirmed {
            self.facts
                .entry(name)
                .and_modify(|fact| fact.confirmed = fact.confirmed.min(by));
        }
        self.unsupported = proof.unsupported;
        self.view = proof.view;
        self.build.ways = proof.ways;
        for (workload, mut stacks) in proof.stacks {
            for frames in stacks.values_mut() {
                *frames = golden::fold(frames);
            }
            self.build.stacks.insert(workload, stacks);
        }
    }

    /// A golden that holds these facts and what confirmed them.
    fn golden(&self, release: &str, facts: &Facts) -> Golden {
        let mut golden = Golden {
            version: yaml::VERSION,
            release: release.to_owned(),
            ..Golden::default()
        };
        for (name, proven) in self
            .facts
            .iter()
            .filter(|(name, _)| facts.contains_key(*name))
        {
            golden.facts.insert(name.clone(), proven.fact.value.clone());
            golden.confirmed.insert(name.clone(), proven.confirmed);
        }
        golden
    }
}

impl GuestRun {
    /// Why each program that did not run did not. That is no fault of any profiler.
    pub fn failed_programs(&self) -> impl Iterator<Item = String> {
        let runs = self.evidence.runs.iter();
        runs.filter_map(|run| match &run.outcome {
            Outcome::Failed(why) if self.job.programs.contains_key(&run.workload) => {
                Some(printable(&format!("{}: {why}", run.workload)))
            }
            _ => None,
        })
    }

    fn proof(&self, survey: &Survey) -> Proof {
        let mut proof = Proof::default();
        proof.record(judge_identity(&self.expected, &self.evidence.guest));
        let mut walked = self.job.workloads.clone();
        walked.retain(|workload| workload.sampling.ways_to_try(1) > 0);
        if let Some(blueprint) = &survey.blueprint
            && !walked.is_empty()
        {
            let claims = Claims::of(self.language, blueprint, Thresholds::UNTIL_ENOUGH);
            claims.judge(&walked, &self.evidence.runs, &self.needed_facts, &mut proof);
        }
        for (workload, run) in self.job.workloads.iter().zip(&self.evidence.runs) {
            match workload.sampling {
                Sampling::FirstWay | Sampling::EveryWay => {}
                Sampling::Hooked => hooks::judge(&workload.name, &run.outcome, &mut proof),
                Sampling::Program => self.judge_program(&workload.name, &run.outcome, &mut proof),
                Sampling::Mixed | Sampling::Unwound => {
                    self.judge_unwound(workload, &run.outcome, &mut proof);
                }
            }
        }
        if survey.blueprint.is_none() && !self.unwound.is_empty() && proof.holds() {
            proof.confirm(
                self.needed_facts.iter().map(String::as_str),
                Confirmation::Stacks,
            );
        }
        proof
    }

    fn judge_program(&self, name: &str, outcome: &Outcome, proof: &mut Proof) {
        if let Outcome::Program(run) = outcome {
            let samples = ProgramSamples::of_own_profiler(name, self.language, run);
            samples.judge(Precision::FULL, Thresholds::UNTIL_ENOUGH, proof);
        }
    }

    fn judge_unwound(&self, workload: &Workload, outcome: &Outcome, proof: &mut Proof) {
        let name = workload.name.as_str();
        let unwound = self.unwound.iter().find(|unwound| unwound.workload == name);
        match (outcome, unwound) {
            (_, Some(unwound)) => unwound.judge(self.language, proof),
            (Outcome::Sampled(_) | Outcome::Hooked(_) | Outcome::Program(_), None) => {
                proof.record(Check::failed(
                    CheckName::Native(name),
                    "it has no native samples",
                ));
            }
            // The walk of its interpreter's frames has reported what became of it.
            _ if workload.sampling == Sampling::Mixed => {}
            (Outcome::Unsupported(reason), None) => proof.note_unsupported(name, reason),
            (Outcome::Failed(why), None) => {
                proof.record(Check::failed(CheckName::Stacks(name), why));
            }
        }
    }

    fn reach(&self) -> Reach {
        if self.all_workloads {
            return Reach::Everything;
        }
        let offered = self
            .job
            .blueprint
            .as_ref()
            .map_or(0, |blueprint| blueprint.ways.len());
        let mut runs = self.job.workloads.iter().zip(&self.evidence.runs);
        let all_ways = runs.any(|(workload, run)| {
            // Only a parked workload proves a way.
            let churns = matches!(&run.outcome, Outcome::Sampled(run) if !run.truth.is_parked());
            !churns
                && !matches!(workload.sampling, Sampling::Hooked | Sampling::Program)
                && workload.sampling.ways_to_try(offered) == offered
        });
        Reach::SomeWorkloads { all_ways }
    }
}
