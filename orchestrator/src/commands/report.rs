//! `stackproof report`: the reports of a run, whose shards it joins.

use std::path::PathBuf;

use anyhow::Result;

use super::Paths;
use crate::{
    output::{self, printable, say},
    report,
    results::{self, Results},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A run's --out folder, or that of each shard. The reports go to --out, or else to a lone DIR itself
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
    let results = results::merge(&args.folders, out)?;
    let changes = baseline.map(|baseline| report::since(&baseline, &results));
    report::write(&results, changes.as_deref(), out)?;
    if let Some(changes) = &changes {
        say(if changes.is_empty() {
            "nothing has changed since the baseline"
        } else {
            "since the baseline:"
        });
        changes.iter().for_each(|change| {
            say(printable(&format!(
                "  {}\n    {}",
                change.id,
                change.lines.join("\n    ")
            )))
        });
        say("");
    }
    say(output::closing(&results, None));
    say(format!("report: {}", out.join(report::HTML).display()));
    Ok(results.exit())
}
