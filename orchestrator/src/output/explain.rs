//! Says of a cell that is not a `pass` what differed, and what to do next.

use std::path::Path;

use crate::{
    judge::Change,
    results::{CellFolder, CellResult},
    subject::OWN_PROFILER,
    text::{printable, quoted},
    verdict::Verdict,
};

/// How many lines of one detail are shown. `result.json` has the rest.
const MAX_LINES: usize = 40;

pub fn explain(cell: &CellResult, out: &Path) -> String {
    let release = match (&cell.golden_version, &cell.provenance.version) {
        (Some(old), Some(new)) if old != new => format!("   {old} → {new}"),
        (_, Some(version)) => format!("   {version}"),
        (_, None) => String::new(),
    };
    let mut lines = Vec::from_iter(cell.error.as_deref().map(|error| item("", error)));
    let truth: Vec<_> = cell
        .own_checks()
        .filter(|check| check.is_against_truth())
        .collect();
    for profiler in &cell.profilers {
        let owner = if profiler.name == OWN_PROFILER {
            String::new()
        } else {
            format!("{}: ", profiler.name)
        };
        let failed = profiler
            .checks
            .iter()
            .filter(|check| !check.ok && check.is_against_truth());
        lines.extend(failed.map(|check| {
            let detail = check
                .known
                .as_ref()
                .map_or(check.detail.clone(), |reason| format!("known: {reason}"));
            item(&format!("{owner}{}", check.name), &detail)
        }));
    }
    lines.extend(changes(&cell.changes));
    let moved = &cell.provenance.moved_packages;
    if !moved.is_empty() {
        lines.push(item("since the lock", &moved.join("\n")));
    }

    if (Verdict::New..Verdict::Error).contains(&cell.verdict) && truth.iter().all(|check| check.ok)
    {
        if cell.verdict == Verdict::New {
            lines.push("  there is no golden yet for this build or its kernel".to_owned());
        }
        lines.push(match cell.workloads.as_slice() {
            [] => format!(
                "  all {} checks of the files agree with truth; no guest ran",
                truth.len()
            ),
            _ => {
                format!(
                    "  all {} checks agree with truth, and stacks match the workloads' own",
                    truth.len()
                )
            }
        });
        lines.push(format!("  accept: {}", cell.accept));
    } else if cell.verdict == Verdict::New {
        let advice = "`bless` writes none while a check fails, even a known one";
        lines.push(format!(
            "  there is no golden yet for this build or its kernel; {advice}"
        ));
    }
    let folder = CellFolder::at(out, &cell.id);
    let log = [folder.console(), folder.result()]
        .into_iter()
        .find(|path| path.exists());
    lines.extend(log.map(|path| format!("  log:    {}", path.display())));
    if folder.capture().exists() {
        let folder = out.join(CellFolder::relative(&cell.id));
        lines.push(format!(
            "  replay: stackproof replay {}",
            quoted(&folder.to_string_lossy())
        ));
    }
    lines.push(format!("  rerun:  {}", cell.rerun));

    let verdict = cell
        .verdict
        .style()
        .apply_to(cell.verdict.name().to_uppercase());
    format!(
        "{verdict} {}{}\n{}",
        cell.id,
        printable(&release),
        printable(&lines.join("\n"))
    )
}

pub fn changes(changes: &[Change]) -> impl Iterator<Item = String> {
    changes
        .iter()
        .map(|change| printable(&item(&change.name, &change.detail)))
}

fn item(name: &str, detail: &str) -> String {
    let mut lines = detail.lines();
    let mut text = format!(
        "  {}",
        format!("{name}   {}", lines.next().unwrap_or_default()).trim()
    );
    text.extend(
        lines
            .by_ref()
            .take(MAX_LINES)
            .map(|line| format!("\n    {line}")),
    );
    match lines.count() {
        0 => text,
        more => format!("{text}\n    … and {more} more lines, in result.json"),
    }
}
