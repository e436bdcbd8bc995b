//! A profiler's samples as a report shows them: beside the truth, and as a flame graph.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stackproof_guest::{Thread, Truth};
use stackproof_profiler::Frame;

use crate::golden;

/// A flame graph of deeper stacks would be all height.
const FLAME_DEPTH: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View {
    pub samples: u64,
    /// Those that equal the backtrace, or are on a traced path.
    pub exact: u64,
    pub stacks: Vec<Pair>,
    /// Samples by `workload;function;function…`.
    pub flames: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub workload: String,
    pub thread: String,
    pub samples: u64,
    pub exact: u64,
    pub expected: Vec<String>,
    /// The most frequent wrong stack, or else a right one.
    pub seen: Vec<String>,
}

/// Samples that are alike, with what the judge made of them.
#[derive(Clone, Debug)]
pub(super) struct Graded {
    /// Of the truth's parked threads.
    pub thread: Option<usize>,
    pub frames: Vec<Frame>,
    pub count: u64,
    pub exact: bool,
}

impl View {
    pub(super) fn add(&mut self, workload: &str, truth: &Truth, graded: &[Graded]) {
        for Graded {
            frames,
            count,
            exact,
            ..
        } in graded
        {
            self.samples += count;
            self.exact += if *exact { *count } else { 0 };
            let names = frames
                .iter()
                .take(FLAME_DEPTH)
                .map(|frame| format!(";{}", frame.function.replace(';', ",")));
            *self
                .flames
                .entry(workload.to_owned() + &names.collect::<String>())
                .or_default() += count;
        }
        let parked = truth
            .threads
            .iter()
            .enumerate()
            .filter(|_| truth.calls.is_none());
        self.stacks
            .extend(parked.map(|(index, Thread { name, frames, .. })| {
                let own = || {
                    graded
                        .iter()
                        .filter(move |graded| graded.thread == Some(index))
                };
                let telling = own().max_by_key(|graded| (!graded.exact, graded.count));
                Pair {
                    workload: workload.into(),
                    thread: name.clone(),
                    samples: own().map(|graded| graded.count).sum(),
                    exact: own()
                        .filter(|graded| graded.exact)
                        .map(|graded| graded.count)
                        .sum(),
                    expected: lines(frames),
                    seen: telling
                        .map(|graded| lines(&graded.frames))
                        .unwrap_or_default(),
                }
            }));
    }
}

fn lines(frames: &[Frame]) -> Vec<String> {
    const MAX_LINES: usize = 60;
    let short = |frame: &Frame| Frame {
        file: frame
            .file
            .as_deref()
            .and_then(|file| file.rsplit('/').next())
            .map(String::from),
        ..frame.clone()
    };
    let mut lines = golden::fold(
        &frames
            .iter()
            .map(|frame| short(frame).to_string())
            .collect::<Vec<_>>(),
    );
    if lines.len() > MAX_LINES {
        let beyond = lines.split_off(MAX_LINES).len();
        lines.push(format!("… and {beyond} more"));
    }
    lines
}
