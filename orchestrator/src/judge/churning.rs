//! Holds the samples of a churning workload against the calls that the interpreter's tracer saw.

use std::collections::BTreeSet;

use stackproof_guest::Calls;
use stackproof_profiler::{Frame, Stack, sampler::Place};

use super::{
    fault::Fault,
    graded::{Grade, Graded, count, most_frequent_wrong},
    rules::{Rules, check_enough, exceeds},
    sample::Sample,
};

/// A churning workload's samples, each graded.
pub(super) struct Churning<'a> {
    rules: Rules<'a>,
    /// The traced stacks, reduced to what the profiler claims to tell.
    paths: Vec<Vec<Frame>>,
    /// The functions that samples have to show.
    leaves: Vec<&'a str>,
    pub graded: Vec<Graded<'a>>,
}

impl<'a> Churning<'a> {
    pub fn grade(rules: Rules<'a>, calls: &'a Calls, samples: &'a [Sample]) -> Self {
        let mut leaves: Vec<_> = calls.leaves.iter().map(String::as_str).collect();
        leaves.retain(|&leaf| leaf != Stack::GC || rules.precision.marks);
        // Only a workload that looks for the collector's mark has made sure when it runs.
        let judges_gc = leaves.contains(&Stack::GC);
        let reduce = |stack: &Stack| {
            rules.reduce(&Stack {
                gc: stack.gc && judges_gc,
                ..stack.clone()
            })
        };
        let paths: Vec<_> = calls.paths.iter().map(reduce).collect();

        // A thread that never has a thread state, such as a timer, is not the interpreter's.
        let with_state = samples.iter().filter(|sample| sample.identity.is_some());
        let interpreting: BTreeSet<_> = with_state.filter_map(|sample| sample.tid).collect();
        let is_judged = |sample: &&Sample| {
            sample.count > 0 && sample.tid.is_none_or(|tid| interpreting.contains(&tid))
        };
        let grade = |sample: &'a Sample| {
            let frames = reduce(&sample.stack);
            let grade = if !sample.stack.has_readable_frames() {
                Grade::Lost
            } else if paths.iter().any(|path| rules.is_on(path, &frames)) {
                Grade::Right
            } else {
                Grade::Wrong
            };
            Graded {
                sample,
                frames,
                thread: None,
                grade,
            }
        };
        let graded = samples.iter().filter(is_judged).map(grade).collect();
        Self {
            rules,
            paths,
            leaves,
            graded,
        }
    }

    /// Nearly every sample has to be on a path, and together they have to show each leaf and land
    /// in each of `places`.
    pub fn check_stacks(&self, places: &BTreeSet<Place>) -> Result<(), Fault> {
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
        for (place, found) in self.landings(places) {
            if found < thresholds.each_place {
                return Err(Fault::PlaceUnseen {
                    place,
                    found,
                    needed: thresholds.each_place,
                });
            }
        }
        for &leaf in &self.leaves {
            let mut frames = self.right().flat_map(|graded| &graded.frames);
            if !frames.any(|frame| frame.function == leaf) {
                return Err(Fault::LeafUnseen(leaf.into()));
            }
        }
        Ok(())
    }

    /// How many right samples landed in each place, for a profiler that says where they land.
    pub fn landings(&self, places: &BTreeSet<Place>) -> Vec<(Place, u64)> {
        if !self.rules.precision.places {
            return Vec::new();
        }
        let landed = |place| {
            count(
                self.right()
                    .filter(|graded| graded.sample.place == Some(place)),
            )
        };
        places
            .iter()
            .map(|&place| (place, landed(place).right))
            .collect()
    }

    /// Each leaf, with the functions on the shortest traced path to it.
    pub fn paths_to_leaves(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.leaves.iter().map(|&leaf| {
            let to_leaf = self.paths.iter().filter_map(|path| {
                let end = path.iter().position(|frame| frame.function == leaf)?;
                let names: Vec<_> = path[..=end]
                    .iter()
                    .map(|frame| frame.function.clone())
                    .collect();
                Some((names.len(), names))
            });
            let (_, shortest) = to_leaf.min().unwrap_or_default();
            (leaf.to_owned(), shortest)
        })
    }

    fn right(&self) -> impl Iterator<Item = &Graded<'a>> {
        self.graded
            .iter()
            .filter(|graded| graded.grade == Grade::Right)
    }
}
