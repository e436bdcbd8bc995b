//! `report.html`: one file, with no outside resource.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use minijinja::{Environment, HtmlEscape, Value, context};

use super::{
    flame,
    grid::Grid,
    headline,
    past::Past,
    scoreboard::Scoreboard,
    troubles::{waivers, worst_first},
};
use crate::{
    results::{CellResult, Results},
    verdict::Confirmation,
};

const TEMPLATES: [(&str, &str); 5] = [
    // A name that ends in `.html` has every value escaped.
    ("page.html", include_str!("page.html")),
    ("cell.html", include_str!("cell.html")),
    ("history.html", include_str!("history.html")),
    ("profiler.html", include_str!("profiler.html")),
    ("style.css", include_str!("style.css")),
];

pub(super) fn page(results: &Results, past: &Past) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_filter("with_code", with_code);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source)?;
    }
    let distinct = |of: fn(&CellResult) -> Option<String>| {
        results.cells.iter().filter_map(of).collect::<BTreeSet<_>>()
    };
    let cells = worst_first(results).into_iter().map(|cell| {
        let flames: Vec<_> = cell
            .profilers
            .iter()
            .map(|profiler| flame::layout(&profiler.view.flames, &profiler.view.wrong_flames))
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
        headline => headline::of(results),
        time => results.occasion.time(),
        link => results.occasion.link(),
        failures => failures(results),
        compared_with_goldens => compared.count(),
        judged_aspects => results.judged_aspects(),
        conventions => results.conventions(),
        not_judged => results.not_judged(),
        unmatched_known => results.unmatched_known(),
        waivers => waivers(results),
        tally => Vec::from_iter(results.tally()),
        grid => Grid::of(&results.cells),
        scoreboard => Scoreboard::of(&results.cells),
        has_a_baseline => results.has_a_baseline(),
        since_baseline => results.since_baseline(),
        changes => past.changes,
        history => past.history,
        kernels => distinct(|cell| cell.provenance.kernel_release.clone()),
        qemus => distinct(|cell| cell.provenance.qemu.clone()),
        accelerators => distinct(accelerator),
        left_out => results.left_out,
        untested => untested(&results.cells),
    };
    Ok(templates.get_template("page.html")?.render(page)?)
}

/// Escapes a message, and shows what stands between two backticks as code. From a run of backticks
/// on, it is left as it is.
fn with_code(text: &str) -> Value {
    let mut html = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('`')
        && let Some((code, after)) = after.split_once('`')
        && !code.is_empty()
    {
        html += &format!("{}<code>{}</code>", HtmlEscape(before), HtmlEscape(code));
        rest = after;
    }
    Value::from_safe_string(format!("{html}{}", HtmlEscape(rest)))
}

/// The cell, the profiler, the check and the cause of each failure that was not expected.
fn failures(results: &Results) -> Vec<[&str; 4]> {
    let mut rows = Vec::new();
    for cell in worst_first(results) {
        for (profiler, check) in cell.failed_checks().filter(|(_, it)| it.known.is_none()) {
            rows.push([
                &*cell.id,
                profiler,
                &check.name,
                headline::start_of(&check.detail),
            ]);
        }
        let error = cell.error.as_deref().map(headline::start_of);
        rows.extend(error.map(|cause| [&*cell.id, "", "error", cause]));
    }
    rows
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

#[cfg(test)]
mod tests {
    #[test]
    fn backticks_become_code_and_all_else_stays_text() {
        assert_eq!(
            super::with_code("<b>`a<i>` and ` alone").to_string(),
            "&lt;b&gt;<code>a&lt;i&gt;</code> and ` alone"
        );
        assert_eq!(super::with_code("a ``` b `").to_string(), "a ``` b `");
    }
}
