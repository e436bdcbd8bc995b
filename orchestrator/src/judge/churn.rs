//! Holds the samples of a churning workload against the calls that the interpreter's tracer saw.

use std::collections::BTreeSet;

use stackproof_guest::{Calls, SAMPLES_PER_CHURN, Tally, Truth};
use stackproof_profiler::{Frame, Runtime, Stack};

use super::{frames::Rules, guest::Threads, parked::enough, view::Graded};

/// A sample can land between two of the stores that push a frame.
pub(super) const MAX_STRAY_PERCENT: u64 = 1;

/// The stacks that the tracer saw.
pub(super) struct Graph {
    pub paths: Vec<Vec<Frame>>,
    rules: Rules,
    /// Elsewhere the collector runs when it likes.
    with_gc: bool,
}

impl Graph {
    pub(super) fn of(runtime: Runtime, calls: &Calls) -> Self {
        let with_gc = calls.leaves.iter().any(|leaf| leaf == Stack::GC);
        let mut graph = Self {
            paths: Vec::new(),
            rules: Rules {
                runtime,
                innermost_line: false,
            },
            with_gc,
        };
        graph.paths = calls
            .paths
            .iter()
            .map(|path| graph.labelled(path))
            .collect();
        graph
    }

    pub(super) fn grade(&self, all: &[Tally]) -> Vec<Graded> {
        let grade = |tally: &Tally| Graded {
            thread: None,
            frames: tally.stack.clone().labelled(),
            count: tally.count.into(),
            exact: self.has(&tally.stack),
        };
        all.iter()
            .filter(|tally| tally.has_frames())
            .map(grade)
            .collect()
    }

    fn labelled(&self, stack: &Stack) -> Vec<Frame> {
        Stack {
            gc: stack.gc && self.with_gc,
            ..stack.clone()
        }
        .labelled()
    }

    fn has(&self, stack: &Stack) -> bool {
        let seen = self.labelled(stack);
        self.paths.iter().any(|path| self.rules.is_on(path, &seen))
    }
}

/// For the golden, the functions that lead to each leaf; and what the samples showed.
pub(super) fn judge(
    runtime: Runtime,
    truth: &Truth,
    calls: &Calls,
    all: &[Tally],
) -> Result<(Threads, String), String> {
    let interpreters: BTreeSet<_> = all
        .iter()
        .filter(|tally| tally.identity.is_some())
        .map(|tally| tally.tid)
        .collect();
    let own = all.iter().filter(|tally| interpreters.contains(&tally.tid));
    let tallies = enough(own, Tally::has_frames, SAMPLES_PER_CHURN)?;

    let graph = Graph::of(runtime, calls);
    let (traced, stray): (Vec<_>, Vec<_>) = tallies
        .into_iter()
        .partition(|tally| graph.has(&tally.stack));
    let (right, wrong) = (
        Tally::sum(traced.iter().copied()),
        Tally::sum(stray.iter().copied()),
    );
    let total = right + wrong;
    if 100 * wrong > MAX_STRAY_PERCENT * total {
        let worst = stray
            .iter()
            .max_by_key(|tally| tally.count)
            .map(|tally| graph.labelled(&tally.stack));
        let frames: String = worst
            .iter()
            .flatten()
            .map(|frame| format!("\n  {frame}"))
            .collect();
        return Err(format!(
            "{wrong} of {total} samples are on no path that the tracer saw, such as{frames}"
        ));
    }
    if let Some(unseen) = truth.unseen(&traced) {
        return Err(unseen);
    }
    let landed = |place| Tally::sum(traced.iter().copied().filter(|tally| tally.place == place));
    let places: String = truth
        .places
        .iter()
        .map(|&place| format!(", {} in {place}", landed(place)))
        .collect();
    let leaves = calls
        .leaves
        .iter()
        .map(|leaf| (leaf.clone(), shortest_path(&graph.paths, leaf)));
    Ok((
        leaves.collect(),
        format!("{right} of {total} samples are on a path that the tracer saw{places}"),
    ))
}

