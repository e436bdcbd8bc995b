//! `junit.xml`: a suite for each distro, and a case for each cell. It has a red case whenever the
//! exit code is not 0.

use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::troubles::troubles;
use crate::{
    results::Results,
    text::printable,
    verdict::{Exit, Verdict},
};

const NAME: &str = "stackproof";
const LOST: &str = "missing since the baseline";

pub(super) fn document(results: &Results) -> anyhow::Result<String> {
    let mut suites = IndexMap::new();
    for cell in &results.cells {
        let comparison = results.against_baseline.get(&cell.id);
        let is_excused = comparison.is_some_and(|it| !it.still_red.is_empty());
        let mut status = match results.exit_of(cell) {
            Exit::Success if cell.verdict == Verdict::Known || is_excused => {
                TestCaseStatus::skipped()
            }
            Exit::Success => TestCaseStatus::success(),
            Exit::Untested => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let mut lines = worse_in(results, &cell.id);
        lines.extend(troubles(cell));
        let description = format!("{}\nrerun: {}", lines.join("\n"), cell.rerun);
        status
            .set_type(cell.verdict.name())
            .set_message(cell.verdict.name())
            .set_description(description);
        let mut case = TestCase::new(&*cell.id, status);
        case.set_classname(&*cell.distro)
            .set_time(Duration::try_from_secs_f64(cell.duration_seconds).unwrap_or_default());
        suites
            .entry(&*cell.distro)
            .or_insert_with(|| TestSuite::new(&*cell.distro))
            .add_test_case(case);
    }
    for id in results.lost_cells() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_description(worse_in(results, id).join("\n"));
        let suite = suites.entry(LOST).or_insert_with(|| TestSuite::new(LOST));
        suite.add_test_case(TestCase::new(printable(id), status));
    }
    let mut report = Report::new(NAME);
    if let Some(time) = results.occasion.started {
        report.set_timestamp(time);
    }
    if let Some(link) = results.occasion.link() {
        for suite in suites.values_mut() {
            suite.add_property(("ci_run", link.as_str()));
        }
    }
    report.add_test_suites(suites.into_values());
    let errors = results.errors();
    if !errors.is_empty() {
        report.add_test_suite(errors_of_the_run(&errors.join("\n")));
    }
    Ok(report.to_string()?)
}

fn worse_in(results: &Results, id: &str) -> Vec<String> {
    let worse = results
        .against_baseline
        .get(id)
        .into_iter()
        .flat_map(|it| &it.worse);
    worse.map(|difference| difference.in_words(id)).collect()
}

/// The document of a run that ended before it had any results.
pub(super) fn of_error(error: &str) -> anyhow::Result<String> {
    let mut report = Report::new(NAME);
    report.add_test_suite(errors_of_the_run(error));
    Ok(report.to_string()?)
}

pub(super) fn is_ours(document: &str) -> bool {
    document.contains(&format!("<testsuites name=\"{NAME}\""))
}

fn errors_of_the_run(description: &str) -> TestSuite {
    let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
    status
        .set_type(Verdict::Error.name())
        .set_message(Verdict::Error.name())
        .set_description(printable(description));
    let mut case = TestCase::new("the run as a whole", status);
    case.set_classname(NAME);
    let mut suite = TestSuite::new(NAME);
    suite.add_test_case(case);
    suite
}
