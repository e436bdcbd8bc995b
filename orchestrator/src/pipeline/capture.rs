//! A cell's processes as a file: the blueprint, the truth, what the walker in Rust read, and what
//! other profilers wrote.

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
    judge::{self, Proof, TrueOffsets},
    languages::NamedLanguage,
    matrix::Cell,
    results,
    subject::{self, OWN_PROFILER, Reading},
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outputs: Option<Outputs>,
}

/// The profiles that are judged again as they are: other profilers', and ours of programs.
#[derive(Debug, Serialize, Deserialize)]
struct Outputs {
    subjects: Vec<Reading>,
    evidence: Evidence,
    offsets: TrueOffsets,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct CapturedWorkload {
    name: String,
    pub truth: Truth,
    /// Each way's name, and its snapshots: one of each parked process, or several of a churning one.
    ways: Vec<(String, Vec<Snapshot>)>,
}

impl Capture {
    /// Takes the snapshots out of `evidence`.
    pub(super) fn take(
        cell: &Cell,
        job: &Job,
        evidence: &mut Evidence,
        native: Vec<NativeRun>,
    ) -> Self {
        let mut workloads = Vec::new();
        for run in &mut evidence.runs {
            let Outcome::Sampled(sampled) = &mut run.outcome else {
                continue;
            };
            let Sampled {
                truth, profiles, ..
            } = &mut **sampled;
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
        Self {
            schema: SCHEMA,
            id: cell.id(),
            runtime: NamedLanguage(cell.language),
            blueprint: job.blueprint.clone(),
            workloads,
            native,
            outputs: None,
        }
    }

    pub(super) fn add_outputs(
        &mut self,
        subjects: Vec<Reading>,
        evidence: &Evidence,
        offsets: TrueOffsets,
    ) {
        let mut evidence = evidence.clone();
        evidence.runs.retain_mut(|run| match &mut run.outcome {
            Outcome::Sampled(sampled) => {
                sampled.profiles.clear();
                !subjects.is_empty()
            }
            outcome => matches!(outcome, Outcome::Program(_)),
        });
        self.outputs = (!evidence.runs.is_empty()).then_some(Outputs {
            subjects,
            evidence,
            offsets,
        });
    }

    /// Whether nothing could be replayed.
    pub(super) fn is_empty(&self) -> bool {
        !self.has_snapshots() && self.outputs.is_none()
    }

    pub(super) fn has_snapshots(&self) -> bool {
        !self.workloads.is_empty() || !self.native.is_empty()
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

    /// Judges each profiler again, and gives its name with what that proves.
    pub fn replay(&self) -> Vec<(&str, Proof)> {
        let mut own = Proof::default();
        if self.has_snapshots() || self.outputs.is_none() {
            own = self.walk_again();
        }
        let mut others = Vec::new();
        if let Some(Outputs {
            subjects,
            evidence,
            offsets,
        }) = &self.outputs
        {
            judge::judge_own_programs(self.language(), &evidence.runs, &mut own);
            others.extend(subjects.iter().map(|reading| {
                let proof = subject::judge(reading, self.language(), evidence, offsets);
                (reading.profiler.as_str(), proof)
            }));
        }
        let mut proofs = vec![(OWN_PROFILER, own)];
        proofs.extend(others);
        proofs.retain(|(_, proof)| !proof.checks.is_empty() || !proof.errors.is_empty());
        proofs
    }

    /// Walks every snapshot again, and judges what that gives.
    fn walk_again(&self) -> Proof {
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
            outcome: Outcome::Sampled(sampled.into()),
        })
    }
}
