//! Checks each way to the thread state, and each probe, against what the interpreter reports.

use stackproof_guest::{Sampled, WayProfile};
use stackproof_profiler::Way;

use crate::{
    judge::{
        check::{Check, CheckName},
        fault::Fault,
        graded::count,
        parked::Parked,
        proof::Proof,
        rules::Rules,
        sample::Sample,
        workload::SampleSet,
    },
    verdict::Confirmation,
};

pub(super) fn sample_set(profile: &WayProfile) -> SampleSet<'_> {
    let taken = profile.outcome.as_ref();
    SampleSet {
        way: Some(&profile.way),
        samples: taken
            .map(|taken| taken.tallies.iter().map(Sample::from).collect())
            .map_err(String::clone),
        turns: taken
            .iter()
            .filter_map(|taken| taken.turn.clone())
            .collect(),
    }
}

/// `ways` has the facts that each way rests on, and `probes` the facts that are probed.
pub(super) fn judge(
    rules: Rules<'_>,
    ways: &[Vec<&str>],
    probes: &[&str],
    runs: &[&Sampled],
    proof: &mut Proof,
) {
    // Only a parked thread keeps still long enough to say what a way or a probe should find.
    let parked: Vec<_> = runs
        .iter()
        .copied()
        .filter(|run| run.truth.is_parked())
        .collect();
    if parked.is_empty() {
        return;
    }
    for (index, facts) in ways.iter().enumerate() {
        // Perhaps no selected workload tries this way, or the one that does has failed already.
        let Some(WayProfile { way, .. }) = parked.iter().find_map(|run| run.profiles.get(index))
        else {
            continue;
        };
        let outcome = samples_that_arrive(rules, index, &parked).map(|samples| {
            format!("{samples} samples reach the thread state that the interpreter itself reports")
        });
        if proof.record(Check::new(CheckName::Way(way), outcome)) {
            proof.ways.push(way.clone());
            let used = facts
                .iter()
                .copied()
                .filter(|fact| Way::has_used(way, fact));
            proof.confirm(used, Confirmation::Probe);
        }
    }
    for &fact in probes {
        let outcome = check_probe(fact, &parked);
        let outcome = outcome.map(|()| "the probe finds what the interpreter itself reports");
        if proof.record(Check::new(CheckName::Probe(fact), outcome)) {
            proof.confirm([fact], Confirmation::Probe);
        }
    }
}

fn samples_that_arrive(rules: Rules<'_>, way: usize, runs: &[&Sampled]) -> Result<u64, Fault> {
    let mut total = 0;
    for run in runs {
        let Some(profile) = run.profiles.get(way) else {
            continue;
        };
        let samples = sample_set(profile).samples.map_err(Fault::NoSamples)?;
        let parked = Parked::grade(rules, &run.truth, &samples);
        parked.check_identities()?;
        total += count(&parked.graded).with_frames();
    }
    Ok(total)
}

#[derive(Debug, thiserror::Error)]
enum ProbeFault {
    #[error("no workload got far enough to be probed")]
    NoRun,
    #[error("the workload reports no value for it")]
    NoTruth,
    #[error("it was not probed")]
    NotProbed,
    #[error("it leads to unmapped memory")]
    Unmapped,
    #[error("the interpreter says {expected:#x}, the probe found {found:#x}")]
    Differs { expected: u64, found: u64 },
}

/// The agent probes from the first thread of each run.
fn check_probe(fact: &str, runs: &[&Sampled]) -> Result<(), ProbeFault> {
    let mut outcome = Err(ProbeFault::NoRun);
    for run in runs {
        let Some(thread) = run.truth.threads.first() else {
            continue;
        };
        let Some(Ok(samples)) = run.profiles.first().map(|profile| &profile.outcome) else {
            continue;
        };
        let expected = *thread.probes.get(fact).ok_or(ProbeFault::NoTruth)?;
        let found = samples.probes.get(fact).ok_or(ProbeFault::NotProbed)?;
        let found = found.ok_or(ProbeFault::Unmapped)?;
        if found != expected {
            return Err(ProbeFault::Differs { expected, found });
        }
        outcome = Ok(());
    }
    outcome
}
