//! The results of a cell's other profilers.

use std::collections::BTreeMap;

use stackproof_guest::Output;
use stackproof_profiler::{Source, Value};

use super::Attempt;
use crate::{
    judge::{Findings, GuestRun, external, guest, known},
    output::printable,
    results::ProfilerResult,
    survey::Survey,
    verdict::{Check, Confirmation},
};

impl Attempt<'_> {
    pub(super) fn judge_others(
        &self,
        survey: Option<&Survey>,
        ours: Option<&Findings>,
        run: &GuestRun,
    ) -> Vec<ProfilerResult> {
        let (proven, identity) = (
            proven(survey, ours),
            guest::identity(&run.expected, &run.evidence.guest),
        );
        let identity = Check::new(
            "guest.identity",
            identity.is_ok(),
            printable(&identity.unwrap_or_else(|why| why)),
        );
        let judged =
            self.cell
                .profilers
                .iter()
                .zip(&self.profiler_hashes)
                .map(|(profiler, sha256)| {
                    let name = &profiler.external.name;
                    let (checks, view) =
                        external::judge(self.cell.runtime, profiler, &run.evidence, &proven);
                    let mut checks = [vec![identity.clone()], checks].concat();
                    ProfilerResult {
                        name: name.clone(),
                        verdict: known::judge(
                            &mut checks,
                            &self.pipeline.known_of(&self.cell.id(), Some(name)),
                        ),
                        version: run
                            .evidence
                            .guest
                            .versions
                            .iter()
                            .find(|output| output.profiler == *name)
                            .and_then(first_line),
                        sha256: Some(sha256.clone()),
                        command: Some(profiler.command.clone()),
                        checks,
                        view,
                    }
                });
        judged.collect()
    }
}

/// What the build states of itself, and those of our facts that truth has confirmed in this cell.
fn proven(survey: Option<&Survey>, ours: Option<&Findings>) -> BTreeMap<String, Value> {
    let confirmed = ours
        .iter()
        .flat_map(|findings| &findings.facts)
        .filter(|(_, proven)| proven.confirmed != Confirmation::None);
    let mut facts: BTreeMap<_, _> = confirmed
        .map(|(name, proven)| (name.clone(), proven.fact.value.clone()))
        .collect();
    if let Some(Survey {
        facts: found,
        watched,
        file_truth,
        ..
    }) = survey
    {
        let stated = found
            .iter()
            .filter(|(_, fact)| fact.source == Source::DebugOffsets)
            .chain(watched);
        facts.extend(stated.map(|(name, fact)| (name.clone(), fact.value.clone())));
        facts.extend(
            file_truth
                .true_values
                .iter()
                .map(|true_value| (true_value.fact.into(), Value::Number(true_value.value))),
        );
    }
    facts
}

fn first_line(output: &Output) -> Option<String> {
    let text = printable(&(String::from_utf8_lossy(&output.bytes.0).into_owned() + &output.log));
    text.lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .filter(|_| output.failure.is_none())
        .map(|line| format!("{line:.200}"))
}
