//! `report.html`: one file, with no outside resource.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use minijinja::{Environment, Value, context};

use super::{baseline::CellChange, flame, grid::Grid, scoreboard::Scoreboard, troubles::waivers};
use crate::results::{CellResult, Results};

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
    TEMPLATES
        .into_iter()
        .try_for_each(|(name, source)| templates.add_template(name, source))?;
    let mut tally = BTreeMap::<_, usize>::new();
    results
        .cells
        .iter()
        .for_each(|cell| *tally.entry(cell.verdict).or_default() += 1);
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
    let page = context! {
        cells => cells.collect::<Result<Vec<_>, _>>()?,
        run => results.run,
        shard => results.shard.map(|shard| shard.to_string()),
        objections => results.objections(),
        merely_green => results.run.required.is_none() && results.exit() == crate::verdict::Exit::Success,
        waivers => waivers(results),
        tally => Vec::from_iter(tally),
        grid => Grid::of(&results.cells),
        scoreboard => Scoreboard::of(&results.cells),
        changes,
        kernels => distinct(|cell| cell.provenance.kernel_release.clone()),
        qemus => distinct(|cell| cell.provenance.qemu.clone()),
        accelerators => distinct(|cell| cell.provenance.accelerator.map(|accelerator| accelerator.to_string())),
        left_out => results.left_out,
        untested => untested(&results.cells),
    };
    Ok(templates.get_template("page.html")?.render(page)?)
}

/// Each gap within the cells that ran, with how many have it.
fn untested(cells: &[CellResult]) -> Vec<(String, usize)> {
    let mut gaps = BTreeMap::<String, usize>::new();
    for cell in cells {
        let workloads = cell
            .unsupported
            .iter()
            .map(|(name, reason)| format!("The workload {name}: {reason}"));
        let fields = cell
            .not_watched
            .iter()
            .map(|name| format!("The watched field {name}: the build has no source for it"));
        let facts = cell
            .facts
            .iter()
            .filter(|(_, fact)| fact.confirmed == crate::verdict::Confirmation::None);
        let facts = facts.map(|(name, _)| format!("The fact {name}: nothing confirmed it"));
        let guest = match (cell.workloads.is_empty(), cell.all_workloads) {
            (true, _) => Some("Any workload: no guest ran".to_owned()),
            (false, false) => Some(format!("Any workload but {}", cell.workloads.join(", "))),
            (false, true) => None,
        };
        guest
            .into_iter()
            .chain(workloads)
            .chain(fields)
            .chain(facts)
            .for_each(|gap| *gaps.entry(gap).or_default() += 1);
    }
    gaps.into_iter().collect()
}
