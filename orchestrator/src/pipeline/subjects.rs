//! Puts a cell's subjects into its guest, and gives their results.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use object::{Object, ObjectSymbol, SymbolKind, read::elf::ElfFile64};
use stackproof_guest::{Evidence, Job};
use stackproof_images::Tree;

use super::context::CellContext;
use crate::{
    additions::Build,
    judge::{GuestRun, TrueOffsets, apply_waivers, judge_identity},
    results::ProfilerResult,
    subject::{self, Installed, Subject},
    survey::SurveyedBuild,
    text::printable,
    verdict::Verdict,
};

/// A subject that is in the guest.
pub(super) struct Placed {
    pub subject: Arc<Subject>,
    pub installed: Installed,
}

/// The subjects that run in the cell, and the reason for each that does not.
pub(super) fn choose(context: &CellContext<'_>) -> (Vec<Arc<Subject>>, BTreeMap<String, String>) {
    let cell = context.cell;
    let release = context.provenance.version.as_deref();
    let mut chosen = Vec::new();
    let mut not_judged = BTreeMap::new();
    for subject in &cell.subjects {
        let unfit = cell.why_unfit(subject).map(String::from);
        match unfit.or_else(|| subject.why_unclaimed(cell.language, release?, cell.arch)) {
            Some(reason) => _ = not_judged.insert(subject.name().into(), reason),
            None => chosen.push(subject.clone()),
        }
    }
    (chosen, not_judged)
}

/// Gives the build's tree with the subjects in it.
pub(super) async fn install(
    context: &CellContext<'_>,
    build: &Build,
    surveyed: &SurveyedBuild,
) -> Result<(Tree, Vec<Placed>)> {
    let cell = context.cell;
    let destination = cell.destination(build.clone(), surveyed, &context.pipeline.out);
    let mut tree = build.rootfs.tree.clone();
    let mut placed = Vec::new();
    for subject in choose(context).0 {
        let doing = format!("installing {}", subject.name());
        let (to_install, to) = (subject.clone(), destination.clone());
        let install = move |cache: &_| subject::install(cache, &to_install, &to, tree);
        let installed = context.blocking(&doing, install).await?;
        tree = installed.tree.clone();
        placed.push(Placed { subject, installed });
    }
    Ok((tree, placed))
}

/// What goes to a collector has the addresses of native frames, and not their names.
pub(super) fn add_bridge_functions(job: &Job, evidence: &mut Evidence) {
    let Ok(bridge) = ElfFile64::<object::Endianness>::parse(&*job.bridge.0) else {
        return;
    };
    let functions = bridge.symbols().filter(|it| it.kind() == SymbolKind::Text);
    let functions = functions.filter_map(|it| {
        Some((
            it.name().ok()?.into(),
            it.address()..it.address() + it.size(),
        ))
    });
    let functions = Vec::from_iter(functions);
    for subject in job.subjects.iter().filter(|it| it.has_a_collector()) {
        let mut outputs = evidence.profiles_mut();
        outputs.retain(|it| it.profiler == subject.name && !it.bytes.0.is_empty());
        for output in outputs {
            output.bridge_functions.clone_from(&functions);
        }
    }
}

/// Runs each subject's `convert` command. One whose command fails is not judged.
pub(super) async fn convert(
    placed: Vec<Placed>,
    run: &mut GuestRun,
    errors: &mut Vec<String>,
) -> Vec<Placed> {
    let mut converted = Vec::new();
    for placed in placed {
        let outcome = subject::convert(&placed.subject, &mut run.evidence).await;
        match outcome.context(placed.subject.name().to_owned()) {
            Ok(()) => converted.push(placed),
            Err(error) => errors.push(printable(&format!("{error:#}"))),
        }
    }
    converted
}

/// Adds to `errors` what kept a subject from being judged in full.
pub(super) fn judge(
    context: &CellContext<'_>,
    placed: &[Placed],
    offsets: &TrueOffsets,
    run: &GuestRun,
    errors: &mut Vec<String>,
) -> Vec<ProfilerResult> {
    let CellContext { cell, pipeline, .. } = context;
    let identity = judge_identity(&run.expected, &run.evidence.guest);
    let mut results = Vec::new();
    for Placed { subject, installed } in placed {
        let name = subject.name();
        let proof = subject::judge(&subject.reading, cell.language, &run.evidence, offsets);
        // The right guest alone shows nothing of a subject, which then has no result.
        if proof.checks.is_empty() && proof.errors.is_empty() && identity.ok {
            continue;
        }
        let mut checks = vec![identity.clone()];
        checks.extend(proof.checks);
        let mut verdict = apply_waivers(&mut checks, &pipeline.waivers(&cell.id(), name));
        for error in proof.errors {
            errors.push(format!("{name}: {error}"));
            verdict = verdict.max(Verdict::Error);
        }
        let said = subject::version(name, &run.evidence.guest.versions);
        let package = installed.package.as_ref();
        let packaged = package.map(|package| format!("{} {}", package.name, package.version));
        let of_interpreter = context
            .provenance
            .version
            .clone()
            .filter(|_| installed.is_built_in);
        let recording = run
            .evidence
            .recordings
            .iter()
            .find(|it| it.profiler == name);
        let start_time = recording.and_then(|recording| recording.start_time);
        let failed_starts = recording.iter().flat_map(|it| &it.failed_starts);
        results.push(ProfilerResult {
            name: name.into(),
            verdict,
            version: said.or(packaged).or(of_interpreter),
            origin: Some(installed.origin.clone()),
            sha256: Some(installed.sha256.clone()),
            locked: installed.is_locked,
            command: Some(subject.command_line.clone()),
            failed_starts: failed_starts.map(|line| printable(line)).collect(),
            start_seconds: start_time.map(|time| time.as_secs_f64()),
            conventions: subject.reading.conventions(cell.language),
            unsupported: proof.unsupported,
            checks,
            view: proof.view,
        });
    }
    results
}
