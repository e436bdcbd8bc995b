//! `stackproof bless`: makes goldens of what a guest has just proven.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::{Places, run};
use crate::{
    golden::Golden,
    judge::{self, Findings, Reach},
    output::{self, count, printable, say},
    results::CellResult,
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    run: run::Args,
}

pub fn run(Args { run: mut args }: Args, places: &Places) -> Result<Exit> {
    args.selectors = args.selectors.or_smoke();
    let matrix = places.matrix()?;
    let mut selection = args.selectors.select(&matrix)?;
    if selection.cells.iter().any(|cell| !cell.has_all_workloads) {
        say("a golden holds every workload, so all of them run");
    }
    for cell in &mut selection.cells {
        (cell.workloads, cell.has_all_workloads) = (matrix.workloads(cell.runtime), true);
    }
    let finished = run::execute(&args, places, &matrix, selection)?;
    if finished.interrupted {
        say("interrupted: no golden was written");
        return Ok(Exit::Interrupted);
    }

    let store = places.goldens(&matrix);
    let mut refusals = Vec::new();
    let mut proposals = BTreeMap::<PathBuf, Vec<(&str, &Golden)>>::new();
    for ((cell, result), findings) in
        finished.cells.iter().zip(&finished.results.cells).zip(&finished.findings)
    {
        match proven(result, findings.as_ref()) {
            Ok(findings) => {
                let kernel = store.kernel_path(cell).zip(findings.kernel.as_ref());
                for (path, golden) in kernel.into_iter().chain([(store.build_path(cell), &findings.build)]) {
                    proposals.entry(path).or_default().push((&result.id, golden));
                }
            }
            Err((exit, reason)) => {
                if result.verdict >= Verdict::Error {
                    say(format!("\n{}", output::explain(result, places.out(), None)));
                }
                say(format!("refused {}: {reason}", result.id));
                refusals.push(exit);
            }
        }
    }

    say("");
    let mut written = 0;
    for (path, proposed) in &proposals {
        let [(first, golden), others @ ..] = proposed.as_slice() else { continue };
        let mut rivals =
            others.iter().map(|(id, other)| (id, judge::compare(golden, other, Reach::Everything)));
        if let Some((other, changes)) = rivals.find(|(_, changes)| !changes.is_empty()) {
            say(format!("refused {}: {first} and {other} share it, and disagree", path.display()));
            output::changes(&changes).for_each(say);
            refusals.push(Exit::Failed);
        } else if replace(path, golden)? {
            written += 1;
        }
    }
    say(format!("{} written, {} refused", count(written, "golden"), refusals.len()));
    Ok(refusals.into_iter().max().unwrap_or(Exit::Success))
}

/// The findings if they may become a golden, or else the exit code and the reason.
fn proven<'a>(
    result: &CellResult,
    findings: Option<&'a Findings>,
) -> Result<&'a Findings, (Exit, &'static str)> {
    match (result.verdict, findings) {
        (Verdict::Fail, _) => Err((Exit::Failed, "it disagrees with truth")),
        (Verdict::Error, _) | (_, None) => Err((Exit::Untested, "it could not be tested")),
        (_, Some(findings)) if findings.reach == Reach::Everything => Ok(findings),
        _ => Err((Exit::Untested, "it did not run in a guest; bless it with `--backend qemu`")),
    }
}

/// Shows what changes, and tells whether anything did.
fn replace(path: &Path, new: &Golden) -> Result<bool, Untested> {
    let old = Golden::read(path).map_err(|error| Untested(error.to_string()))?;
    if old.as_ref() == Some(new) {
        say(format!("unchanged {}", path.display()));
        return Ok(false);
    }
    new.write(path).map_err(|error| Untested(format!("cannot write {}: {error}", path.display())))?;
    let Some(old) = old else {
        say(format!("created   {}   {}", path.display(), count(new.facts.len(), "fact")));
        return Ok(true);
    };
    say(format!("updated   {}", path.display()));
    if old.release != new.release {
        say(printable(&format!("  release   {} → {}", old.release, new.release)));
    }
    output::changes(&judge::compare(&old, new, Reach::Everything)).for_each(say);
    for (name, old, new) in judge::differing(&old.confirmed, &new.confirmed) {
        say(printable(&format!("  {name}   {} → {}", judge::shown(old), judge::shown(new))));
    }
    Ok(true)
}
