//! `stackproof list`: the ids of the selected cells, one a line.

use std::io::{self, Write};

use super::Places;
use crate::{matrix::Selectors, verdict::Exit};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: Args, places: &Places) -> anyhow::Result<Exit> {
    let mut stdout = io::stdout().lock();
    for cell in args.selectors.select(&places.matrix()?)?.cells {
        writeln!(stdout, "{}", cell.id())?;
    }
    Ok(Exit::Success)
}
