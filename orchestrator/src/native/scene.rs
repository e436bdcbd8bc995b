//! One workload's native samples with their truth, brought to the form that the judge takes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use stackproof_guest::{Evidence, Job, Outcome, Profile, Sampled, Samples, Tally, Truth, Workload};
use stackproof_images::Tree;
use stackproof_profiler::{
    Blob, Frame, Runtime, Stack,
    inspect::{read_file, strip},
    native::{Mixed, NativeFrame, Recording, Unwinder, splice},
};

/// Where a C workload's record of its callers starts.
const MAIN: &str = "main";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scene {
    pub workload: String,
    truth: Truth,
    recording: Result<Box<Recording>, String>,
    /// The file with the workload's own C.
    own: PathBuf,
    is_mixed: bool,
}

impl Scene {
    /// Takes the recordings out of `evidence`.
    pub fn take_all(job: &Job, evidence: &mut Evidence) -> Vec<Self> {
        let is_mixed = job.runtime != Runtime::Native;
        let own = if is_mixed {
            Workload::BRIDGE.into()
        } else {
            job.module.clone()
        };
        let scenes = evidence.runs.iter_mut().filter_map(|run| {
            let Outcome::Sampled(Sampled { truth, native, .. }) = &mut run.outcome else {
                return None;
            };
            Some(Self {
                workload: run.workload.clone(),
                truth: truth.clone(),
                recording: native.take()?,
                own: own.clone(),
                is_mixed,
            })
        });
        scenes.collect()
    }

    /// Adds the files that unwinding reads, and drops the others, so that it needs nothing else.
    /// All but the workload's own are stripped, so that no stack can come to depend on a symbol.
    pub fn complete(&mut self, tree: &Tree, bridge: &[u8]) {
        let Ok(recording) = &mut self.recording else {
            return;
        };
        let (mut at_hand, mut used) = (std::mem::take(&mut recording.files), BTreeMap::new());
        at_hand.insert(Workload::BRIDGE.into(), Blob(bridge.into()));
        self.unwound(|path| {
            let in_tree = || {
                read_file(&tree.host_path(path).ok()?).ok().map(|bytes| {
                    strip(&bytes)
                        .ok()
                        .filter(|_| path != self.own)
                        .unwrap_or(bytes)
                })
            };
            let bytes = at_hand
                .get(path)
                .map(|file| file.0.clone())
                .or_else(in_tree)?;
            used.insert(path.to_owned(), Blob(bytes.clone()));
            Some(bytes)
        })
        .ok();
        self.recording
            .iter_mut()
            .for_each(|recording| recording.files = std::mem::take(&mut used));
    }

    /// Its truth and its samples, each with only the interpreter's frames and the workload's own C.
    pub fn sampled(&self) -> Result<Sampled, String> {
        let mut truth = self.truth.clone();
        let frames = &mut truth.threads.first_mut().ok_or("no thread parked")?.frames;
        for crossing in self.truth.crossings.iter().rev() {
            let at = crossing.depth.min(frames.len());
            frames.splice(at..at, crossing.functions.iter().map(Frame::named));
        }
        if self.is_mixed
            && self
                .truth
                .crossings
                .iter()
                .all(|crossing| crossing.functions.is_empty())
        {
            return Err("the workload reports no C function".into());
        }
        let outcome = Ok(Samples {
            tallies: self.unwound(|_| None)?,
            probes: BTreeMap::new(),
        });
        Ok(Sampled {
            truth,
            profiles: vec![Profile {
                way: "unwinding".into(),
                outcome,
                snapshots: Vec::new(),
            }],
            ..Sampled::default()
        })
    }

    fn unwound(&self, load: impl FnMut(&Path) -> Option<Vec<u8>>) -> Result<Vec<Tally>, String> {
        let recording = self.recording.as_ref().map_err(String::clone)?;
        let is_own = |frame: &NativeFrame| frame.module.as_deref() == Some(&self.own);
        // A stub has no name, and those that start with `_` are the toolchain's.
        let kept = |frame| match frame {
            Mixed::Interpreted(frame) => Some(frame),
            Mixed::Native(frame) => (is_own(&frame)
                && frame.function.starts_with(char::is_alphabetic))
            .then(|| Frame::named(frame.function)),
        };
        let (mut unwinder, mut counts) = (Unwinder::new(load), BTreeMap::<_, u32>::new());
        unwinder.follow(recording);
        for sample in recording.samples.iter().filter(|sample| {
            self.truth
                .threads
                .iter()
                .any(|thread| thread.tid == Some(sample.tid))
        }) {
            let unwound = unwinder.unwind(recording, sample, |frame| {
                !self.is_mixed && is_own(frame) && frame.function == MAIN
            });
            let (place, last) = (
                unwound.place,
                unwound
                    .frames
                    .last()
                    .map(|frame| format!("[lost in {}]", frame.function)),
            );
            let mut frames: Vec<_> = splice(unwound, &sample.interpreted, &recording.eval_loop)
                .into_iter()
                .filter_map(kept)
                .collect();
            // With no frame at all it would be counted apart, and not as wrong.
            frames.extend(last.filter(|_| frames.is_empty()).map(Frame::named));
            *counts.entry((sample.tid, place, frames)).or_default() += 1;
        }
        let identity = self.truth.threads.first().map(|thread| thread.identity);
        Ok(counts
            .into_iter()
            .map(|((tid, place, frames), count)| Tally {
                count,
                tid,
                identity,
                place,
                stack: Stack {
                    frames,
                    ..Stack::default()
                },
            })
            .collect())
    }
}
