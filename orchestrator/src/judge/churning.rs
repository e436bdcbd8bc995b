//! Holds the samples of a churning workload against the calls that the interpreter's tracer saw.

use stackproof_guest::{Calls, Truth};
use stackproof_profiler::{Frame, Stack};

use super::{
    fault::Fault,
    graded::{Grade, Graded, Nearest, count, judged, most_frequent_wrong},
    rules::{Rules, check_enough, exceeds},
    sample::Sample,
};

/// A churning workload's samples, each graded.
pub(super) struct Churning<'a> {
    rules: Rules<'a>,
    /// The traced stacks, reduced to what the profiler claims to tell.
    paths: Vec<Vec<Frame>>,
    /// The functions that samples have to show.
    leaves: Vec<String>,
    pub graded: Vec<Graded<'a>>,
}

impl<'a> Churning<'a> {
    pub fn grade(
        rules: Rules<'a>,
        truth: &'a Truth,
        calls: &'a Calls,
        samples: &'a [Sample],
    ) -> Self {
        let leaves = calls.leaves.iter();
        let mut leaves: Vec<_> = leaves.map(|leaf| rules.reduce_name(leaf)).collect();
        leaves.retain(|leaf| leaf != Stack::GC || rules.precision.marks);
        // Only a workload that looks for the collector's mark has made sure when it runs.
        let judges_gc = leaves.iter().any(|leaf| leaf == Stack::GC);
        let reduce = |stack: &Stack| {
            rules.reduce(&Stack {
                gc: stack.gc && judges_gc,
                ..stack.clone()
            })
        };
        let paths: Vec<_> = calls.paths.iter().map(reduce).collect();

        let grade = |sample: &'a Sample| {
            let frames = reduce(&sample.stack);
            let traceable = rules.frames.traceable(&frames);
            let grade = if !sample.stack.has_readable_frames() {
                Grade::Lost
            } else if paths.iter().any(|path| rules.is_on(path, traceable)) {
                Grade::Right
            } else {
                Grade::Wrong
            };
            let is_wrong = grade == Grade::Wrong;
            Graded {
                nearest: is_wrong
                    .then(|| Nearest::among(paths.iter(), &frames))
                    .flatten(),
                sample,
                frames,
                thread: None,
                grade,
            }
        };
        let graded = judged(truth, samples).map(grade).collect();
        Self {
            rules,
            paths,
            leaves,
            graded,
        }
    }

    /// Nearly every sample has to be on a path, and together they have to show each leaf.
    pub fn check_stacks(&self) -> Result<(), Fault> {
        let thresholds = &self.rules.thresholds;
        let counts = count(&self.graded);
        thresholds.check_lost(counts)?;
        if exceeds(
            counts.wrong,
            counts.with_frames(),
            thresholds.max_stray_percent,
        ) && let Some(example) = most_frequent_wrong(&self.graded)
        {
            return Err(Fault::Stray {
                wrong: counts.wrong,
                of: counts.with_frames(),
                example: example.frames.clone(),
            });
        }
        check_enough(counts.with_frames(), thresholds.churning)?;
        for leaf in &self.leaves {
            let mut frames = self.right().flat_map(|graded| &graded.frames);
            if !frames.any(|frame| frame.function == *leaf) {
                return Err(Fault::LeafUnseen(leaf.clone()));
            }
        }
        Ok(())
    }

    /// Each leaf, with the functions on the shortest traced path to it.
    pub fn paths_to_leaves(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.leaves.iter().map(|leaf| {
            let to_leaf = self.paths.iter().filter_map(|path| {
                let end = path.iter().position(|frame| frame.function == *leaf)?;
                let names: Vec<_> = path[..=end]
                    .iter()
                    .map(|frame| frame.function.clone())
                    .collect();
                Some((names.len(), names))
            });
            let (_, shortest) = to_leaf.min().unwrap_or_default();
            (leaf.clone(), shortest)
        })
    }

    fn right(&self) -> impl Iterator<Item = &Graded<'a>> {
        self.graded
            .iter()
            .filter(|graded| graded.grade == Grade::Right)
    }
}
