//! Hands a subject's samples of each workload to the judge.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};
use stackproof_guest::{
    Evidence, Language, Outcome, ProgramRun, Sampled, SubjectOutput, TurnSamples,
};

use super::{
    reading::{Reading, Unread, read, within},
    remarks::Remarks,
};
use crate::{
    judge::{
        Check, CheckName, ProgramSamples, Proof, Rules, Sample, SampleSet, TrueOffsets,
        judge_offsets,
    },
    text::printable,
};

/// Judges a subject against the workloads' truth. `true_offsets` are the facts that have a truth
/// in this cell.
pub fn judge(
    reading: &Reading,
    language: &Language,
    evidence: &Evidence,
    true_offsets: &TrueOffsets,
) -> Proof {
    let mut recordings = evidence.recordings.iter();
    let recording = recordings.find(|output| output.profiler == reading.profiler);
    let outcomes = evidence.runs.iter().map(|run| &run.outcome);
    let turns = outcomes.flat_map(|outcome| turns_in(outcome, &reading.profiler));
    let windows = Vec::from_iter(turns.filter_map(|turn| turn.window.clone()));
    let mut outputs = Outputs {
        reading,
        language,
        recording: match recording {
            Some(output) => reading.samples(output, &windows, language),
            None => Err(Unread::Untested(
                "the guest ended before its output was read".into(),
            )),
        },
        proof: Proof::default(),
    };
    for run in &evidence.runs {
        let first_check = outputs.proof.checks.len();
        let judged = match &run.outcome {
            Outcome::Sampled(sampled) => {
                outputs.judge_offsets(sampled, true_offsets);
                outputs.judge_workload(&run.workload, sampled)
            }
            Outcome::Program(program) => outputs.judge_program(&run.workload, program),
            Outcome::Hooked(_) | Outcome::Unsupported(_) | Outcome::Failed(_) => Ok(()),
        };
        if let Err(why) = judged {
            outputs.proof.errors.push(printable(&why));
            break;
        }
        if let Ok(recording) = &outputs.recording {
            let turns = turns_in(&run.outcome, &reading.profiler).into_iter();
            Remarks::of(turns, recording).add_to(&mut outputs.proof.checks[first_check..]);
        }
    }
    outputs.proof
}

fn turns_in<'a>(outcome: &'a Outcome, profiler: &str) -> Vec<&'a SubjectOutput> {
    let mut outputs = Vec::new();
    match outcome {
        Outcome::Sampled(sampled) => outputs.extend(&sampled.outputs),
        Outcome::Program(run) => {
            outputs.extend(run.turns.iter().filter_map(|turn| match &turn.samples {
                TurnSamples::Subject(output) => Some(&**output),
                TurnSamples::Own(_) => None,
            }))
        }
        Outcome::Hooked(_) | Outcome::Unsupported(_) | Outcome::Failed(_) => {}
    }
    outputs.retain(|output| output.profiler == profiler);
    outputs
}

/// One subject's outputs in one cell. A method fails with what kept them from being judged.
struct Outputs<'a> {
    reading: &'a Reading,
    language: &'a Language,
    /// All the samples of a whole-system profiler.
    recording: Result<Vec<Sample>, Unread>,
    proof: Proof,
}

