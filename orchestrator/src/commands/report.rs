//! `stackproof report`: the reports of a run, whose shards it joins.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Paths, protected::ANOTHER_OUT};
use crate::{
    files,
    output::{self, count, printable, say},
    report::{self, CellChange, History, Past},
    results::{Results, Shards},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A run's --out folder, or that of each shard. The reports go to --out, or else to a lone DIR
    /// itself
    #[arg(value_name = "DIR", required_unless_present = "history")]
    folders: Vec<PathBuf>,
    /// Also show what has changed since this run, such as the last release's
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Also show since when each check is red, over these runs. With no other DIR, the report is of
    /// the latest of them
    #[arg(long, value_name = "DIR", num_args = 1..)]
    history: Vec<PathBuf>,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let baseline = args.baseline.as_deref().map(Results::read).transpose()?;
    let mut earlier = read_history(&args.history)?;
    let mut folders = args.folders.clone();
    if folders.is_empty() {
        folders.extend(earlier.pop().map(|(folder, _)| folder));
    }
    let out = match (folders.as_slice(), &paths.out) {
        ([only], None) => only,
        _ => paths.out(),
    };
    let is_out = |folder: &PathBuf| files::is_same(folder, out);
    let out_is_a_shard = folders.iter().any(is_out);
    let shards = Shards::read(&folders).inspect_err(|error| {
        if !out_is_a_shard && !args.baseline.iter().any(is_out) {
            report::note_error(error, out);
        }
    })?;
    ensure!(
        !out_is_a_shard || folders.len() == 1,
        "{} is one of the shards; {ANOTHER_OUT}",
        out.display()
    );

    let results = shards.joined();
    let mut protected = paths.protected();
    protected.add("the results' file", shards.files());
    if let (Some(folder), Some(baseline)) = (&args.baseline, &baseline) {
        protected.add("the baseline's file", baseline.files(folder));
    }
    for (folder, results) in earlier.iter().filter(|(it, _)| !folders.contains(it)) {
        protected.add("the history's file", results.files(folder));
    }
    protected.check(report::files(out), ANOTHER_OUT)?;
    if !out_is_a_shard {
        protected.check(results.files(out), ANOTHER_OUT)?;
        shards.write(&results, out)?;
    }
    let past = Past {
        changes: baseline.map(|baseline| report::since(&baseline, &results)),
        history: (!args.history.is_empty()).then(|| history_up_to(&results, earlier)),
    };
    report::write(&results, &past, out)?;
    show(&results, &past, out);
    Ok(results.exit())
}

/// Gives the runs by their times. One of release 0.1.0 has only the time of its file.
fn read_history(folders: &[PathBuf]) -> Result<Vec<(PathBuf, Results)>> {
    let mut runs = Vec::<(PathBuf, Results)>::new();
    for folder in folders {
        let mut results = Results::read(folder)?;
        let written = Results::path(folder).metadata()?.modified()?;
        results.occasion.started.get_or_insert(written.into());
        if runs.iter().all(|(known, _)| !files::is_same(known, folder)) {
            runs.push((folder.clone(), results));
        }
    }
    runs.sort_by_key(|(_, results)| results.occasion.started);
    Ok(runs)
}

/// `earlier` may hold the run itself, or a later one, which are left out.
fn history_up_to(results: &Results, earlier: Vec<(PathBuf, Results)>) -> History {
    let mut runs = Vec::from_iter(earlier.into_iter().map(|(_, run)| run));
    if let Some(started) = results.occasion.started {
        runs.retain(|run| run.occasion.started < Some(started));
    }
    runs.push(results.clone());
    History::of(&runs)
}

fn show(results: &Results, past: &Past, out: &Path) {
    if let Some(history) = &past.history {
        let runs = count(history.runs.len(), "run");
        let lines = history.lines().join("\n  ");
        say(printable(&format!("the history of {runs}:\n  {lines}\n")));
    }
    match past.changes.as_deref() {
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
