//! One workload's native samples with their truth. The host unwinds them for the judge.

use std::{
    collections::BTreeMap,
    mem,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use stackproof_guest::{BRIDGE, Evidence, Job, Outcome, Sampling, Truth, Turn};
use stackproof_images::Tree;
use stackproof_profiler::{
    Blob, Frame,
    inspect::{read_file, strip},
    native::{Mixed, Module, NativeFrame, Recording, Unwinder},
};

use crate::judge::{Sample, Unwound};

/// The function at which a C workload's record of its callers starts.
const MAIN: &str = "main";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct NativeRun {
    workload: String,
    truth: Truth,
    recording: Result<Box<Recording>, String>,
    /// A capture leaves this out: its replay tests the unwinder, and not the clocks.
    #[serde(skip)]
    turn: Option<Turn>,
    /// The file with the workload's own C.
    own: PathBuf,
    is_mixed: bool,
}

impl NativeRun {
    /// Takes the recordings out of `evidence`.
    pub fn take_all(job: &Job, evidence: &mut Evidence) -> Vec<Self> {
        let mut runs = Vec::new();
        for (workload, run) in job.workloads.iter().zip(&mut evidence.runs) {
            if let Outcome::Sampled(sampled) = &mut run.outcome
                && let Some(recording) = sampled.native.take()
            {
                let is_mixed = workload.sampling == Sampling::Mixed;
                runs.push(Self {
                    workload: workload.name.clone(),
                    truth: sampled.truth.clone(),
                    recording,
                    turn: sampled.native_turn.as_deref().cloned(),
                    own: if is_mixed {
                        BRIDGE.into()
                    } else {
                        job.module.clone()
                    },
                    is_mixed,
                });
            }
        }
        runs
    }

    /// Adds the files that unwinding reads, and drops the others, so that it needs nothing else.
    /// All but the workload's own are stripped, so that no stack can come to depend on a symbol.
    pub fn add_files(&mut self, tree: &Tree, bridge: &[u8]) {
        let Ok(recording) = &mut self.recording else {
            return;
        };
        let mut at_hand = mem::take(&mut recording.files);
        at_hand.insert(BRIDGE.into(), Blob(bridge.into()));
        let from_tree = |path: &Path| {
            let bytes = read_file(&tree.host_path(path).ok()?).ok()?;
            if path == self.own {
                Some(bytes)
            } else {
                Some(strip(&bytes).unwrap_or(bytes))
            }
        };
        let mut used = BTreeMap::new();
        // Only the files that this asks for are of interest here.
        let _ = self.samples(|path| {
            let bytes = at_hand
                .get(path)
                .map(|file| file.0.clone())
                .or_else(|| from_tree(path))?;
            used.insert(path.to_owned(), Blob(bytes.clone()));
            Some(bytes)
        });
        if let Ok(recording) = &mut self.recording {
            recording.files = used;
        }
    }

    pub fn is_parked(&self) -> bool {
        self.truth.is_parked()
    }

    /// This run with a section of the workload's own file erased, if the file has that section.
    pub fn without_section(&self, section: &str) -> Option<Self> {
        let mut erased = self.clone();
        let file = erased.recording.as_mut().ok()?.files.get_mut(&self.own)?;
        file.0 = Module::parse(mem::take(&mut file.0))?.without_section(section)?;
        Some(erased)
    }

    /// Gives truth and samples that have only the interpreter's frames and the workload's own C.
    pub fn unwind(&self) -> Unwound {
        Unwound {
            workload: self.workload.clone(),
            is_mixed: self.is_mixed,
            turn: self.turn.clone(),
            outcome: self
                .truth_with_c()
                .and_then(|truth| Ok((truth, self.samples(|_| None)?))),
        }
    }

    fn truth_with_c(&self) -> Result<Truth, String> {
        let crossings = &self.truth.crossings;
        let mut truth = self.truth.clone();
        let frames = &mut truth.threads.first_mut().ok_or("no thread parked")?.frames;
        for crossing in crossings.iter().rev() {
            let at = crossing.depth.min(frames.len());
            frames.splice(at..at, crossing.functions.iter().map(Frame::named));
        }
        if self.is_mixed
            && crossings
                .iter()
                .all(|crossing| crossing.functions.is_empty())
        {
            return Err("the workload reports no C function".into());
        }
        Ok(truth)
    }

    /// `load` gives a file that the recording does not hold.
    fn samples(&self, load: impl FnMut(&Path) -> Option<Vec<u8>>) -> Result<Vec<Sample>, String> {
        let recording = self.recording.as_ref().map_err(String::clone)?;
        let is_own = |frame: &NativeFrame| frame.module.as_deref() == Some(&self.own);
        let is_outermost =
            |frame: &NativeFrame| !self.is_mixed && is_own(frame) && frame.function == MAIN;
        let judged_frame = |frame| match frame {
            Mixed::Interpreted(frame) => Some(frame),
            // A stub has no name, and names that start with `_` are the toolchain's.
            Mixed::Native(frame)
                if is_own(&frame) && frame.function.starts_with(char::is_alphabetic) =>
            {
                Some(Frame::named(frame.function))
            }
            Mixed::Native(_) => None,
        };
        let mut unwinder = Unwinder::new(load);
        unwinder.follow(recording);
        let mut counts = BTreeMap::<_, u64>::new();
        for sample in &recording.samples {
            let mut threads = self.truth.threads.iter();
            let Some(thread) = threads.position(|thread| thread.tid == Some(sample.tid)) else {
                continue;
            };
            let unwound = unwinder.unwind(recording, sample, is_outermost);
            let place = unwound.place;
            let last = unwound.frames.last().map(|frame| frame.function.clone());
            let mixed = recording.splice(unwound, sample);
            let mut frames: Vec<_> = mixed.into_iter().filter_map(judged_frame).collect();
            // With no frame at all, the sample would count as lost and not as wrong.
            if let (true, Some(last)) = (frames.is_empty(), last) {
                frames.push(Frame::named(format!("[lost in {last}]")));
            }
            *counts.entry((thread, place, frames)).or_default() += 1;
        }
        let samples = counts.into_iter().map(|((thread, place, frames), count)| {
            let thread = &self.truth.threads[thread];
            Sample {
                pid: Some(thread.pid),
                tid: thread.tid,
                identity: Some(thread.identity),
                place: Some(place),
                ..Sample::of_frames(frames, count)
            }
        });
        Ok(samples.collect())
    }
}
