//! A real profiler's real output passes, and each kind of damage to it fails by its name.
//!
//! `py-spy-evidence.json.gz` is the `evidence.json` of
//! `stackproof --profiler py-spy --cell 'debian-bookworm/python3.11/x86_64/*'
//! --workload chain,threads,fork,calls,shares`, with py-spy 0.4.3.

use std::path::Path;

use flate2::read::GzDecoder;
use stackproof_guest::{Evidence, Outcome, SubjectOutput};

use super::{SubjectEntries, judge};
use crate::{
    judge::{Aspect, Proof, true_offsets},
    languages,
};

/// One line of py-spy's collapsed output. Its first word is the thread's label.
#[derive(Clone)]
struct Line {
    words: Vec<String>,
    count: u64,
}

impl Line {
    fn has(&self, function: &str) -> bool {
        self.words
            .iter()
            .any(|word| word.starts_with(&format!("{function} (")))
    }

    fn replace(&mut self, from: &str, to: &str) {
        self.words
            .iter_mut()
            .for_each(|word| *word = word.replace(from, to));
    }

    /// Moves the line number of the frame that lies this far from the innermost.
    fn move_line(&mut self, outwards: usize, by: u32) {
        let index = self.words.len() - 1 - outwards;
        if let Some((start, number)) = self.words[index].rsplit_once(':')
            && let Ok(number) = number.trim_end_matches(')').parse::<u32>()
        {
            self.words[index] = format!("{start}:{})", number + by);
        }
    }
}

fn judged_with(edit: impl Fn(&str, &mut Vec<SubjectOutput>)) -> Proof {
    let gzip = GzDecoder::new(&include_bytes!("py-spy-evidence.json.gz")[..]);
    let mut evidence: Evidence = serde_json::from_reader(std::io::BufReader::new(gzip)).unwrap();
    for run in &mut evidence.runs {
        let Outcome::Sampled(sampled) = &mut run.outcome else {
            panic!("{run:?}")
        };
        edit(&run.workload, &mut sampled.outputs);
    }
    let choice = SubjectEntries::default()
        .choose(&["py-spy".into()], Path::new(""))
        .unwrap();
    let language = languages::named("cpython").unwrap();
    judge(
        &choice.subjects[0].reading,
        language,
        &evidence,
        &true_offsets(None, None),
    )
}

/// Puts what `damage` makes of each line of these workloads' outputs in its place.
fn damaged(workloads: &[&str], damage: impl Fn(Line) -> Vec<Line>) -> Proof {
    judged_with(|workload, outputs| {
        for output in outputs.iter_mut().filter(|_| workloads.contains(&workload)) {
            let mut text = String::new();
            for line in String::from_utf8(output.bytes.0.clone()).unwrap().lines() {
                let (stack, count) = line.rsplit_once(' ').unwrap();
                let words = stack.split(';').map(String::from).collect();
                for Line { words, count } in damage(Line {
                    words,
                    count: count.parse().unwrap(),
                }) {
                    text += &format!("{} {count}\n", words.join(";"));
                }
            }
            output.bytes.0 = text.into();
        }
    })
}

/// Changes this percentage of each line's samples.
fn in_part(percent: u64, change: impl Fn(&mut Line)) -> impl Fn(Line) -> Vec<Line> {
    move |mut line| {
        let mut changed = Line {
            count: (line.count * percent + 50) / 100,
            ..line.clone()
        };
        line.count -= changed.count;
        change(&mut changed);
        vec![line, changed]
    }
}

const NOT_PARKED: &[&str] = &["calls", "shares"];
const ALL: &[&str] = &["chain", "threads", "fork", "calls", "shares"];

#[track_caller]
fn assert_fails(proof: &Proof, name: &str, words: &str) {
    let check = proof.checks.iter().find(|check| check.name == name);
    assert!(
        check.is_some_and(|check| !check.ok && check.detail.contains(words)),
        "{name} does not fail with {words:?}: {:#?}",
        proof.checks
    );
}

#[test]
fn the_undamaged_output_passes_in_every_aspect() {
    let proof = damaged(ALL, |line| vec![line]);
    assert!(
        proof.holds() && proof.errors.is_empty(),
        "{:#?}",
        proof.checks
    );
    assert_eq!(proof.view.judged, Aspect::ALL.into());
}

#[test]
fn nearly_all_the_time_given_to_one_function_fails() {
    let to_shallow = |line: &mut Line| {
        line.words.truncate(1);
        line.words.extend(shallow_frames());
    };
    let proof = damaged(&["shares"], in_part(96, to_shallow));
    assert_fails(&proof, "weights.shares", "shallow has 9");
}

