//! `stackproof list`: the ids of the selected cells, one a line.

use std::io::{self, Write};

use serde_json::json;

use super::{
    Paths,
    inputs::{RunInputs, Versions},
};
use crate::{
    matrix::{Cell, Selectors, Shard},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Print JSON, whose `cells` can be a GitHub Actions matrix's `include`
    #[arg(long)]
    json: bool,
    /// Only this part of the cells, such as 2/4
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    versions: Versions,
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: Args, paths: &Paths) -> anyhow::Result<Exit> {
    let mut cells = RunInputs::new(&args.selectors, &args.versions, paths)?
        .selection
        .cells;
    cells.retain(|cell| args.shard.is_none_or(|shard| shard.has(cell)));
    let mut stdout = io::stdout().lock();
    if args.json {
        let describe = |cell: &Cell| {
            let Cell {
                distro,
                build,
                arch,
                backend,
                language,
                ..
            } = cell;
            json!({
                "id": cell.id(), "distro": distro, "build": build, "arch": arch,
                "backend": backend.label(), "runtime": language.name,
            })
        };
        writeln!(
            stdout,
            "{}",
            json!({ "schema": 1, "cells": cells.iter().map(describe).collect::<Vec<_>>() })
        )?;
    } else {
        cells
            .iter()
            .try_for_each(|cell| writeln!(stdout, "{}", cell.id()))?;
    }
    Ok(Exit::Success)
}
