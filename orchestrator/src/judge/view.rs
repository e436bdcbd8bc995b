//! A profiler's samples as a report shows them: beside the truth, and as a flame graph.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stackproof_guest::Truth;
use stackproof_profiler::Frame;

use super::{
    graded::{Grade, Graded, count},
    rules::base_name,
};
use crate::golden;

/// A flame graph of deeper stacks would be all height.
const FLAME_DEPTH: usize = 12;
const MAX_STACK_LINES: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    /// The number of samples that have frames.
    pub samples: u64,
    /// The number that equal the backtrace, or are on a traced path.
    pub exact: u64,
    pub stacks: Vec<ThreadView>,
    /// The number of samples of each `workload;function;function…`.
    pub flames: BTreeMap<String, u64>,
    /// What was judged of the profiler, rightly or wrongly, in some workload.
    #[serde(default)]
    pub judged: BTreeSet<Aspect>,
}

/// One of the things that a profile says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Stacks,
    Lines,
    Weights,
    /// The number of samples has been held to a lower bound as well as to an upper one.
    Counts,
}

impl Aspect {
    pub const ALL: [Self; 4] = [Self::Stacks, Self::Lines, Self::Weights, Self::Counts];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Stacks => "stacks",
            Self::Lines => "lines",
            Self::Weights => "weights",
            Self::Counts => "counts",
        }
    }
}

/// A parked thread's backtrace beside what the profiler saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadView {
    pub workload: String,
    pub thread: String,
    pub samples: u64,
    pub exact: u64,
    pub expected: Vec<String>,
    /// The most frequent wrong stack, or else a right one.
    pub seen: Vec<String>,
}

impl View {
    pub(super) fn add(&mut self, workload: &str, truth: &Truth, graded: &[Graded<'_>]) {
        let counts = count(graded);
        self.samples += counts.with_frames();
        self.exact += counts.right;
        let with_frames = graded.iter().filter(|graded| graded.grade != Grade::Lost);
        for Graded { frames, sample, .. } in with_frames {
            let mut path = workload.to_owned();
            for frame in frames.iter().take(FLAME_DEPTH) {
                path = format!("{path};{}", frame.function.replace(';', ","));
            }
            *self.flames.entry(path).or_default() += sample.count;
        }
        if truth.is_parked() {
            self.stacks
                .extend(ThreadView::of_each(workload, truth, graded));
        }
    }

    /// Shows only the threads that have a wrong sample.
    pub(super) fn add_wrong_threads(
        &mut self,
        workload: &str,
        truth: &Truth,
        graded: &[Graded<'_>],
    ) {
        let threads = ThreadView::of_each(workload, truth, graded).into_iter();
        self.stacks
            .extend(threads.filter(|thread| thread.exact < thread.samples));
    }
}

impl ThreadView {
    fn of_each(workload: &str, truth: &Truth, graded: &[Graded<'_>]) -> Vec<Self> {
        let mut views = Vec::new();
        for (index, thread) in truth.threads.iter().enumerate() {
            let own = graded
                .iter()
                .filter(|graded| graded.grade != Grade::Lost && graded.thread == Some(index));
            let counts = count(own.clone());
            let telling =
                own.max_by_key(|graded| (graded.grade == Grade::Wrong, graded.sample.count));
            views.push(Self {
                workload: workload.into(),
                thread: thread.name.clone(),
                samples: counts.with_frames(),
                exact: counts.right,
                expected: lines(&thread.frames),
                seen: telling
                    .map(|graded| lines(&graded.frames))
                    .unwrap_or_default(),
            });
        }
        views
    }
}

fn lines(frames: &[Frame]) -> Vec<String> {
    let without_folder = |frame: &Frame| {
        let file = frame.file.as_deref().map(|file| base_name(file).into());
        Frame {
            file,
            ..frame.clone()
        }
        .to_string()
    };
    let mut lines = golden::fold(&frames.iter().map(without_folder).collect::<Vec<_>>());
    if lines.len() > MAX_STACK_LINES {
        let beyond = lines.split_off(MAX_STACK_LINES).len();
        lines.push(format!("… and {beyond} more"));
    }
    lines
}
