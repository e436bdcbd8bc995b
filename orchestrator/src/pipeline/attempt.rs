//! One attempt at a cell: its files, their survey, and what its guest adds to that.

use anyhow::{Context, Result, anyhow, bail, ensure};
use stackproof_guest::{Evidence, Outcome};
use stackproof_images::{Cache, Rootfs, Tree};

use super::{
    capture::Capture,
    context::CellContext,
    guest::{AvailableBackend, GuestOutcome},
    job::job,
    mutants,
    native_run::NativeRun,
    programs, subjects,
};
use crate::{
    backend::{InjectedFault, agents, host::platform, qemu::Accelerator},
    golden::{Golden, Store},
    judge::{ExpectedGuest, Findings, GuestRun, Unwound},
    nearest::advice,
    results::{ProfilerResult, write_json},
    survey::{Survey, SurveyError, SurveyedBuild, survey_build},
};

/// What an attempt has found. It counts even after an error, because the files alone may already
/// show a `fail`.
#[derive(Default)]
pub(super) struct Attempt {
    /// The findings of stackproof's own profiler, if it ran.
    pub findings: Option<Findings>,
    pub subjects: Vec<ProfilerResult>,
    pub capture: Option<Capture>,
}

/// A guest's run, as far as it got.
struct Visit {
    run: GuestRun,
    /// The SHA-256 of each subject's binary.
    digests: Vec<String>,
    capture: Option<Capture>,
    /// Why some programs could not be put into the guest.
    unpacked: Vec<String>,
    /// A guest that broke down after some workloads gives their run, and this error.
    ended: Result<()>,
}

impl Attempt {
    pub fn agrees_with_truth(&self) -> bool {
        let own = self.findings.iter().flat_map(|findings| &findings.checks);
        let of_subjects = self.subjects.iter().flat_map(|subject| &subject.checks);
        own.chain(of_subjects)
            .all(|check| check.ok || check.known.is_some())
    }

    pub async fn make(&mut self, context: &mut CellContext<'_>) -> Result<()> {
        let cell = context.cell;
        let has_subjects = !cell.subjects.is_empty();
        let (backend, rootfs, build) = prepare(context).await?;
        if cell.runs_own_profiler {
            self.findings = Some(match &build.survey {
                Ok(survey) => Findings::gather(survey, None),
                Err(SurveyError::Mismatch(why)) if !has_subjects => bail!("{why}"),
                Err(error) => Findings::unextracted(error.to_string()),
            });
        }
        if let Ok(survey) = &build.survey {
            check_watched_names(survey, &context.pipeline.goldens)?;
        }
        let Some(backend) = backend else {
            ensure!(
                cell.runs_own_profiler,
                "other profilers need a guest, and the static backend has none"
            );
            return Ok(());
        };
        let survey = build.survey.as_ref().ok();
        if survey.is_none() && !has_subjects {
            return Ok(());
        }

        let Visit {
            run,
            digests,
            capture,
            unpacked,
            ended,
        } = match visit(context, backend, rootfs, &build).await {
            Err(error) if cell.runs_own_profiler && is_unreadable_kernel(&error) => {
                self.findings = Some(Findings::unextracted(format!("{error:#}")));
                return Ok(());
            }
            visited => visited?,
        };
        self.capture = capture;
        if cell.runs_own_profiler
            && let Some(survey) = survey
        {
            self.findings = Some(Findings::gather(survey, Some(&run)));
        }
        let ours = self.findings.as_ref();
        let mut errors = unpacked;
        errors.extend(run.failed_programs());
        errors.extend(ours.iter().flat_map(|ours| ours.errors.clone()));
        self.subjects = subjects::judge(context, &digests, survey, ours, &run, &mut errors);
        ended?;
        ensure!(errors.is_empty(), "{}", errors.join("\n"));
        // A workload that broke is no fault of a subject. Where our own profiler ran, it has failed.
        for run in &run.evidence.runs {
            if has_subjects && let Outcome::Failed(why) = &run.outcome {
                bail!("{}: {why}", run.workload);
            }
        }
        Ok(())
    }
}

