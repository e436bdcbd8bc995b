//! Lays out a flame graph as boxes, which the page draws with no script.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::judge::WrongFlame;

/// Narrower boxes are left out.
const MIN_PERCENT: f64 = 0.4;

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Flame {
    name: String,
    depth: usize,
    samples: u64,
    /// The box's place and width are in percent of the whole.
    left: f64,
    width: f64,
    /// The samples that are wrong from this frame on.
    wrong: Option<WrongFlame>,
}

/// `stacks` are function names with `;` between them.
pub(super) fn layout(
    stacks: &BTreeMap<String, u64>,
    wrong: &BTreeMap<String, WrongFlame>,
) -> Vec<Flame> {
    let mut paths: Vec<(Vec<_>, u64)> = stacks
        .iter()
        .map(|(stack, &count)| (stack.split(';').collect(), count))
        .collect();
    paths.sort();
    let total = sum(&paths);
    let percent = |samples: u64| (1000.0 * samples as f64 / total as f64).round() / 10.0;
    let mut flames = Vec::new();
    let mut pending = vec![(paths.as_slice(), 0, 0_u64)];
    while let Some((paths, depth, mut start)) = pending.pop() {
        for callee in paths.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth)) {
            let samples = sum(callee);
            let (functions, _) = &callee[0];
            if let Some(name) = functions.get(depth)
                && percent(samples) >= MIN_PERCENT
            {
                flames.push(Flame {
                    name: (*name).into(),
                    depth,
                    samples,
                    left: percent(start),
                    width: percent(samples),
                    wrong: wrong.get(&functions[..=depth].join(";")).cloned(),
                });
                pending.push((callee, depth + 1, start));
            }
            start = start.saturating_add(samples);
        }
    }
    flames
}

fn sum(paths: &[(Vec<&str>, u64)]) -> u64 {
    paths
        .iter()
        .fold(0, |sum, (_, count)| sum.saturating_add(*count))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_callee_lies_within_its_caller_after_the_callers_own_time() {
        let stacks = [("a", 10), ("a;b", 30), ("a;c", 10), ("d", 50)]
            .map(|(stack, count)| (stack.into(), count));
        let boxes = super::layout(&stacks.into(), &[].into());
        let places: Vec<_> = boxes
            .iter()
            .map(|flame| (flame.name.as_str(), flame.depth, flame.left, flame.width))
            .collect();
        assert_eq!(
            places,
            [
                ("a", 0, 0.0, 50.0),
                ("d", 0, 50.0, 50.0),
                ("b", 1, 10.0, 30.0),
                ("c", 1, 40.0, 10.0)
            ]
        );
    }
}
