//! The cells as a table: a row for each build, and a column for each architecture, backend and
//! kernel.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Serialize;

use crate::{results::CellResult, verdict::Verdict};

#[derive(Debug, Serialize)]
pub(super) struct Grid<'a> {
    /// Each column is an architecture and a backend.
    pub columns: Vec<(&'static str, &'a str)>,
    pub rows: Vec<Row<'a>>,
}

#[derive(Debug, Serialize)]
pub(super) struct Row<'a> {
    pub build: String,
    /// Architectures can have different releases, and a cell that never ran has none.
    pub releases: BTreeSet<&'a str>,
    /// For each column, the cell's id and verdict.
    pub cells: Vec<Option<(&'a str, Verdict)>>,
}

impl<'a> Grid<'a> {
    pub(super) fn of(cells: &'a [CellResult]) -> Self {
        let column = |cell: &'a CellResult| (cell.arch, cell.backend.as_str());
        let columns = Vec::from_iter(BTreeSet::from_iter(cells.iter().map(column)));
        let mut rows = IndexMap::new();
        for cell in cells {
            let build = format!("{}/{}", cell.distro, cell.build);
            let row = rows.entry(build.clone()).or_insert_with(|| Row {
                build,
                releases: BTreeSet::new(),
                cells: vec![None; columns.len()],
            });
            row.releases.extend(cell.provenance.version.as_deref());
            row.cells[columns.partition_point(|other| *other < column(cell))] =
                Some((cell.id.as_str(), cell.verdict));
        }
        Self {
            columns: columns
                .into_iter()
                .map(|(arch, backend)| (arch.name(), backend))
                .collect(),
            rows: rows.into_values().collect(),
        }
    }
}