fn shortest_path(paths: &[Vec<Frame>], leaf: &str) -> Vec<String> {
    let to_leaf = paths.iter().filter_map(|path| {
        let end = path.iter().position(|frame| frame.function == leaf)?;
        Some((
            end,
            path[..=end]
                .iter()
                .map(|frame| frame.function.clone())
                .collect::<Vec<_>>(),
        ))
    });
    to_leaf.min().map(|(_, names)| names).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use stackproof_profiler::sampler::Place;

    use super::*;

    /// `main:3 work:7`, with ` [gc]` for the label.
    fn stack(text: &str) -> Stack {
        let frames = text
            .split(' ')
            .filter_map(|frame| frame.split_once(':'))
            .map(|(function, line)| Frame {
                function: function.into(),
                file: Some("a.py".into()),
                line: line.parse().unwrap(),
            });
        Stack {
            frames: frames.collect(),
            cut: false,
            gc: text.ends_with(Stack::GC),
        }
    }

    fn judged(
        leaves: &[&str],
        places: &[Place],
        samples: &[(&str, u32)],
    ) -> Result<String, String> {
        let paths = ["main:3 work:7 add:1", "main:4 sweep:9 [gc]"]
            .map(stack)
            .into();
        let calls = Calls {
            paths,
            leaves: leaves.iter().map(|&leaf| leaf.into()).collect(),
        };
        let truth = Truth {
            crossings: Vec::new(),
            threads: Vec::new(),
            calls: Some(calls.clone()),
            places: places.iter().copied().collect(),
        };
        let tally = |&(text, count)| Tally {
            count,
            tid: 1,
            identity: Some(8),
            place: Place::Native,
            stack: stack(text),
        };
        let tallies: Vec<_> = samples.iter().map(tally).collect();
        judge(Runtime::Cpython, &truth, &calls, &tallies).map(|(_, detail)| detail)
    }

    #[test]
    fn the_outer_part_of_a_path_passes_on_any_innermost_line() {
        let detail = judged(
            &["add"],
            &[],
            &[("main:3 work:7 add:2", 250), ("main:3 work:5", 250)],
        )
        .unwrap();
        assert!(detail.starts_with("500 of 500"), "{detail}");
    }

    #[test]
    fn more_than_one_sample_in_a_hundred_off_the_paths_fails() {
        for stray in [
            "work:7 add:1",
            "main:3 add:1",
            "main:4 work:7",
            "main:3 work:7 add:1 extra:1",
        ] {
            let with = |count| judged(&[], &[], &[("main:3", 495), (stray, count)]);
            assert!(with(5).is_ok(), "{stray}");
            assert!(
                with(6)
                    .unwrap_err()
                    .starts_with("6 of 501 samples are on no path"),
                "{stray}"
            );
        }
    }

    #[test]
    fn a_leaf_or_a_place_without_right_samples_fails() {
        let samples = [("main:3 work:7", 500), ("main:3 add:1", 1)];
        assert_eq!(
            judged(&["add"], &[], &samples).unwrap_err(),
            "no sample shows add"
        );
        assert!(
            judged(&[], &[Place::Vdso], &samples)
                .unwrap_err()
                .starts_with("0 samples landed in the vDSO")
        );
        assert_eq!(
            judged(&[], &[], &[("main:3", 499)]).unwrap_err(),
            "499 samples, and 500 are needed"
        );
    }

    #[test]
    fn the_collectors_label_has_to_come_and_go_where_a_workload_looks_for_it() {
        let with = |leaves, work, sweep| judged(leaves, &[], &[(work, 250), (sweep, 250)]);
        assert!(with(&[Stack::GC], "main:3 work:7", "main:4 sweep:9 [gc]").is_ok());
        assert_eq!(
            with(&[Stack::GC], "main:3 work:7", "main:4 sweep:9").unwrap_err(),
            "no sample shows [gc]"
        );
        assert!(with(&[Stack::GC], "main:3 work:7 [gc]", "main:4 sweep:9 [gc]").is_err());
        assert!(with(&[], "main:3 work:7 [gc]", "main:4 sweep:9").is_ok());
    }
}
