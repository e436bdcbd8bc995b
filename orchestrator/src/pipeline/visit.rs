//! Fills a cell's guest, runs it, and sorts what it sent.

use anyhow::{Result, anyhow, bail, ensure};
use stackproof_guest::{Evidence, Job, Outcome};
use stackproof_images::{Cache, Rootfs, Tree};

use super::{
    capture::Capture,
    context::CellContext,
    cores::Cores,
    guest::{AvailableBackend, GuestOutcome},
    job::job,
    mutants,
    native_run::NativeRun,
    programs,
    subjects::{self, Placed},
};
use crate::{
    additions::Build,
    backend::{InjectedFault, agents, host::platform, qemu::Accelerator},
    judge::{ExpectedGuest, GuestRun, Unwound},
    results::write_json,
    survey::SurveyedBuild,
};

/// A guest's run, as far as it got.
pub(super) struct Visit {
    pub run: GuestRun,
    pub placed: Vec<Placed>,
    pub capture: Capture,
    /// What went wrong with a program, a core or a conversion, and stopped nothing else.
    pub errors: Vec<String>,
    /// A guest that broke down after some workloads gives their run, and this error.
    pub ended: Result<()>,
}

pub(super) async fn visit(
    context: &mut CellContext<'_>,
    backend: AvailableBackend,
    rootfs: Rootfs,
    build: &SurveyedBuild,
) -> Result<Visit> {
    let cell = context.cell;
    let mut job = job(context, &rootfs, build);
    let mut errors = Vec::new();
    let (tree, placed) = fill(context, rootfs, build, &mut job, &mut errors).await?;
    let has_all_programs = errors.is_empty();

    let guest = backend.prepare(context, tree.clone(), &job).await?;
    job.is_emulated = context.provenance.accelerator == Some(Accelerator::Tcg);
    let kernel = guest.kernel().cloned();
    job.tpbase = kernel.as_ref().map(|kernel| kernel.tpbase);
    if context.pipeline.fault == Some(InjectedFault::WrongKernelOffset) {
        job.tpbase = job.tpbase.map(|offset| offset + 8);
    }
    let GuestOutcome { evidence, ended } = guest.run(context, &job).await;
    let mut evidence = match evidence {
        Some(evidence) if ended.is_ok() || lacking_features(&evidence).is_none() => evidence,
        _ => return Err(ended.err().unwrap_or(anyhow!("the guest gave no evidence"))),
    };
    job.workloads.truncate(evidence.runs.len());
    context.provenance.kernel_release = Some(evidence.guest.kernel_release.clone());

    errors.extend(save_cores(context, Cores::take(&mut evidence), tree.clone()).await?);
    let (native, unwound) = unwind(context, NativeRun::take_all(&job, &mut evidence), tree).await?;
    subjects::add_bridge_functions(&job, &mut evidence);
    let capture = Capture::take(cell, &job, &mut evidence, native);
    write_json(&context.folder.evidence(), &evidence)?;
    if job.terminal.is_none()
        && let Some(reasons) = lacking_features(&evidence)
    {
        bail!(
            "no workload ran: {}; select another workload or build",
            reasons.join(", ")
        );
    }
    let mut needed_facts = Vec::new();
    if let Ok(survey) = &build.survey
        && capture.has_snapshots()
    {
        needed_facts = mutants::needed_facts(&capture, survey);
    }
    let mut run = GuestRun {
        language: cell.language,
        job,
        all_workloads: cell.has_all_workloads() && ended.is_ok() && has_all_programs,
        expected: ExpectedGuest {
            arch: cell.arch,
            kernel_release: kernel.as_ref().map(|kernel| kernel.release.clone()),
            os_release: build.os_release.clone(),
            module_hash: build.module_hash,
        },
        kernel,
        evidence,
        unwound,
        needed_facts,
    };
    Ok(Visit {
        placed: subjects::convert(placed, &mut run, &mut errors).await,
        run,
        capture,
        errors,
        ended,
    })
}

/// Gives the guest's tree with its subjects and its programs in it, and adds them to the job.
async fn fill(
    context: &mut CellContext<'_>,
    rootfs: Rootfs,
    surveyed: &SurveyedBuild,
    job: &mut Job,
    errors: &mut Vec<String>,
) -> Result<(Tree, Vec<Placed>)> {
    let mut build = Build {
        rootfs,
        setup: context.cell.setup.clone(),
        platform: platform(context.cell.arch),
    };
    if let Some(file) = surveyed.replaced.clone() {
        let tree = build.rootfs.tree;
        let replace = move |cache: &Cache| tree.replacing(cache, &[file]);
        build.rootfs.tree = context
            .blocking("stripping the interpreter", replace)
            .await?;
    }
    let (tree, placed) = subjects::install(context, &build, surveyed).await?;
    let commands = placed
        .iter()
        .map(|placed| placed.installed.commands.clone());
    job.subjects = commands.collect();
    let tree = programs::pack(context, job, &build, tree, errors).await;
    ensure!(!job.workloads.is_empty(), "{}", errors.join("\n"));
    Ok((tree, placed))
}

/// Gives a line for each core that could not be saved.
async fn save_cores(context: &CellContext<'_>, cores: Cores, tree: Tree) -> Result<Vec<String>> {
    let (folder, id) = (context.folder.cores(), context.cell.id());
    let bridge = agents::bridge(context.cell.arch);
    let write = move |_: &Cache| anyhow::Ok(cores.write(&folder, &id, &tree, bridge));
    context.blocking("saving core files", write).await
}

/// What the build lacks for each workload, unless some workload ran.
fn lacking_features(evidence: &Evidence) -> Option<Vec<&str>> {
    let reasons = evidence.runs.iter().map(|run| match &run.outcome {
        Outcome::Unsupported(reason) => Some(reason.as_str()),
        _ => None,
    });
    reasons.collect()
}

/// Gives the runs back with the files that a capture of them needs, and what they unwind to.
async fn unwind(
    context: &CellContext<'_>,
    mut runs: Vec<NativeRun>,
    tree: Tree,
) -> Result<(Vec<NativeRun>, Vec<Unwound>)> {
    let bridge = agents::bridge(context.cell.arch);
    let work = move |_: &Cache| {
        runs.iter_mut().for_each(|run| run.add_files(&tree, bridge));
        let unwound = runs.iter().map(NativeRun::unwind).collect();
        anyhow::Ok((runs, unwound))
    };
    context.blocking("unwinding", work).await
}
