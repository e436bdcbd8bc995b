//! What went wrong in a run, as every report lists it.

use std::cmp::Reverse;

use crate::{
    results::{CellResult, Results},
    text::printable,
};

/// Cells with one verdict stay in the order of the matrix.
pub(super) fn worst_first(results: &Results) -> Vec<&CellResult> {
    let mut cells = Vec::from_iter(&results.cells);
    cells.sort_by_key(|cell| Reverse(cell.verdict));
    cells
}

/// Each failure that was expected: the cell, the check and the reason.
pub(super) fn waivers(results: &Results) -> Vec<[&str; 3]> {
    let checks = results
        .cells
        .iter()
        .flat_map(|cell| cell.checks().map(move |check| (cell, check)));
    checks
        .filter_map(|(cell, check)| Some([&*cell.id, &*check.name, check.known.as_deref()?]))
        .collect()
}

/// What went wrong or changed, as plain text.
pub(super) fn troubles(cell: &CellResult) -> Vec<String> {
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
        .map(|text| printable(&text))
        .collect()
}