/// The frames of a right sample in `shallow`.
fn shallow_frames() -> Vec<String> {
    let found = std::cell::RefCell::new(Vec::new());
    damaged(&["shares"], |line| {
        if line.has("shallow") {
            found.replace(line.words[1..].to_vec());
        }
        vec![line]
    });
    found.into_inner()
}

#[test]
fn a_dropped_innermost_frame_fails() {
    let proof = damaged(NOT_PARKED, in_part(90, |line| _ = line.words.pop()));
    assert_fails(&proof, "weights.shares", "[rest] has");
}

#[test]
fn a_callees_time_given_to_its_caller_fails() {
    let to_caller = |line: &mut Line| line.words.retain(|word| !word.starts_with("callee ("));
    assert_fails(
        &damaged(&["shares"], in_part(80, to_caller)),
        "weights.shares",
        "caller has",
    );
}

#[test]
fn samples_that_are_lost_in_deep_stacks_or_in_a_long_c_call_fail() {
    for function in ["deep", "in_c"] {
        let lose = |line: &mut Line| line.count = if line.has(function) { 0 } else { line.count };
        let proof = damaged(&["shares"], in_part(90, lose));
        assert_fails(&proof, "weights.shares", &format!("{function} has"));
    }
}

#[test]
fn four_samples_in_five_lost_fail() {
    let proof = damaged(ALL, in_part(80, |line| line.count = 0));
    assert_fails(&proof, "counts.shares", "samples are too few");
}

#[test]
fn multiplied_counts_fail() {
    let proof = damaged(ALL, in_part(100, |line| line.count *= 1000));
    for workload in ALL {
        assert_fails(
            &proof,
            &format!("counts.{workload}"),
            "samples are too many",
        );
    }
    let doubled = damaged(&["shares"], in_part(100, |line| line.count *= 2));
    assert_fails(&doubled, "counts.shares", "samples are too many");
}

#[test]
fn a_moved_innermost_line_fails() {
    let proof = damaged(ALL, in_part(100, |line| line.move_line(0, 100)));
    assert_fails(&proof, "stacks.chain", "samples differ");
    for workload in NOT_PARKED {
        assert_fails(
            &proof,
            &format!("lines.{workload}"),
            "a line that is not their function's",
        );
    }
}

#[test]
fn a_moved_outer_line_fails() {
    let proof = damaged(NOT_PARKED, in_part(100, |line| line.move_line(1, 1)));
    assert_fails(&proof, "stacks.calls", "on no path that the tracer saw");
}

#[test]
fn samples_without_frames_fail() {
    let proof = damaged(ALL, in_part(30, |line| line.words.truncate(1)));
    for workload in ALL {
        assert_fails(
            &proof,
            &format!("stacks.{workload}"),
            "samples have no frames",
        );
    }
}

#[test]
fn stacks_without_their_root_or_upside_down_fail() {
    let rootless = damaged(NOT_PARKED, in_part(100, |line| _ = line.words.remove(1)));
    assert_fails(&rootless, "stacks.shares", "on no path that the tracer saw");
    let reversed = damaged(ALL, in_part(100, |line| line.words[1..].reverse()));
    assert_fails(&reversed, "stacks.chain", "at frame 1 from the outermost");
}

#[test]
fn a_wrong_file_or_a_wrong_threads_name_fails() {
    let proof = damaged(
        &["calls"],
        in_part(100, |line| line.replace("calls.py", "other.py")),
    );
    assert_fails(&proof, "stacks.calls", "other.py");
    let proof = damaged(
        &["threads"],
        in_part(100, |line| line.replace("): writer", "): parser")),
    );
    assert_fails(&proof, "names.threads", "thread writer is called parser");
}

#[test]
fn one_processs_stacks_given_for_another_fail() {
    let proof = judged_with(|_, outputs| {
        if let [parent, child] = outputs.as_mut_slice() {
            std::mem::swap(&mut parent.bytes, &mut child.bytes);
        }
    });
    assert_fails(&proof, "stacks.fork", "samples differ");
}

#[test]
fn a_turn_in_which_the_machine_stalled_is_not_weighed_and_is_no_pass() {
    let proof = judged_with(|workload, outputs| {
        if workload == "shares" {
            let clocks = &mut outputs[0].turn.as_mut().unwrap().clocks.0;
            let stall = 2_000_000;
            clocks.get_mut("deep").unwrap().total += stall;
            clocks.get_mut("deep").unwrap().squares += stall * stall;
        }
    });
    assert!(
        proof.errors[0].contains("the machine stalled"),
        "{:?}",
        proof.errors
    );
    assert!(!proof.view.judged.contains(&Aspect::Weights));
}
