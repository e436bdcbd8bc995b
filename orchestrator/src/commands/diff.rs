//! `stackproof diff`: what moved between two binaries.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::ensure;
use serde_json::json;
use stackproof_profiler::inspect::Inspection;

use super::{Paths, one_build, watching};
use crate::{
    judge::{differing, shown, values},
    output::{count, printable, side_by_side},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Any file or spec that `inspect` takes
    old: PathBuf,
    new: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    watch: watching::Args,
    #[command(flatten)]
    spec: one_build::Args,
}

pub fn run(args: &Args, paths: &Paths) -> anyhow::Result<Exit> {
    let mut watching = args.watch.with_those_of_the_matrix(paths)?;
    let mut read = |word| {
        let reading = args.spec.read(word, &mut watching)?;
        let facts = reading.facts();
        let mut inspected = reading.ours;
        inspected.inspection.facts = facts;
        anyhow::Ok(inspected)
    };
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    let (before, after) = (&old.inspection, &new.inspection);
    let is_libc = |found: &Inspection| matches!(found.kind, "glibc" | "musl");
    ensure!(
        before.kind == after.kind || is_libc(before) && is_libc(after),
        "{old} and {new} have no facts in common; give two builds of one program"
    );
    let (old_values, new_values) = (values(&before.facts), values(&after.facts));
    let moved: Vec<_> = differing(&old_values, &new_values).collect();
    let code: Vec<_> = differing(&before.code, &after.code).collect();

    let mut out = io::stdout().lock();
    if args.json {
        let changed: BTreeMap<_, _> = moved
            .iter()
            .map(|(name, old, new)| (name, json!({ "old": old, "new": new })))
            .collect();
        let code: Vec<_> = code
            .iter()
            .map(|(function, old, new)| json!({ "function": function, "old": old, "new": new }))
            .collect();
        writeln!(
            out,
            "{:#}",
            json!({ "schema": 1, "changed": changed, "code": code })
        )?;
        return Ok(watching.finish());
    }
    writeln!(out, "{}", printable(&format!("- {old}\n+ {new}")))?;
    writeln!(
        out,
        "\n{} moved, and the code of {} changed",
        count(moved.len(), "fact"),
        count(code.len(), "function")
    )?;
    let width = moved.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
    for (name, old, new) in moved {
        let origin = after
            .facts
            .get(name)
            .or(before.facts.get(name))
            .map(|fact| format!("{}: {}", fact.source, fact.from));
        writeln!(
            out,
            "  {name:width$}   {} → {}   ({})",
            shown(old),
            shown(new),
            origin.unwrap_or_default()
        )?;
    }
    for (function, old, new) in code {
        let table = side_by_side(
            old.map_or(&[], Vec::as_slice),
            new.map_or(&[], Vec::as_slice),
        );
        writeln!(out, "\n{function}\n{}", printable(&table))?;
    }
    Ok(watching.finish())
}
