//! Samples together with what the judge made of them.

use stackproof_profiler::Frame;

use super::{check::SampleCounts, sample::Sample};

#[derive(Clone, Debug)]
pub(super) struct Graded<'a> {
    pub sample: &'a Sample,
    /// The sample's frames and marks, reduced to what the profiler claims to tell.
    pub frames: Vec<Frame>,
    /// The index of the parked thread that gave the sample, or that it is most like.
    pub thread: Option<usize>,
    pub grade: Grade,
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
