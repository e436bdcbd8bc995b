//! A golden: what was proven of one build or one kernel, in a form that a person can review.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_profiler::Value;

use crate::verdict::Confirmation;

/// The longest cycle of frames that is folded, as in mutual recursion.
const MAX_CYCLE: usize = 8;
const MIN_REPEATS: usize = 3;

/// A workload's frames, outermost first, by the name of their thread, or if it churns of their leaf.
pub type Stacks = BTreeMap<String, Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Golden {
    pub version: u32,
    /// The interpreter's or the kernel's own version. It is shown, never compared.
    pub release: String,
    pub facts: BTreeMap<String, Value>,
    #[serde(default)]
    pub confirmed: BTreeMap<String, Confirmation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ways: Vec<String>,
    /// The stacks of each workload.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub stacks: BTreeMap<String, Stacks>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, Vec<String>>,
}

/// Folds recursion, so that a deep stack stays readable.
pub fn fold(frames: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = frames;
    while let Some(first) = rest.first() {
        let repeats = |cycle: usize| {
            rest.chunks(cycle)
                .take_while(|chunk| *chunk == &rest[..cycle])
                .count()
        };
        match (1..=MAX_CYCLE.min(rest.len())).find(|&cycle| repeats(cycle) >= MIN_REPEATS) {
            Some(cycle) => {
                let times = repeats(cycle);
                lines.push(format!("{times} times {}", rest[..cycle].join("; ")));
                rest = &rest[cycle * times..];
            }
            None => {
                lines.push(first.clone());
                rest = &rest[1..];
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folded(names: &str) -> Vec<String> {
        fold(&names.chars().map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn recursion_is_folded_with_its_exact_count() {
        assert_eq!(folded("mffffz"), ["m", "4 times f", "z"]);
        assert_eq!(folded("mabababa"), ["m", "3 times a; b", "a"]);
        assert_eq!(folded("mff"), ["m", "f", "f"]);
    }
}
