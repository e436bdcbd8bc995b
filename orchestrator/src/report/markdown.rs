//! `summary.md`, for a CI job's page, a pull request or an issue.

use super::{
    baseline::CellChange,
    grid::Grid,
    headline,
    history::History,
    past::Past,
    scoreboard::{Score, Scoreboard},
    troubles::{troubles, waivers, worst_first},
};
use crate::{
    output::{count, printable},
    results::{CellResult, Results},
    verdict::{Exit, Verdict},
};

/// GitHub takes 65,536 characters in the body of an issue.
const MAX_BYTES: usize = 60_000;
const MAX_LINES_PER_CELL: usize = 25;

pub(super) fn summary(results: &Results, past: &Past) -> String {
    let green = results
        .cells
        .iter()
        .filter(|cell| results.exit_of(cell) == Exit::Success)
        .count();
    let good = if results.has_a_baseline() {
        "no worse than the baseline"
    } else {
        "green"
    };
    let mut parts = vec![format!(
        "## stackproof: {green} of {} {good}",
        count(results.cells.len(), "cell")
    )];
    parts.extend(headline::of(results).map(|headline| fenced(&[headline])));
    let link = results.occasion.link().map(|link| format!(", by <{link}>"));
    parts.push(format!(
        "Run at {}{}",
        results.occasion.time(),
        link.unwrap_or_default()
    ));
    if results.run.required.is_some() {
        parts.push(match results.objections().as_slice() {
            [] => "**Qualified.**".into(),
            objections => format!("**Not qualified.**\n{}", fenced(objections)),
        });
    } else {
        parts.extend(section("Errors of the run", &results.errors()));
    }
    for (title, lines) in results.since_baseline() {
        parts.extend(section(title, &lines));
    }
    let (without_golden, others): (Vec<_>, Vec<_>) =
        worst_first(results).into_iter().partition(|cell| {
            cell.verdict == Verdict::New && results.run.may_be_new.contains(&cell.id)
        });
    for cell in others {
        if cell.verdict > Verdict::Known {
            parts.push(not_green(cell, past.history.as_ref()));
        }
    }
    parts.extend(section(
        "Right, and without a golden",
        &how_to_bless(&without_golden),
    ));
    let mut known: Vec<_> = waivers(results)
        .into_iter()
        .map(|[id, check, reason]| format!("{id} {check}: {reason}"))
        .collect();
    known.extend(results.unmatched_known());
    parts.extend(section("Known failures", &known));
    parts.extend(section("Judged", &results.judged_aspects()));
    parts.extend(section("Conventions", &results.conventions()));
    parts.extend(section("Not judged", &results.not_judged()));
    parts.extend(section("Emulation", &results.reasons_for_emulation()));
    parts.extend(past.changes.as_deref().map(since_the_baseline));
    if let Some(scores) = Scoreboard::of(&results.cells) {
        parts.push(scoreboard(scores));
    }
    parts.push(grid(&Grid::of(&results.cells)));
    if let Some(history) = &past.history {
        let title = format!("History of {}", count(history.runs.len(), "run"));
        parts.extend(section(&title, &history.lines()));
    }

    let mut text = String::new();
    for part in parts {
        if text.len() + part.len() > MAX_BYTES {
            return text + "The rest is in `report.html`.\n";
        }
        text += &(part + "\n\n");
    }
    text
}

/// There is no section without lines.
fn section(title: &str, lines: &[String]) -> Option<String> {
    if lines.is_empty() {
        return None;
    }
    Some(format!("### {title}\n{}", fenced(lines)))
}

fn not_green(cell: &CellResult, history: Option<&History>) -> String {
    let text = troubles(cell).join("\n");
    let mut lines: Vec<_> = text
        .lines()
        .take(MAX_LINES_PER_CELL)
        .map(String::from)
        .collect();
    lines.extend(history.iter().flat_map(|it| it.red_since(&cell.id)));
    if cell.verdict < Verdict::Error {
        lines.push(format!("accept: {}", cell.accept));
    }
    lines.push(format!("rerun: {}", cell.rerun));
    format!("### {}: `{}`\n{}", cell.verdict, cell.id, fenced(&lines))
}

/// One command takes all of these cells, from the results that proved them.
fn how_to_bless(cells: &[&CellResult]) -> Vec<String> {
    if cells.is_empty() {
        return Vec::new();
    }
    let ids: Vec<_> = cells.iter().map(|cell| cell.id.as_str()).collect();
    vec![
        format!(
            "Nothing but truth guards {}. To bless them, put this run's results in `results`:",
            count(ids.len(), "cell")
        ),
        format!("stackproof bless --from results --cell {}", ids.join(",")),
    ]
}

fn since_the_baseline(changes: &[CellChange]) -> String {
    let lines: Vec<_> = changes
        .iter()
        .map(|change| format!("{}\n  {}", change.id, change.lines.join("\n  ")))
        .collect();
    section("Since the baseline", &lines)
        .unwrap_or_else(|| "### Since the baseline\nNothing has changed.".into())
}

fn scoreboard(Scoreboard { profilers, rows }: Scoreboard) -> String {
    let entry = |score: Option<Score>| match score {
        Some((verdict, share)) => format!("{verdict}, {share}"),
        None => String::new(),
    };
    let heads = profilers
        .iter()
        .map(|name| format!("`{}`", name.replace(['`', '|', '\n'], "")));
    let rows = rows
        .into_iter()
        .map(|(build, scores)| (build, scores.into_iter().map(entry).collect()));
    format!(
        "### Exact samples and weights\n{}",
        table(heads.collect(), rows)
    )
}

fn grid(grid: &Grid<'_>) -> String {
    let verdict = |cell: &Option<(&str, Verdict)>| match cell {
        Some((_, Verdict::Pass)) => "pass".to_owned(),
        Some((_, verdict)) => format!("**{verdict}**"),
        None => String::new(),
    };
    let heads = grid
        .columns
        .iter()
        .map(|(arch, backend)| format!("`{arch}` `{backend}`"));
    table(
        heads.collect(),
        grid.rows
            .iter()
            .map(|row| (row.build.clone(), row.cells.iter().map(verdict).collect())),
    )
}

/// A build's name has no character that Markdown reads inside backticks.
fn table(heads: Vec<String>, rows: impl Iterator<Item = (String, Vec<String>)>) -> String {
    let rows: String = rows
        .map(|(build, entries)| format!("\n| `{build}` | {} |", entries.join(" | ")))
        .collect();
    format!(
        "| build | {} |\n|---|{}{rows}",
        heads.join(" | "),
        "---|".repeat(heads.len())
    )
}

/// The fence is longer than any run of backticks inside, so the text stays text.
fn fenced(lines: &[String]) -> String {
    let text = printable(&lines.join("\n"));
    let longest = text
        .split(|letter| letter != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(3.max(longest + 1));
    format!("{fence}text\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(
            super::fenced(&["```".into(), "# mine".into()]),
            "````text\n```\n# mine\n````"
        );
    }
}
