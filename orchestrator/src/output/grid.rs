//! The end of a run: builds by architecture, and the count of each verdict.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use indexmap::IndexMap;

use crate::{
    results::{CellResult, Results},
    text::{count, printable},
    verdict::{Exit, Verdict},
};

const COLUMN: usize = "aarch64".len();

pub fn closing(results: &Results, elapsed: Option<Duration>) -> String {
    let mut lines = grid(&results.cells);
    lines.push(String::new());
    let without_guest = results
        .cells
        .iter()
        .filter(|cell| cell.workloads.is_empty())
        .count();
    if without_guest > 0 {
        let cells = count(without_guest, "static cell");
        lines.push(format!(
            "{cells}: no guest ran, and only facts and code layout were compared"
        ));
    }
    lines.extend(results.reasons_for_emulation());
    lines.extend(results.judged_aspects());
    lines.extend(results.not_judged());
    for line in results.unmatched_known() {
        lines.push(format!("warning: {line}"));
    }
    for (title, differences) in results.since_baseline() {
        lines.push(format!(
            "{}:\n  {}",
            title.to_lowercase(),
            differences.join("\n  ")
        ));
    }
    if results.has_a_baseline() && results.exit() == Exit::Success {
        lines.push("nothing is worse than in the baseline".into());
    }
    let mut tally = Vec::new();
    for (verdict, cells) in results.tally() {
        tally.push(format!("{cells} {}", verdict.style().apply_to(verdict)));
    }
    if !results.left_out.is_empty() {
        tally.push(format!("{} left out", results.left_out.len()));
    }
    let time = elapsed.map(|elapsed| format!(" in {:.1} s", elapsed.as_secs_f64()));
    lines.push(tally.join(", ") + &time.unwrap_or_default());
    if results.run.required.is_some() && results.is_whole() {
        lines.push(match results.objections().as_slice() {
            [] => "qualified".into(),
            objections => format!("not qualified: {}", printable(&objections.join("; "))),
        });
    } else {
        let label = Verdict::Error.style().apply_to("error:");
        lines.extend(
            results
                .errors()
                .iter()
                .map(|error| format!("{label} {error}")),
        );
    }
    lines.join("\n")
}

fn grid(cells: &[CellResult]) -> Vec<String> {
    let columns: BTreeSet<_> = cells.iter().map(|cell| cell.arch).collect();
    let build_width = cells
        .iter()
        .map(|cell| cell.distro.len() + 1 + cell.build.len())
        .max()
        .unwrap_or(0);
    let mut rows = IndexMap::<String, BTreeMap<_, _>>::new();
    for cell in cells {
        let label = format!(
            "{:build_width$}  {}",
            format!("{}/{}", cell.distro, cell.build),
            cell.backend
        );
        rows.entry(label)
            .or_default()
            .insert(cell.arch, cell.verdict);
    }

    let width = rows.keys().map(String::len).max().unwrap_or(0);
    let line =
        |label: &str, entries: Vec<String>| format!("{label:width$}  {}", entries.join("  "));
    let mut lines = vec![line(
        "",
        columns
            .iter()
            .map(|arch| format!("{arch:COLUMN$}"))
            .collect(),
    )];
    for (label, verdicts) in &rows {
        let entry = |arch| match verdicts.get(arch) {
            Some(verdict) => format!("{:COLUMN$}", verdict.style().apply_to(verdict)),
            None => format!("{:COLUMN$}", "-"),
        };
        lines.push(line(label, columns.iter().map(entry).collect()));
    }
    lines
        .iter()
        .map(|line| line.trim_end().to_owned())
        .collect()
}
