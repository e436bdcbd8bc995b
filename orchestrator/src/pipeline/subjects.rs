//! Puts a cell's subjects into its guest, and gives their results.

use std::path::PathBuf;

use anyhow::Result;
use stackproof_guest::SubjectCommands;

use super::context::CellContext;
use crate::{
    judge::{Findings, GuestRun, apply_waivers, judge_identity, true_offsets},
    results::ProfilerResult,
    subject,
    survey::Survey,
    verdict::Verdict,
};

/// All of a cell's subjects, in their order.
#[derive(Default)]
pub(super) struct PackedSubjects {
    pub commands: Vec<SubjectCommands>,
    /// The content of each file, by its path in the guest.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The SHA-256 of each subject's binary.
    pub digests: Vec<String>,
}

pub(super) async fn pack(context: &CellContext<'_>) -> Result<PackedSubjects> {
    let arch = context.cell.arch;
    let mut all = PackedSubjects::default();
    for subject in context.cell.subjects.clone() {
        let packed = context
            .blocking("packing a profiler", move |cache| {
                subject::pack(cache, &subject, arch)
            })
            .await?;
        all.commands.push(packed.commands);
        all.files.extend(packed.files);
        all.digests.push(packed.sha256);
    }
    Ok(all)
}

/// Adds to `errors` what kept a subject from being judged in full.
pub(super) fn judge(
    context: &CellContext<'_>,
    digests: &[String],
    survey: Option<&Survey>,
    own_findings: Option<&Findings>,
    run: &GuestRun,
    errors: &mut Vec<String>,
) -> Vec<ProfilerResult> {
    let CellContext { cell, pipeline, .. } = context;
    let offsets = true_offsets(survey, own_findings);
    let identity = judge_identity(&run.expected, &run.evidence.guest);
    let mut results = Vec::new();
    for (subject, sha256) in cell.subjects.iter().zip(digests) {
        let proof = subject::judge(subject, cell.language, &run.evidence.runs, &offsets);
        // The right guest alone shows nothing of a subject, which then has no result.
        if proof.checks.is_empty() && proof.errors.is_empty() && identity.ok {
            continue;
        }
        let mut checks = vec![identity.clone()];
        checks.extend(proof.checks);
        let mut verdict = apply_waivers(&mut checks, &pipeline.waivers(&cell.id(), subject.name()));
        for error in proof.errors {
            errors.push(format!("{}: {error}", subject.name()));
            verdict = verdict.max(Verdict::Error);
        }
        results.push(ProfilerResult {
            name: subject.name().into(),
            verdict,
            version: subject::version(subject, &run.evidence.guest.versions),
            sha256: Some(sha256.clone()),
            command: Some(subject.command_line.clone()),
            checks,
            view: proof.view,
        });
    }
    results
}
