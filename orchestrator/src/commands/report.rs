//! `stackproof report`: the reports of a run, whose shards it joins.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Paths, protected::ANOTHER_OUT};
use crate::{
    files,
    output::{self, printable, say},
    report::{self, CellChange},
    results::{Results, Shards},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A run's --out folder, or that of each shard. The reports go to --out, or else to a lone DIR
    /// itself
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Also show what has changed since this run, such as the last release's
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let baseline = args.baseline.as_deref().map(Results::read).transpose()?;
    let out = match (args.folders.as_slice(), &paths.out) {
        ([only], None) => only,
        _ => paths.out(),
    };
    let is_out = |folder: &PathBuf| files::is_same(folder, out);
    let out_is_a_shard = args.folders.iter().any(is_out);
    let shards = Shards::read(&args.folders).inspect_err(|error| {
        if !out_is_a_shard && !args.baseline.iter().any(is_out) {
            report::note_error(error, out);
        }
    })?;
    ensure!(
        !out_is_a_shard || args.folders.len() == 1,
        "{} is one of the shards; {ANOTHER_OUT}",
        out.display()
    );

    let results = shards.joined();
    let mut protected = paths.protected();
    protected.add("the results' file", shards.files());
    if let (Some(folder), Some(baseline)) = (&args.baseline, &baseline) {
        protected.add("the baseline's file", baseline.files(folder));
    }
    protected.check(report::files(out), ANOTHER_OUT)?;
    if !out_is_a_shard {
        protected.check(results.files(out), ANOTHER_OUT)?;
        shards.write(&results, out)?;
    }
    let changes = baseline.map(|baseline| report::since(&baseline, &results));
    report::write(&results, changes.as_deref(), out)?;
    show(&results, changes.as_deref(), out);
    Ok(results.exit())
}

fn show(results: &Results, changes: Option<&[CellChange]>, out: &Path) {
    match changes {
        None => {}
        Some([]) => say("nothing has changed since the baseline\n"),
        Some(changes) => {
            say("since the baseline:");
            for CellChange { id, lines } in changes {
                say(printable(&format!("  {id}\n    {}", lines.join("\n    "))));
            }
            say("");
        }
    }
    say(output::closing(results, None));
    say(format!("report: {}", out.join(report::HTML).display()));
}
