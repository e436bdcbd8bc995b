//! Right samples pass, and each way of spoiling them fails. A case is judged twice: as our own
//! profiler's samples, and as the text of another profiler that has been through its reader.

mod crossings;
mod stacks;
mod unsteady;

use stackproof_guest::{Tally, Thread};
use stackproof_profiler::{Stack, sampler::Place};

use super::*;
use crate::{
    judge::{Precision, Proof, Thresholds},
    subject::{Hints, OutputFormat},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Input {
    Own,
    Subject,
}

const BOTH: [Input; 2] = [Input::Own, Input::Subject];

/// Samples of a thread: its id, its stack as [`stack`] takes it, and their number.
type Taken<'a> = (u32, &'a str, u32);

/// Takes `main:3 work:7`. A name alone is a C function, and `[gc]` and `[cut]` are marks.
fn stack(text: &str) -> Stack {
    let frame = |word: &str| match word.split_once(':') {
        Some((function, line)) => Frame {
            function: function.into(),
            file: Some("/app/a.src".into()),
            line: line.parse().unwrap(),
        },
        None => Frame::named(word),
    };
    let words = text
        .split_whitespace()
        .filter(|word| !word.starts_with('['));
    Stack {
        frames: words.map(frame).collect(),
        cut: text.contains(Stack::CUT),
        gc: text.contains(Stack::GC),
    }
}

impl Input {
    fn samples(self, taken: &[Taken<'_>]) -> Vec<Sample> {
        let tally = |&(tid, text, count): &Taken<'_>| Tally {
            count,
            pid: 1,
            tid,
            identity: (!text.is_empty()).then_some(0x1000 + u64::from(tid)),
            place: Place::Native,
            stack: stack(text),
        };
        let line = |&(tid, text, count): &Taken<'_>| {
            let frames: String = stack(text)
                .frames
                .iter()
                .map(|frame| format!(";{frame}"))
                .collect();
            format!("thread ({tid}): thread-{tid}{frames} {count}\n")
        };
        match self {
            Self::Own => taken
                .iter()
                .map(|taken| Sample::from(&tally(taken)))
                .collect(),
            Self::Subject => {
                let text: String = taken.iter().map(line).collect();
                let hints = Hints {
                    hertz: 100,
                    ..Hints::default()
                };
                OutputFormat::Collapsed
                    .read(text.as_bytes(), hints)
                    .unwrap()
            }
        }
    }

    fn rules(self, frames: &FrameConventions) -> Rules<'_> {
        match self {
            Self::Own => Rules {
                frames,
                precision: Precision::FULL,
                thresholds: Thresholds::UNTIL_ENOUGH,
            },
            Self::Subject => Rules {
                frames,
                precision: Precision {
                    exact_names: false,
                    thread_names: true,
                    marks: false,
                    places: false,
                    ..Precision::FULL
                },
                thresholds: Thresholds::FOR_A_SET_TIME,
            },
        }
    }

    fn judge(self, truth: &Truth, taken: &[Taken<'_>]) -> Proof {
        judge_by(
            self.rules(&FrameConventions::default()),
            truth,
            self.samples(taken),
        )
    }
}

fn judge_by(rules: Rules<'_>, truth: &Truth, samples: Vec<Sample>) -> Proof {
    let mut proof = Proof::default();
    proof.judge_samples(
        "case",
        rules,
        truth,
        SampleSet {
            way: None,
            samples: Ok(samples),
            turns: Vec::new(),
        },
    );
    proof
}

/// Threads with the ids 1, 2 and so on.
fn parked(backtraces: &[&str]) -> Truth {
    let thread = |(tid, text): (u32, &&str)| Thread {
        name: format!("thread-{tid}"),
        pid: 1,
        tid: Some(tid),
        identity: 0x1000 + u64::from(tid),
        frames: stack(text).frames,
        ..Thread::default()
    };
    Truth {
        threads: (1..).zip(backtraces).map(thread).collect(),
        ..Truth::default()
    }
}

fn churning(leaves: &[&str]) -> Truth {
    let calls = Calls {
        paths: ["main:3 work:7 add:1", "main:4 sweep:9 [gc]"]
            .map(stack)
            .into(),
        leaves: leaves.iter().map(|&leaf| leaf.into()).collect(),
        ..Calls::default()
    };
    Truth {
        calls: Some(calls),
        ..parked(&["main:3"])
    }
}

#[track_caller]
fn assert_passes(proof: &Proof) {
    assert!(
        !proof.checks.is_empty() && proof.holds(),
        "{:#?}",
        proof.checks
    );
}

#[track_caller]
fn assert_fails(proof: &Proof, words: &str) {
    let says = |check: &Check| !check.ok && check.detail.contains(words);
    assert!(
        proof.checks.iter().any(says),
        "{words:?} is not in {:#?}",
        proof.checks
    );
}
