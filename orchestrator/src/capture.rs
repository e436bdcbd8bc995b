//! A cell's parked processes as a file: the plan, the truth, and what the walker in Rust read.

use std::{
    fs::File,
    io::{BufReader, Read, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use stackproof_guest::{Evidence, Job, Outcome, Profile, Run, Sampled, Samples, Tally, Truth};
use stackproof_profiler::{Blueprint, Runtime, sampler::Snapshot};

use crate::{
    judge::guest::{self, Proof},
    native::Scene,
    results,
};

const SCHEMA: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    schema: u32,
    pub id: String,
    runtime: Runtime,
    blueprint: Option<Blueprint>,
    workloads: Vec<Parked>,
    #[serde(default)]
    native: Vec<Scene>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Parked {
    name: String,
    truth: Truth,
    /// Each way's name, and its snapshot of each process.
    ways: Vec<(String, Vec<Snapshot>)>,
}

impl Capture {
    /// Takes the snapshots out of `evidence`. There are none if no workload parked.
    pub fn take(
        id: String,
        job: &Job,
        evidence: &mut Evidence,
        native: Vec<Scene>,
    ) -> Option<Self> {
        let parked = evidence
            .runs
            .iter_mut()
            .filter_map(|Run { workload, outcome }| {
                let Outcome::Sampled(Sampled {
                    truth, profiles, ..
                }) = outcome
                else {
                    return None;
                };
                let ways: Vec<_> = profiles
                    .iter_mut()
                    .map(|profile| (profile.way.clone(), std::mem::take(&mut profile.snapshots)))
                    .collect();
                ways.iter()
                    .any(|(_, snapshots)| !snapshots.is_empty())
                    .then(|| Parked {
                        name: workload.clone(),
                        truth: truth.clone(),
                        ways,
                    })
            });
        let workloads: Vec<_> = parked.collect();
        let (runtime, blueprint) = (job.runtime, job.blueprint.clone());
        (!workloads.is_empty() || !native.is_empty()).then_some(Self {
            schema: SCHEMA,
            id,
            runtime,
            blueprint,
            workloads,
            native,
        })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        gzip.write_all(&serde_json::to_vec(self)?)?;
        results::write(path, &gzip.finish()?)
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            schema: u32,
        }
        let read = || {
            let mut json = Vec::new();
            GzDecoder::new(BufReader::new(File::open(path)?))
                .take(MAX_BYTES + 1)
                .read_to_end(&mut json)?;
            ensure!(
                json.len() as u64 <= MAX_BYTES,
                "it holds more than {} MiB",
                MAX_BYTES >> 20
            );
            let capture = serde_json::from_slice::<Self>(&json);
            let schema = capture.as_ref().map_or_else(
                |_| serde_json::from_slice::<Header>(&json).map_or(0, |header| header.schema),
                |capture| capture.schema,
            );
            ensure!(
                schema <= SCHEMA,
                "format version {schema} is newer than this stackproof, which reads {SCHEMA}"
            );
            Ok(capture?)
        };
        read().with_context(|| format!("cannot read the capture {}", path.display()))
    }

    /// Walks every snapshot again, and judges what that gives.
    pub fn replay(&self) -> Proof {
        let mut proof = self
            .blueprint
            .as_ref()
            .map(|blueprint| self.walk(blueprint))
            .unwrap_or_default();
        self.native
            .iter()
            .for_each(|scene| guest::judge_unwound(self.runtime, scene, &mut proof));
        if proof.checks.is_empty() {
            proof.record("stacks", Err("it holds nothing to judge".into()));
        }
        proof
    }

    fn walk(&self, blueprint: &Blueprint) -> Proof {
        let runs = self.workloads.iter().map(|Parked { name, truth, ways }| {
            let profiles = ways.iter().map(|(way, snapshots)| {
                let samples = snapshots
                    .iter()
                    .flat_map(|snapshot| snapshot.samples(blueprint));
                let probed = truth.threads.iter().take(1).flat_map(|first| {
                    snapshots
                        .iter()
                        .filter(|snapshot| snapshot.pid() == first.pid)
                        .map(|snapshot| (snapshot, first.identity))
                });
                let probes = probed
                    .flat_map(|(snapshot, identity)| snapshot.probes(blueprint, identity))
                    .collect();
                let tallies = samples
                    .map(|(sample, count)| Tally::of(sample, count))
                    .collect();
                Profile {
                    way: way.clone(),
                    outcome: Ok(Samples { tallies, probes }),
                    snapshots: Vec::new(),
                }
            });
            Run {
                workload: name.clone(),
                outcome: Outcome::Sampled(Sampled {
                    truth: truth.clone(),
                    profiles: profiles.collect(),
                    ..Sampled::default()
                }),
            }
        });
        guest::judge_capture(self.runtime, blueprint, &runs.collect::<Vec<_>>())
    }
}
