//! One attempt at a cell: its files, their survey, and what its guest adds to that.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use stackproof_guest::{Outcome, Reader};
use stackproof_images::{Cache, Rootfs};

use super::{
    capture::Capture,
    context::CellContext,
    guest::AvailableBackend,
    subjects,
    visit::{Visit, visit},
};
use crate::{
    golden::{Golden, Store},
    judge::{Findings, Reach, true_offsets},
    nearest::advice,
    results::ProfilerResult,
    survey::{Survey, SurveyError, SurveyedBuild, survey_build, with_fetched_dwarf},
};

/// What an attempt has found. It counts even after an error, because the files alone may already
/// show a `fail`.
#[derive(Default)]
pub(super) struct Attempt {
    /// The findings of stackproof's own profiler, if it ran.
    pub findings: Option<Findings>,
    pub subjects: Vec<ProfilerResult>,
    /// The subjects that cannot run on the build, each with the reason.
    pub not_judged: BTreeMap<String, String>,
    pub capture: Option<Capture>,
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
        let (backend, rootfs, build) = prepare(context).await?;
        let (chosen, not_judged) = subjects::choose(context);
        let has_subjects = !chosen.is_empty();
        self.not_judged = not_judged;
        if cell.runs_own_profiler {
            self.findings = Some(match &build.survey {
                Ok(survey) => Findings::gather(survey, None),
                Err(SurveyError::Mismatch(why)) if !has_subjects => bail!("{why}"),
                Err(error) => Findings::unextracted(error.to_string()),
            });
        }
        let has_no_walker = cell.language.reader == Some(Reader::FactsAlone);
        if let Some(findings) = self.findings.as_mut().filter(|_| has_no_walker) {
            // No guest could add anything to its golden.
            findings.reach = Reach::Everything;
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
        let samples_too = cell.runs_own_profiler && !has_no_walker;
        if !has_subjects && (survey.is_none() || !samples_too) {
            return Ok(());
        }

        let Visit {
            run,
            placed,
            mut capture,
            mut errors,
            ended,
        } = match visit(context, backend, rootfs, &build).await {
            Err(error) if cell.runs_own_profiler && is_unreadable_kernel(&error) => {
                self.findings = Some(Findings::unextracted(format!("{error:#}")));
                return Ok(());
            }
            visited => visited?,
        };
        if samples_too && let Some(survey) = survey {
            self.findings = Some(Findings::gather(survey, Some(&run)));
        }
        let ours = self.findings.as_ref();
        errors.extend(run.failed_programs());
        errors.extend(ours.iter().flat_map(|ours| ours.errors.clone()));
        let offsets = true_offsets(survey, ours);
        self.subjects = subjects::judge(context, &placed, &offsets, &run, &mut errors);
        let readings = placed.iter().map(|placed| placed.subject.reading.clone());
        capture.add_outputs(readings.collect(), &run.evidence, offsets);
        self.capture = Some(capture).filter(|capture| !capture.is_empty());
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
    let supply = context.supply();
    let fetch = move |cache: &Cache| supply.rootfs(cache, &source);
    let mut rootfs = context
        .blocking("fetching the root filesystem", fetch)
        .await?;
    rootfs.env.extend(cell.setup.env.clone());
    context.note_packages(&rootfs.packages);
    let setup = cell.setup.clone();
    let fetch = move |cache: &Cache| with_fetched_dwarf(cache, rootfs, &setup);
    let rootfs = context.blocking("looking for DWARF", fetch).await?;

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