/// Runs the cell's guest for its terminal alone.
pub(super) async fn open_terminal(context: &mut CellContext<'_>) -> Result<()> {
    let (backend, rootfs, build) = prepare(context).await?;
    let backend = backend.context("the static backend has no guest; choose another")?;
    visit(context, backend, rootfs, &build).await?.ended
}

/// A name that some golden holds is spelt right: it is another build's, or its field has gone, which
/// is drift.
fn check_watched_names(survey: &Survey, goldens: &Store) -> Result<()> {
    let mut errors = Vec::new();
    for misspelt in &survey.misspelt {
        let name = &misspelt.name;
        let fact = format!("watch.{name}");
        let files = goldens.files();
        let mut stored = files.iter().filter_map(|path| Golden::read(path).ok()?);
        if !stored.any(|golden| golden.facts.contains_key(&fact)) {
            let advice = advice(name, misspelt.near.iter().map(String::as_str));
            errors.push(format!(
                "`watch` names `{name}`, which the build does not have; {advice}"
            ));
        }
    }
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(())
}

fn is_unreadable_kernel(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(SurveyError::Extraction(_)))
}

/// The backend is asked for first, so that nothing is fetched for a cell that cannot run.
async fn prepare(
    context: &mut CellContext<'_>,
) -> Result<(Option<AvailableBackend>, Rootfs, SurveyedBuild)> {
    let cell = context.cell;
    if let Some(reason) = &cell.unresolved {
        bail!("{reason}");
    }
    let backend = AvailableBackend::of(cell).await?;

    let arch = cell.arch;
    let source = cell.setup.source.clone();
    let fetch = move |cache: &Cache| stackproof_images::rootfs(cache, &source, platform(arch));
    let mut rootfs = context
        .blocking("fetching the root filesystem", fetch)
        .await?;
    rootfs.env.extend(cell.setup.env.clone());
    context.note_packages(&rootfs.packages);

    let language = cell.language;
    let setup = cell.setup.clone();
    let to_survey = rootfs.clone();
    let survey = move || survey_build(&to_survey, language, arch, &setup);
    let build = context
        .surveying("inspecting the interpreter", survey)
        .await?;
    context.provenance.version = build
        .survey
        .as_ref()
        .ok()
        .map(|survey| survey.version.clone());
    Ok((backend, rootfs, build))
}

async fn visit(
    context: &mut CellContext<'_>,
    backend: AvailableBackend,
    rootfs: Rootfs,
    build: &SurveyedBuild,
) -> Result<Visit> {
    let cell = context.cell;
    let mut job = job(context, &rootfs, build);
    let mut packed = subjects::pack(context).await?;
    job.subjects = packed.commands;
    packed.files.extend(build.replaced.clone());
    let mut unpacked = Vec::new();
    let tree = programs::pack(context, &mut job, rootfs, &mut unpacked).await;
    ensure!(!job.workloads.is_empty(), "{}", unpacked.join("\n"));
    let add_files = move |cache: &Cache| match packed.files.as_slice() {
        [] => Ok(tree),
        files => tree.replacing(cache, files),
    };
    let tree = context
        .blocking("adding files to the root filesystem", add_files)
        .await?;

    let guest = backend.prepare(context, tree.clone()).await?;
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

    let (native, unwound) = unwind(context, NativeRun::take_all(&job, &mut evidence), tree).await?;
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
    if let (Some(capture), Ok(survey)) = (&capture, &build.survey) {
        needed_facts = mutants::needed_facts(capture, survey);
    }
    let run = GuestRun {
        language: cell.language,
        job,
        all_workloads: cell.has_all_workloads() && ended.is_ok() && unpacked.is_empty(),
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
        run,
        digests: packed.digests,
        capture,
        unpacked,
        ended,
    })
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
