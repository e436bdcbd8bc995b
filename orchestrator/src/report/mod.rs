//! A run's results for people and for CI: one HTML page, JUnit, and Markdown.

mod baseline;
mod flame;
mod grid;
mod html;
mod junit;
mod markdown;
mod scoreboard;

use std::path::Path;

use anyhow::Result;
pub use baseline::{CellChange, since};

use crate::results::{self, CellResult, Results};

pub const HTML: &str = "report.html";

/// `changes` are those since a baseline, if one was given.
pub fn write(results: &Results, changes: Option<&[CellChange]>, out: &Path) -> Result<()> {
    results::write(&out.join(HTML), html::page(results, changes)?.as_bytes())?;
    results::write(&out.join("junit.xml"), junit::document(results)?.as_bytes())?;
    results::write(
        &out.join("summary.md"),
        markdown::summary(results, changes).as_bytes(),
    )
}

/// Each failure that was expected: the cell, the check and the reason.
fn waivers(results: &Results) -> Vec<[&str; 3]> {
    let checks = results
        .cells
        .iter()
        .flat_map(|cell| cell.checks().map(move |check| (cell, check)));
    checks
        .filter_map(|(cell, check)| Some([&*cell.id, &*check.name, check.known.as_deref()?]))
        .collect()
}

/// What went wrong or changed, as plain text.
fn troubles(cell: &CellResult) -> Vec<String> {
    let failed = cell.profilers.iter().flat_map(|profiler| {
        let checks = profiler.checks.iter().filter(|check| !check.ok);
        checks.map(|check| {
            format!(
                "{} {}: {}",
                profiler.name,
                check.name,
                check.known.as_ref().unwrap_or(&check.detail)
            )
        })
    });
    cell.error
        .iter()
        .cloned()
        .chain(failed)
        .chain(cell.notes.iter().cloned())
        .map(|text| crate::output::printable(&text))
        .collect()
}
