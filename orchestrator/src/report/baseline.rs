//! What has changed between two runs.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    judge::{differing, shown},
    results::{CellResult, Results},
};

#[derive(Clone, Debug, Serialize)]
pub struct CellChange {
    pub id: String,
    pub lines: Vec<String>,
}

pub fn since(baseline: &Results, now: &Results) -> Vec<CellChange> {
    let mut earlier: BTreeMap<_, _> = baseline.cells.iter().map(|cell| (&cell.id, cell)).collect();
    let mut changes = Vec::new();
    for cell in &now.cells {
        let lines = match earlier.remove(&cell.id).map(state) {
            Some(old) => differing(&old, &state(cell))
                .map(|(name, old, new)| format!("{name}   {} → {}", shown(old), shown(new)))
                .collect(),
            None => vec![format!("added, and is {}", cell.verdict)],
        };
        changes.extend((!lines.is_empty()).then(|| CellChange {
            id: cell.id.clone(),
            lines,
        }));
    }
    changes.extend(earlier.into_keys().map(|id| CellChange {
        id: id.clone(),
        lines: vec!["no longer tested".into()],
    }));
    changes
}

fn state(cell: &CellResult) -> BTreeMap<String, String> {
    let facts = cell
        .facts
        .iter()
        .map(|(name, proven)| (name.clone(), proven.fact.value.to_string()));
    let packages = cell
        .provenance
        .packages
        .iter()
        .map(|(name, version)| (format!("package {name}"), version.clone()));
    let rest = [
        ("verdict", Some(cell.verdict.to_string())),
        ("release", cell.provenance.version.clone()),
        ("ways", Some(cell.ways.join(", "))),
    ];
    facts
        .chain(packages)
        .chain(
            rest.into_iter()
                .filter_map(|(name, value)| Some((name.into(), value?))),
        )
        .collect()
}
