//! Gathers all that truth says of one cell, and what its goldens would hold.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_guest::{Evidence, Job, Outcome, Workload};
use stackproof_profiler::{Fact, Facts};

use super::{Reach, View, facts, guest};
use crate::{
    golden::{self, Golden},
    native::{Scene, hooks},
    survey::{KernelSurvey, Survey},
    verdict::{Check, Confirmation},
    yaml,
};

#[derive(Debug)]
pub struct Findings {
    /// Against truth alone.
    pub checks: Vec<Check>,
    /// The build's and the kernel's.
    pub facts: BTreeMap<String, ProvenFact>,
    pub build: Golden,
    pub kernel: Option<Golden>,
    pub reach: Reach,
    /// The workloads that need what the build lacks.
    pub unsupported: BTreeMap<String, String>,
    /// The fields under `watch:` that the build has no source for.
    pub not_watched: Vec<String>,
    pub view: View,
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
    pub job: Job,
    pub all_workloads: bool,
    pub expected: guest::Expected,
    /// None in a container, whose kernel is the host's.
    pub kernel: Option<KernelSurvey>,
    pub evidence: Evidence,
    pub scenes: Vec<Scene>,
}

impl Findings {
    pub fn unextracted(reason: String) -> Self {
        Self {
            checks: vec![Check::new("extraction", false, reason)],
            facts: BTreeMap::new(),
            build: Golden::default(),
            kernel: None,
            reach: Reach::Static,
            unsupported: BTreeMap::new(),
            not_watched: Vec::new(),
            view: View::default(),
        }
    }

    pub fn gather(survey: &Survey, run: Option<&GuestRun>) -> Self {
        let (checks, confirmed) = facts::judge(survey);
        let found = Check::new(
            "extraction",
            true,
            format!("{} facts were found", survey.facts.len()),
        );
        let mut findings = Self {
            checks: [vec![found], checks].concat(),
            not_watched: [&survey.not_watched[..], &survey.hooks.absent].concat(),
            ..Self::unextracted(String::new())
        };
        let facts: Facts = survey
            .facts
            .clone()
            .into_iter()
            .chain(survey.watched.clone())
            .chain(survey.hooks.facts.clone())
            .collect();
        findings.add(&facts);
        findings.confirm(confirmed);
        let mut build = Golden {
            code: survey.code.clone(),
            ..Golden::default()
        };

        if let Some(run) = run {
            let proof = run.proof(survey);
            run.kernel
                .iter()
                .for_each(|kernel| findings.add(&kernel.facts));
            findings.confirm(proof.confirmed);
            findings.checks.extend(proof.checks);
            findings.kernel = run
                .kernel
                .as_ref()
                .map(|kernel| findings.golden(&kernel.release, &kernel.facts, Golden::default()));
            findings.reach = run.reach(
                survey
                    .blueprint
                    .as_ref()
                    .map_or(0, |blueprint| blueprint.ways.len()),
            );
            findings.unsupported = proof.unsupported;
            findings.view = proof.view;
            build.ways = proof.ways;
            for (workload, threads) in proof.stacks {
                let threads = threads
                    .into_iter()
                    .map(|(thread, frames)| (thread, golden::fold(&frames)));
                build.stacks.insert(workload, threads.collect());
            }
        }
        findings.build = findings.golden(&survey.version, &facts, build);
        findings
    }

    fn add(&mut self, facts: &Facts) {
        let unconfirmed = |fact: &Fact| ProvenFact {
            fact: fact.clone(),
            confirmed: Confirmation::None,
        };
        self.facts.extend(
            facts
                .iter()
                .map(|(name, fact)| (name.clone(), unconfirmed(fact))),
        );
    }

    /// Keeps the strongest confirmation of each fact.
    fn confirm(&mut self, confirmations: impl IntoIterator<Item = (String, Confirmation)>) {
        for (name, by) in confirmations {
            self.facts
                .entry(name)
                .and_modify(|fact| fact.confirmed = fact.confirmed.min(by));
        }
    }

    fn golden(&self, release: &str, facts: &Facts, rest: Golden) -> Golden {
        let proven = || {
            self.facts
                .iter()
                .filter(|(name, _)| facts.contains_key(*name))
        };
        Golden {
            version: yaml::VERSION,
            release: release.to_owned(),
            facts: proven()
                .map(|(name, proven)| (name.clone(), proven.fact.value.clone()))
                .collect(),
            confirmed: proven()
                .map(|(name, proven)| (name.clone(), proven.confirmed))
                .collect(),
            ..rest
        }
    }
}

impl GuestRun {
    fn proof(&self, survey: &Survey) -> guest::Proof {
        let Self {
            job,
            expected,
            evidence,
            scenes,
            ..
        } = self;
        let mut proof = guest::judge(job, survey.blueprint.as_ref(), expected, evidence);
        scenes
            .iter()
            .for_each(|scene| guest::judge_unwound(job.runtime, scene, &mut proof));
        for run in &evidence.runs {
            let is_unwound = job
                .workloads
                .iter()
                .any(|workload| workload.name == run.workload && workload.is_unwound(job.runtime));
            let is_sampled = matches!(run.outcome, Outcome::Sampled(_) | Outcome::Hooked(_));
            if run.workload == Workload::HOOKS {
                hooks::judge(&run.outcome, &mut proof);
            } else if is_unwound
                && is_sampled
                && scenes.iter().all(|scene| scene.workload != run.workload)
            {
                proof.record(
                    format!("native.{}", run.workload),
                    Err("it has no native samples".into()),
                );
            }
        }
        if survey.blueprint.is_none()
            && !scenes.is_empty()
            && proof.checks.iter().all(|check| check.ok)
        {
            proof.confirm(
                expected.used_facts.iter().map(String::as_str),
                Confirmation::Stacks,
            );
        }
        proof
    }

    fn reach(&self, offered: usize) -> Reach {
        let all_ways = self.job.workloads.iter().any(|workload| {
            workload.name != Workload::HOOKS && workload.ways_to_try(offered) == offered
        });
        if self.all_workloads {
            Reach::Everything
        } else {
            Reach::SomeWorkloads { all_ways }
        }
    }
}
