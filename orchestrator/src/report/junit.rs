//! `junit.xml`: a suite for each distro, and a case for each cell. A case is red when its exit code is.

use std::time::Duration;

use indexmap::IndexMap;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::troubles::troubles;
use crate::{
    results::Results,
    verdict::{Exit, Verdict},
};

pub(super) fn document(results: &Results) -> anyhow::Result<String> {
    let mut suites = IndexMap::new();
    for cell in &results.cells {
        let mut status = match results.exit_of(cell.verdict) {
            _ if cell.verdict == Verdict::Known => TestCaseStatus::skipped(),
            Exit::Success => TestCaseStatus::success(),
            Exit::Untested => TestCaseStatus::non_success(NonSuccessKind::Error),
            _ => TestCaseStatus::non_success(NonSuccessKind::Failure),
        };
        let description = format!("{}\nrerun: {}", troubles(cell).join("\n"), cell.rerun);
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
    let mut report = Report::new("stackproof");
    report.add_test_suites(suites.into_values());
    Ok(report.to_string()?)
}
