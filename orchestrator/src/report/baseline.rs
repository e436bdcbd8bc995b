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
        if !lines.is_empty() {
            changes.push(CellChange {
                id: cell.id.clone(),
                lines,
            });
        }
    }
    changes.extend(earlier.into_keys().map(|id| CellChange {
        id: id.clone(),
        lines: vec!["no longer tested".into()],
    }));
    changes
}

/// All of a cell that is compared with the baseline, by name.
fn state(cell: &CellResult) -> BTreeMap<String, String> {
    let mut state = BTreeMap::new();
    for (name, proven) in &cell.facts {
        state.insert(name.clone(), proven.fact.value.to_string());
    }
    for (name, version) in &cell.provenance.packages {
        state.insert(format!("package {name}"), version.clone());
    }
    if let Some(release) = &cell.provenance.version {
        state.insert("release".into(), release.clone());
    }
    state.insert("verdict".into(), cell.verdict.to_string());
    state.insert("ways".into(), cell.ways.join(", "));
    state
}
