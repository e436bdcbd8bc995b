//! A profiler's samples as a report shows them: beside the truth, and as a flame graph.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stackproof_guest::Truth;
use stackproof_profiler::Frame;

use super::{
    check::SampleCounts,
    graded::{Grade, Graded, Nearest, count, most_frequent_wrong},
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
    /// The same for the wrong samples alone, each up to the frame in which it is wrong.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub wrong_flames: BTreeMap<String, WrongFlame>,
    /// What was judged of the profiler, rightly or wrongly, in some workload.
    #[serde(default)]
    pub judged: BTreeSet<Aspect>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrongFlame {
    pub samples: u64,
    /// The frame that the nearest right stack has there, for one of them. It may have ended.
    pub expected: Option<String>,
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

/// A parked thread's backtrace, or the nearest right stack of a churning one, beside what the
/// profiler saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ThreadView {
    pub workload: String,
    pub thread: String,
    pub samples: u64,
    pub exact: u64,
    pub expected: Vec<String>,
    /// The most frequent wrong stack, or else a right one.
    pub seen: Vec<String>,
    /// If `seen` is wrong, the line of `expected` and of `seen` at which they first differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub differs_at: Option<[usize; 2]>,
}

impl View {
    pub(super) fn add(&mut self, workload: &str, truth: &Truth, graded: &[Graded<'_>]) {
        let counts = count(graded);
        self.samples += counts.with_frames();
        self.exact += counts.right;
        let with_frames = graded.iter().filter(|graded| graded.grade != Grade::Lost);
        let path_of = |frames: &[Frame], depth: usize| {
            let names = frames.iter().take(depth.min(FLAME_DEPTH));
            names.fold(workload.to_owned(), |path, frame| {
                format!("{path};{}", frame.function.replace(';', ","))
            })
        };
        for Graded {
            frames,
            sample,
            nearest,
            ..
        } in with_frames
        {
            *self.flames.entry(path_of(frames, FLAME_DEPTH)).or_default() += sample.count;
            if let Some(Nearest {
                frames: right,
                differs_at,
            }) = nearest
            {
                let flame = self
                    .wrong_flames
                    .entry(path_of(frames, differs_at + 1))
                    .or_default();
                flame.samples += sample.count;
                flame.expected = right.get(*differs_at).map(without_folder);
            }
        }
        if truth.is_parked() {
            self.stacks
                .extend(ThreadView::of_each(workload, truth, graded));
        } else if let Some(wrong) = most_frequent_wrong(graded) {
            let expected = wrong.nearest.as_ref().map_or(&[][..], |it| &it.frames);
            let view = ThreadView::of(workload, "any thread", counts, expected, Some(wrong));
            self.stacks.push(view);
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
            views.push(Self::of(
                workload,
                &thread.name,
                counts,
                &thread.frames,
                telling,
            ));
        }
        views
    }

    fn of(
        workload: &str,
        thread: &str,
        counts: SampleCounts,
        expected: &[Frame],
        telling: Option<&Graded<'_>>,
    ) -> Self {
        let seen = telling.map_or(&[][..], |graded| &graded.frames);
        let nearest = telling.and_then(|graded| graded.nearest.as_ref());
        let differs_at = nearest.map(|nearest| nearest.differs_at);
        let [(expected, in_expected), (seen, in_seen)] =
            [expected, seen].map(|frames| lines(frames, differs_at));
        Self {
            workload: workload.into(),
            thread: thread.into(),
            samples: counts.with_frames(),
            exact: counts.right,
            expected,
            seen,
            differs_at: differs_at.map(|_| [in_expected, in_seen]),
        }
    }
}

fn without_folder(frame: &Frame) -> String {
    let file = frame.file.as_deref().map(|file| base_name(file).into());
    Frame {
        file,
        ..frame.clone()
    }
    .to_string()
}

/// Folds and shortens a stack, but keeps the frame `marked` on a line of its own, whose index it
/// gives too.
fn lines(frames: &[Frame], marked: Option<usize>) -> (Vec<String>, usize) {
    let all: Vec<_> = frames.iter().map(without_folder).collect();
    let (outer, rest) = all.split_at(marked.unwrap_or(all.len()).min(all.len()));
    let (own, inner) = rest.split_at(rest.len().min(1));
    let [outer, inner] = [outer, inner].map(|part| {
        let mut lines = golden::fold(part);
        if lines.len() > MAX_STACK_LINES {
            let beyond = lines.split_off(MAX_STACK_LINES).len();
            lines.push(format!("… and {beyond} more"));
        }
        lines
    });
    let index = outer.len();
    ([&outer, own, &inner].concat(), index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_marked_frame_is_not_folded_away() {
        let frame = Frame {
            function: "f".into(),
            file: None,
            line: 0,
        };
        let (shown, index) = lines(&vec![frame; 9], Some(5));
        assert_eq!(
            (shown, index),
            (["5 times f", "f", "3 times f"].map(String::from).into(), 1)
        );
    }
}
