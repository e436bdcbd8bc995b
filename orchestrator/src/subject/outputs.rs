//! Reads what a subject wrote in the guest, and hands it to the judge.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use stackproof_guest::{Language, Outcome, ProgramRun, SubjectOutput, TurnSamples, WorkloadRun};

use super::description::Subject;
use crate::{
    judge::{
        Check, CheckName, ProgramSamples, Proof, Rules, Sample, SampleSet, Thresholds, TrueOffsets,
        judge_offsets,
    },
    text::printable,
};

/// Judges a subject against the workloads' truth. `true_offsets` are the facts that have a truth
/// in this cell.
pub fn judge(
    subject: &Subject,
    language: &Language,
    runs: &[WorkloadRun],
    true_offsets: &TrueOffsets,
) -> Proof {
    let rules = Rules {
        frames: &language.frames,
        precision: subject.conventions.precision(),
        thresholds: Thresholds::FOR_A_SET_TIME,
    };
    let is_own = |output: &&SubjectOutput| output.profiler == subject.name();
    let mut proof = Proof::default();
    for run in runs {
        let sampled = match &run.outcome {
            Outcome::Sampled(sampled) => sampled,
            Outcome::Program(program) => {
                judge_program(subject, language, &run.workload, program, &mut proof);
                continue;
            }
            _ => continue,
        };
        let offsets = sampled.offsets.iter().filter(is_own);
        for output in offsets.filter(|output| !output.unstarted) {
            match read(output, read_offsets) {
                Ok(claims) => judge_offsets(&claims, true_offsets, &mut proof),
                Err(why) => _ = proof.record(Check::failed(CheckName::Offsets, why)),
            }
        }
        let outputs: Vec<_> = sampled.outputs.iter().filter(is_own).collect();
        if note_unstarted(&outputs, &mut proof) {
            break;
        }
        let of_each_process: Result<Vec<_>, _> = outputs
            .iter()
            .map(|output| samples(subject, output))
            .collect();
        let samples = SampleSet {
            way: None,
            samples: of_each_process.map(|samples| samples.concat()),
            turns: outputs
                .iter()
                .filter_map(|output| output.turn.clone())
                .collect(),
        };
        proof.judge_samples(&run.workload, rules, &sampled.truth, samples);
    }
    proof
}

fn judge_program(
    subject: &Subject,
    language: &Language,
    name: &str,
    run: &ProgramRun,
    proof: &mut Proof,
) {
    let mut outputs = Vec::new();
    let mut turns = Vec::new();
    for turn in &run.turns {
        if let TurnSamples::Subject(output) = &turn.samples
            && output.profiler == subject.name()
        {
            outputs.push(output);
            turns.push((&turn.witnessed, samples(subject, output)));
        }
    }
    if !note_unstarted(&outputs, proof) {
        let samples = ProgramSamples {
            name,
            language,
            run,
            turns,
        };
        samples.judge(
            subject.conventions.precision(),
            Thresholds::FOR_A_SET_TIME,
            proof,
        );
    }
}

/// Tells whether the machine could not start the subject, which is an error and no failure.
fn note_unstarted(outputs: &[&SubjectOutput], proof: &mut Proof) -> bool {
    let Some(unstarted) = outputs.iter().find(|output| output.unstarted) else {
        return false;
    };
    let why = unstarted.failure.as_deref().unwrap_or_default();
    let error = printable(&format!("it did not run: {why}"));
    if !proof.errors.contains(&error) {
        proof.errors.push(error);
    }
    true
}

/// The first line that a subject's `version` command printed.
pub fn version(subject: &Subject, outputs: &[SubjectOutput]) -> Option<String> {
    let output = outputs
        .iter()
        .find(|output| output.profiler == subject.name())?;
    if output.failure.is_some() {
        return None;
    }
    let text = printable(&(String::from_utf8_lossy(&output.bytes.0).into_owned() + &output.log));
    let line = text.lines().map(str::trim).find(|line| !line.is_empty())?;
    Some(format!("{line:.200}"))
}

fn samples(subject: &Subject, output: &SubjectOutput) -> Result<Vec<Sample>, String> {
    let parse = |bytes: &[u8]| {
        subject
            .format
            .read(bytes)
            .context("its output cannot be read")
    };
    let mut samples = read(output, parse)?;
    for sample in &mut samples {
        sample.pid = output.pid;
        subject.conventions.normalise(sample);
    }
    Ok(samples)
}

/// A failure comes with what the subject printed.
fn read<T>(output: &SubjectOutput, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T, String> {
    let parsed = match &output.failure {
        Some(failure) => Err(anyhow!("{failure}")),
        None if output.bytes.0.trim_ascii().is_empty() => Err(anyhow!("its output is empty")),
        None => parse(&output.bytes.0),
    };
    parsed.map_err(|why| match output.log.as_str() {
        "" => format!("{why:#}"),
        log => format!("{why:#}\nit printed:\n{log}"),
    })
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
