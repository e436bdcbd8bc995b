//! Samples together with what the judge made of them.

use std::cmp::Reverse;

use stackproof_guest::Truth;
use stackproof_profiler::{Frame, sampler::Place};

use super::{check::SampleCounts, sample::Sample};

#[derive(Clone, Debug)]
pub(super) struct Graded<'a> {
    pub sample: &'a Sample,
    /// The sample's frames and marks, reduced to what the profiler claims to tell.
    pub frames: Vec<Frame>,
    /// The index of the parked thread that gave the sample, or that it is most like.
    pub thread: Option<usize>,
    pub grade: Grade,
    /// For a wrong sample, the right stack that it is most like.
    pub nearest: Option<Nearest>,
}

#[derive(Clone, Debug)]
pub(super) struct Nearest {
    pub frames: Vec<Frame>,
    /// The index of the first frame in which the sample differs from it.
    pub differs_at: usize,
}

impl Nearest {
    /// Takes the stack that shares the most outer functions with `seen`, and of those the one with
    /// the most equal frames and the closest length.
    pub fn among<'a>(right: impl Iterator<Item = &'a Vec<Frame>>, seen: &[Frame]) -> Option<Self> {
        let shared = |stack: &[Frame], is_alike: fn(&Frame, &Frame) -> bool| {
            stack
                .iter()
                .zip(seen)
                .take_while(|(a, b)| is_alike(a, b))
                .count()
        };
        let frames = right.max_by_key(|stack| {
            let functions = shared(stack, |a, b| a.function == b.function);
            (
                functions,
                shared(stack, Frame::eq),
                Reverse(stack.len().abs_diff(seen.len())),
            )
        })?;
        Some(Self {
            differs_at: shared(frames, Frame::eq),
            frames: frames.clone(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grade {
    /// The sample equals its thread's backtrace, or is on a traced path.
    Right,
    Wrong,
    /// The sample has no frames.
    Lost,
}

pub(super) fn count<'a>(graded: impl IntoIterator<Item = &'a Graded<'a>>) -> SampleCounts {
    let mut counts = SampleCounts::default();
    for Graded { sample, grade, .. } in graded {
        let counter = match grade {
            Grade::Right => &mut counts.right,
            Grade::Wrong => &mut counts.wrong,
            Grade::Lost => &mut counts.lost,
        };
        *counter = counter.saturating_add(sample.count);
    }
    counts
}

pub(super) fn most_frequent_wrong<'a>(
    graded: impl IntoIterator<Item = &'a Graded<'a>>,
) -> Option<&'a Graded<'a>> {
    let wrong = graded
        .into_iter()
        .filter(|graded| graded.grade == Grade::Wrong);
    wrong.max_by_key(|graded| graded.sample.count)
}

/// Where truth lists no stacks, the right samples stand for them.
pub(super) fn add_nearest_right_samples(graded: &mut [Graded<'_>]) {
    let (right, mut others): (Vec<_>, Vec<_>) =
        graded.iter_mut().partition(|it| it.grade == Grade::Right);
    others.retain(|it| it.grade == Grade::Wrong);
    for wrong in others {
        wrong.nearest = Nearest::among(right.iter().map(|it| &it.frames), &wrong.frames);
    }
}

/// The samples that are judged: all but those without frames of a thread that the workload has
/// named as the interpreter's own.
pub(super) fn judged<'a>(
    truth: &'a Truth,
    samples: &'a [Sample],
) -> impl Iterator<Item = &'a Sample> {
    samples.iter().filter(|sample| {
        let is_service = sample
            .tid
            .is_some_and(|tid| truth.service_threads.contains(&tid));
        sample.count > 0 && !(is_service && sample.stack.frames.is_empty())
    })
}

/// How many right samples landed in a place.
pub(super) fn landed(place: Place, graded: &[Graded<'_>]) -> u64 {
    count(
        graded
            .iter()
            .filter(|graded| graded.sample.place == Some(place)),
    )
    .right
}
