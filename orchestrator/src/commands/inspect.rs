//! `stackproof inspect`: the facts of one file.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::{Paths, one_build, watching};
use crate::{output::printable, survey::file::Inspected, verdict::Exit};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// An interpreter, libpython, libruby, a libc or a kernel, of either architecture; or a spec
    /// of one release, as `sweep` takes them
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also print the code layout: the masked instructions that the facts came from
    #[arg(long)]
    code: bool,
    #[command(flatten)]
    watch: watching::Args,
    #[command(flatten)]
    spec: one_build::Args,
}

pub fn run(args: &Args, paths: &Paths) -> anyhow::Result<Exit> {
    let mut watching = args.watch.with_those_of_the_matrix(paths)?;
    let reading = args.spec.read(&args.file, &mut watching)?;
    let mut inspected = reading.ours;
    inspected.inspection.facts.extend(reading.watched);
    let Inspected {
        path,
        inspection: found,
    } = &inspected;
    let mut out = io::stdout().lock();
    if args.json {
        let document = serde_json::json!({
            "schema": 1,
            "runtime": found.kind,
            "version": found.version,
            "arch": found.arch,
            "file": path.to_string_lossy(),
            "facts": found.facts,
            "code": found.code,
        });
        writeln!(out, "{document:#}")?;
        return Ok(watching.finish());
    }
    writeln!(out, "{}", printable(&inspected.to_string()))?;
    let width = found.facts.keys().map(String::len).max().unwrap_or(0);
    for (name, fact) in &found.facts {
        writeln!(
            out,
            "  {name:width$}  {:>7}  {:13}  {}",
            fact.value, fact.source, fact.from
        )?;
    }
    if found.facts.is_empty() {
        writeln!(
            out,
            "  no facts: this glibc keeps its threads in libpthread, and its TLS in the loader"
        )?;
    }
    if args.code {
        for (function, lines) in &found.code {
            writeln!(out, "\n{function}")?;
            for (number, line) in (1..).zip(lines) {
                writeln!(out, "{number:5}  {}", printable(line))?;
            }
        }
    }
    Ok(watching.finish())
}
