//! `report.html`: one file, with no outside resource.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use minijinja::{Environment, Value, context};

use super::{baseline::CellChange, flame, grid::Grid, scoreboard::Scoreboard, troubles::waivers};
use crate::{
    results::{CellResult, Results},
    verdict::{Confirmation, Exit},
};

const TEMPLATES: [(&str, &str); 3] = [
    // A name that ends in `.html` has every value escaped.
    ("page.html", include_str!("page.html")),
    ("cell.html", include_str!("cell.html")),
    ("style.css", include_str!("style.css")),
];

pub(super) fn page(results: &Results, changes: Option<&[CellChange]>) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    let distinct = |of: fn(&CellResult) -> Option<String>| {
        results.cells.iter().filter_map(of).collect::<BTreeSet<_>>()
    };
    let cells = results.cells.iter().map(|cell| {
        let flames: Vec<_> = cell
            .profilers
            .iter()
            .map(|profiler| flame::layout(&profiler.view.flames))
            .collect();
        templates
            .get_template("cell.html")?
            .render(context! { cell, flames })
            .map(Value::from_safe_string)
    });
    let accelerator = |cell: &CellResult| Some(cell.provenance.accelerator?.to_string());
    let compared = results
        .cells
        .iter()
        .filter(|cell| cell.was_compared_with_a_golden());
    let page = context! {
        cells => cells.collect::<Result<Vec<_>, _>>()?,
        run => results.run,
        shard => results.shard.map(|shard| shard.to_string()),
        objections => results.objections(),
        merely_green => results.run.required.is_none() && results.exit() == Exit::Success,
        compared_with_goldens => compared.count(),
        judged_aspects => results.judged_aspects(),
        conventions => results.conventions(),
        not_judged => results.not_judged(),
        unmatched_known => results.unmatched_known(),
        waivers => waivers(results),
        tally => Vec::from_iter(results.tally()),
        grid => Grid::of(&results.cells),
        scoreboard => Scoreboard::of(&results.cells),
        changes,
        kernels => distinct(|cell| cell.provenance.kernel_release.clone()),
        qemus => distinct(|cell| cell.provenance.qemu.clone()),
        accelerators => distinct(accelerator),
        left_out => results.left_out,
        untested => untested(&results.cells),
    };
    Ok(templates.get_template("page.html")?.render(page)?)
}

/// Each gap within the cells that ran, with how many cells have it.
fn untested(cells: &[CellResult]) -> Vec<(String, usize)> {
    let mut gaps = BTreeMap::<String, usize>::new();
    let mut note = |gap: String| *gaps.entry(gap).or_default() += 1;
    for cell in cells {
        if cell.workloads.is_empty() {
            note("Any workload: no guest ran".to_owned());
        } else if !cell.all_workloads {
            note(format!("Any workload but {}", cell.workloads.join(", ")));
        }
        if !cell.was_compared_with_a_golden() {
            note("Changes since a golden: none was compared".to_owned());
        }
        for (name, reason) in &cell.unsupported {
            note(format!("The workload {name}: {reason}"));
        }
        for name in &cell.not_watched {
            note(format!(
                "The watched field {name}: the build has no source for it"
            ));
        }
        for (name, fact) in &cell.facts {
            if fact.confirmed == Confirmation::None {
                note(format!("The fact {name}: nothing confirmed it"));
            }
        }
    }
    gaps.into_iter().collect()
}