impl Outputs<'_> {
    /// The inner error is the profiler's fault.
    fn samples(&self, output: &SubjectOutput) -> Result<Result<Vec<Sample>, String>, String> {
        let samples = match (&output.window, &self.recording) {
            (Some(window), Ok(recording)) if output.failure.is_none() => within(recording, window),
            (Some(_), Err(unread)) => Err(unread.clone()),
            _ => self.reading.samples(output, &[], self.language),
        };
        match samples {
            Ok(samples) => Ok(Ok(samples)),
            Err(Unread::Failed(why)) => Ok(Err(why)),
            Err(Unread::Untested(why)) => Err(why),
        }
    }

    fn judge_offsets(&mut self, sampled: &Sampled, true_offsets: &TrueOffsets) {
        let outputs = sampled.offsets.iter();
        for output in outputs.filter(|output| output.profiler == self.reading.profiler) {
            match read(output, read_offsets) {
                Ok(claims) => judge_offsets(&claims, true_offsets, &mut self.proof),
                Err(Unread::Failed(why)) => {
                    _ = self.proof.record(Check::failed(CheckName::Offsets, why))
                }
                Err(Unread::Untested(why)) => self.proof.errors.push(printable(&why)),
            }
        }
    }

    fn judge_workload(&mut self, name: &str, sampled: &Sampled) -> Result<(), String> {
        let Reading {
            profiler,
            conventions,
            ..
        } = self.reading;
        if let Some(reason) = sampled.unfit.get(profiler) {
            self.proof.note_unsupported(name, reason);
            return Ok(());
        }
        let mut of_each_process = Vec::new();
        let mut turns = Vec::new();
        for output in sampled
            .outputs
            .iter()
            .filter(|output| output.profiler == *profiler)
        {
            let samples = self.samples(output)?;
            let mut all = samples.iter().flatten();
            let is_cut_to_its_window =
                output.window.is_some() && all.all(|sample| sample.time.is_some());
            if let Some(mut turn) = output.turn.clone() {
                if is_cut_to_its_window {
                    turn.unsteady = Duration::ZERO;
                }
                turns.push(turn);
            }
            of_each_process.push(samples);
        }
        let samples: Result<Vec<_>, _> = of_each_process.into_iter().collect();
        let samples = SampleSet {
            way: None,
            samples: samples.map(|samples| samples.concat()),
            turns,
        };
        let rules = Rules {
            frames: &self.language.frames,
            precision: conventions.precision(),
            thresholds: conventions.thresholds(),
        };
        let truth = conventions.claimed(sampled.own_truths.get(profiler).unwrap_or(&sampled.truth));
        self.proof.judge_samples(name, rules, &truth, samples);
        Ok(())
    }

    fn judge_program(&mut self, name: &str, run: &ProgramRun) -> Result<(), String> {
        let Reading {
            profiler,
            conventions,
            ..
        } = self.reading;
        if let Some(reason) = run.unfit.get(profiler) {
            self.proof.note_unsupported(name, reason);
            return Ok(());
        }
        let is_ignored = |&index: &u32| {
            let frame = run.frames.get(index as usize);
            frame.is_some_and(|frame| conventions.ignores(frame))
        };
        let mut turns = Vec::new();
        for turn in &run.turns {
            if let TurnSamples::Subject(output) = &turn.samples
                && output.profiler == *profiler
            {
                let mut witnessed = turn.witnessed.clone();
                for hold in &mut witnessed.holds {
                    hold.frames.retain(|index| !is_ignored(index));
                }
                turns.push((witnessed, self.samples(output)?));
            }
        }
        let turns = turns
            .iter()
            .map(|(witnessed, samples)| (witnessed, samples.clone()));
        let samples = ProgramSamples {
            name,
            language: self.language,
            run,
            turns: turns.collect(),
        };
        samples.judge(
            conventions.precision(),
            conventions.thresholds(),
            &mut self.proof,
        );
        Ok(())
    }
}

/// The first line that a subject's `version` command printed.
pub fn version(profiler: &str, outputs: &[SubjectOutput]) -> Option<String> {
    let output = outputs.iter().find(|output| output.profiler == profiler)?;
    if output.failure.is_some() {
        return None;
    }
    let text = printable(&(String::from_utf8_lossy(&output.bytes.0).into_owned() + &output.log));
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(format!("{line:.200}"))
}

/// Takes `{NAME: VALUE}`, or what `inspect --json` prints.
fn read_offsets(bytes: &[u8]) -> Result<BTreeMap<String, serde_json::Value>> {
    let document: serde_json::Value =
        serde_json::from_slice(bytes).context("its offsets are not JSON")?;
    let claims = document.get("facts").unwrap_or(&document).as_object();
    let claims = claims.context("its offsets are not a map of names")?;
    let value = |claim: &serde_json::Value| claim.get("value").unwrap_or(claim).clone();
    Ok(claims
        .iter()
        .map(|(name, claim)| (name.clone(), value(claim)))
        .collect())
}
