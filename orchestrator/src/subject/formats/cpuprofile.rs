//! Reads the JSON of V8's CPU profiler: a tree of calls, and the node at which each sample ended.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{budget::Budget, dialect::NATIVE_FILE};
use crate::judge::Sample;

/// A function with no name is called so, here as in `perf`'s output and in the workloads' backtraces.
pub(super) const ANONYMOUS: &str = "(anonymous)";

#[derive(Deserialize)]
struct Document {
    nodes: Vec<Node>,
    samples: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: u64,
    call_frame: CallFrame,
    #[serde(default)]
    children: Vec<u64>,
}

/// Its line is where the function starts, so it is not read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallFrame {
    function_name: String,
    url: String,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sample>> {
    let Document { nodes, samples } =
        serde_json::from_slice(bytes).context("it is not the JSON of V8's CPU profiler")?;
    let by_id: HashMap<_, _> = nodes.iter().map(|node| (node.id, node)).collect();
    let mut parents = HashMap::new();
    for node in &nodes {
        parents.extend(node.children.iter().map(|&child| (child, node.id)));
    }
    let mut counts = BTreeMap::<u64, u64>::new();
    for id in samples {
        *counts.entry(id).or_default() += 1;
    }
    // The budget also ends a walk of parents that goes round in a circle.
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for (mut id, count) in counts {
        let mut frames = Vec::new();
        loop {
            let node = by_id
                .get(&id)
                .with_context(|| format!("it has no node {id}"))?;
            let Some(&parent) = parents.get(&id) else {
                break;
            };
            let (function, file) = node.call_frame.function_and_file();
            frames.push(budget.frame(function, Some(file), 0)?);
            id = parent;
        }
        frames.reverse();
        samples.push(Sample::of_frames(frames, count));
    }
    Ok(samples)
}

impl CallFrame {
    /// A built-in function has no URL, and neither has a label such as `(garbage collector)`.
    fn function_and_file(&self) -> (&str, &str) {
        let function = match self.function_name.as_str() {
            "" => ANONYMOUS,
            name => name,
        };
        match self.url.as_str() {
            "" => (function, NATIVE_FILE),
            url => (function, url.trim_start_matches("file://")),
        }
    }
}
