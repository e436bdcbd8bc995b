//! A cell's processes as a file: the blueprint, the truth, and what the walker in Rust read.

use std::{
    fs::File,
    io::{BufReader, Read, Write},
    mem,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};
use stackproof_guest::{
    Evidence, Job, Language, Outcome, Sampled, Tally, Truth, WayProfile, WaySamples, WorkloadRun,
};
use stackproof_profiler::{
    Blueprint,
    sampler::{Replayed, Snapshot},
};

use super::native_run::NativeRun;
use crate::{
    judge::{self, Proof},
    languages::NamedLanguage,
    matrix::Cell,
    results,
};

const SCHEMA: u32 = 2;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    schema: u32,
    pub id: String,
    runtime: NamedLanguage,
    blueprint: Option<Blueprint>,
    pub(super) workloads: Vec<CapturedWorkload>,
    #[serde(default)]
    pub(super) native: Vec<NativeRun>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CapturedWorkload {
    name: String,
    pub truth: Truth,
    /// Each way's name, and its snapshots: one of each parked process, or several of a churning one.
    ways: Vec<(String, Vec<Snapshot>)>,
}

impl Capture {
    /// Takes the snapshots out of `evidence`. There is no capture if nothing could be replayed.
    pub(super) fn take(
        cell: &Cell,
        job: &Job,
        evidence: &mut Evidence,
        native: Vec<NativeRun>,
    ) -> Option<Self> {
        let mut workloads = Vec::new();
        for run in &mut evidence.runs {
            let Outcome::Sampled(Sampled {
                truth, profiles, ..
            }) = &mut run.outcome
            else {
                continue;
            };
            if profiles.iter().all(|profile| profile.snapshots.is_empty()) {
                continue;
            }
            let take =
                |profile: &mut WayProfile| (profile.way.clone(), mem::take(&mut profile.snapshots));
            workloads.push(CapturedWorkload {
                name: run.workload.clone(),
                truth: truth.clone(),
                ways: profiles.iter_mut().map(take).collect(),
            });
        }
        if workloads.is_empty() && native.is_empty() {
            return None;
        }
        Some(Self {
            schema: SCHEMA,
            id: cell.id(),
            runtime: NamedLanguage(cell.language),
            blueprint: job.blueprint.clone(),
            workloads,
            native,
        })
    }

    pub(super) fn language(&self) -> &'static Language {
        self.runtime.0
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
            let gzip = GzDecoder::new(BufReader::new(File::open(path)?));
            gzip.take(MAX_BYTES + 1).read_to_end(&mut json)?;
            ensure!(
                json.len() as u64 <= MAX_BYTES,
                "it holds more than {} MiB",
                MAX_BYTES >> 20
            );
            let Header { schema } = serde_json::from_slice(&json)?;
            ensure!(
                schema <= SCHEMA,
                "format version {schema} is newer than this stackproof, which reads {SCHEMA}"
            );
            Ok(serde_json::from_slice(&json)?)
        };
        read().with_context(|| format!("cannot read the capture {}", path.display()))
    }

    /// Walks every snapshot again, and judges what that gives.
    pub fn replay(&self) -> Proof {
        let mut runs = Vec::new();
        if let Some(blueprint) = &self.blueprint {
            runs.extend(self.workloads.iter().filter_map(|workload| {
                workload.walk(|snapshot, identity| Some(snapshot.replay(blueprint, identity)))
            }));
        }
        let unwound: Vec<_> = self.native.iter().map(NativeRun::unwind).collect();
        judge::judge_capture(self.runtime.0, self.blueprint.as_ref(), &runs, &unwound)
    }
}

impl CapturedWorkload {
    /// Gives `None` if what this blueprint would have found depends on memory that was not kept.
    pub fn walk_exactly(&self, blueprint: &Blueprint) -> Option<WorkloadRun> {
        self.walk(|snapshot, identity| snapshot.replay_exactly(blueprint, identity))
    }

    /// `replay` is given each snapshot, and the identity that probes start from.
    fn walk(&self, replay: impl Fn(&Snapshot, u64) -> Option<Replayed>) -> Option<WorkloadRun> {
        // As in a guest, the probes start from the first thread.
        let first = self.truth.threads.first();
        let mut profiles = Vec::new();
        for (way, snapshots) in &self.ways {
            let mut walked = WaySamples::default();
            for snapshot in snapshots {
                let replayed = replay(snapshot, first.map_or(0, |thread| thread.identity))?;
                let samples = replayed.samples.into_iter();
                walked
                    .tallies
                    .extend(samples.map(|(sample, count)| Tally::of(sample, count)));
                if first.is_some_and(|thread| thread.pid == snapshot.pid()) {
                    walked.probes = replayed.probes;
                }
            }
            profiles.push(WayProfile {
                way: way.clone(),
                outcome: Ok(walked),
                snapshots: Vec::new(),
            });
        }
        let sampled = Sampled {
            truth: judge::truth_of_snapshots(&self.truth),
            profiles,
            ..Sampled::default()
        };
        Some(WorkloadRun {
            workload: self.name.clone(),
            outcome: Outcome::Sampled(sampled),
        })
    }
}
