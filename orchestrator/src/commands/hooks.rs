//! `stackproof hooks`: which of a file's functions can be hooked.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use serde_json::json;
use stackproof_profiler::{hooks, inspect, native::Module};

use crate::{
    output::printable,
    verdict::{Exit, Untested},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// An ELF executable or library, of either architecture
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let path = args.file.display();
    let bytes = inspect::read_file(&args.file).with_context(|| format!("cannot read {path}"))?;
    inspect::arch_of(&bytes).map_err(|error| anyhow::anyhow!("{path} {error}"))?;
    let functions = hooks::analyse(
        &Module::parse(bytes).with_context(|| format!("{path} is damaged"))?,
        |_| true,
    );
    let hookable = functions.values().filter(|patch| patch.is_ok()).count();
    let total = functions.len();
    if total == 0 {
        bail!(Untested(format!(
            "{path} names no function; give a copy that has its symbols"
        )));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let functions = functions.iter().map(|(name, patch)| {
            let reason = patch.as_ref().err().map(ToString::to_string);
            json!({ "name": name, "hookable": patch.is_ok(), "reason": reason })
        });
        writeln!(
            out,
            "{:#}",
            json!({
                "schema": 1,
                "hookable": hookable,
                "total": total,
                "functions": Vec::from_iter(functions),
            })
        )?;
    } else {
        for (name, patch) in &functions {
            let name = printable(name);
            match patch {
                Ok(patch) if patch.relocates => writeln!(out, "yes  {name}   relocated")?,
                Ok(_) => writeln!(out, "yes  {name}")?,
                Err(obstacle) => writeln!(out, "no   {name}   {obstacle}")?,
            }
        }
        writeln!(out, "hookable: {hookable} of {total}")?;
    }
    out.flush()?;
    Ok(Exit::Success)
}
