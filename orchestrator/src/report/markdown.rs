//! `summary.md`, for a CI job's page, a pull request or an issue.

use super::{
    baseline::CellChange,
    grid::Grid,
    scoreboard::{Score, Scoreboard},
    troubles::{troubles, waivers},
};
use crate::{
    output::{count, printable},
    results::Results,
    verdict::{Exit, Verdict},
};

/// GitHub takes 65,536 characters in the body of an issue.
const MAX_BYTES: usize = 60_000;
const MAX_LINES_PER_CELL: usize = 25;

pub(super) fn summary(results: &Results, changes: Option<&[CellChange]>) -> String {
    let green = results
        .cells
        .iter()
        .filter(|cell| results.exit_of(cell.verdict) == Exit::Success)
        .count();
    let mut parts = vec![format!(
        "## stackproof: {green} of {} green",
        count(results.cells.len(), "cell")
    )];
    if results.run.required.is_some() {
        let objections = results.objections();
        parts.push(if objections.is_empty() {
            "**Qualified.**".into()
        } else {
            format!("**Not qualified.**\n{}", fenced(&objections))
        });
    }
    for cell in results
        .cells
        .iter()
        .filter(|cell| cell.verdict > Verdict::Known)
    {
        let lines = troubles(cell)
            .join("\n")
            .lines()
            .take(MAX_LINES_PER_CELL)
            .map(String::from)
            .chain([format!("rerun: {}", cell.rerun)])
            .collect::<Vec<_>>();
        parts.push(format!(
            "### {}: `{}`\n{}",
            cell.verdict,
            cell.id,
            fenced(&lines)
        ));
    }
    let waivers: Vec<_> = waivers(results)
        .into_iter()
        .map(|[id, check, reason]| format!("{id} {check}: {reason}"))
        .collect();
    parts
        .extend((!waivers.is_empty()).then(|| format!("### Known failures\n{}", fenced(&waivers))));
    parts.extend(changes.map(|changes| {
        let lines: Vec<_> = changes
            .iter()
            .map(|change| format!("{}\n  {}", change.id, change.lines.join("\n  ")))
            .collect();
        format!(
            "### Since the baseline\n{}",
            if lines.is_empty() {
                "Nothing has changed.".into()
            } else {
                fenced(&lines)
            }
        )
    }));
    parts.extend(
        Scoreboard::of(&results.cells).map(|Scoreboard { profilers, rows }| {
            let score = |score: Option<Score>| {
                score.map_or(String::new(), |(verdict, share)| {
                    format!("{verdict}, {share}")
                })
            };
            let rows = rows
                .into_iter()
                .map(|(build, scores)| (build, scores.into_iter().map(score).collect()));
            format!(
                "### Exact samples\n{}",
                table(
                    profilers
                        .iter()
                        .map(|name| format!("`{}`", name.replace(['`', '|', '\n'], "")))
                        .collect(),
                    rows
                )
            )
        }),
    );
    parts.push(grid(&Grid::of(&results.cells)));

    let mut text = String::new();
    for part in parts {
        if text.len() + part.len() > MAX_BYTES {
            return text + "The rest is in `report.html`.\n";
        }
        text += &(part + "\n\n");
    }
    text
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
