//! `stackproof run`: tests the selected cells and reports on them.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use stackproof_images::Policy;

use super::{
    Paths,
    inputs::{RunInputs, Versions},
};
use crate::{
    backend::host,
    lock,
    matrix::{Backend, Cell, Selectors, Shard},
    output::{self, count, say},
    pipeline::Pipeline,
    report,
    results::{CellFolder, CellResult, LeftOut, Results, write_json},
    scheduler,
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, Default, PartialEq, Eq, clap::Args)]
#[group(skip)]
pub struct Args {
    /// How many guests run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run one part of the cells, such as 2/4; `report` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Save a capture for `replay` of green cells too
    #[arg(long)]
    capture: bool,
    /// Boot each VM, and use no snapshot
    #[arg(long)]
    cold_boot: bool,
    #[command(flatten)]
    pub(super) versions: Versions,
    #[command(flatten)]
    pub(super) selectors: Selectors,
}

#[derive(Debug)]
pub(super) struct Finished {
    pub results: Results,
    pub interrupted: bool,
    pub elapsed: Duration,
}

pub fn run(mut args: Args, paths: &Paths) -> Result<Exit> {
    args.selectors = args.selectors.or_smoke();
    let inputs = RunInputs::new(&args.selectors, &args.versions, paths)?;
    let Finished {
        results,
        interrupted,
        elapsed,
    } = execute(&args, paths, inputs)?;

    let is_notable = |cell: &&CellResult| {
        cell.verdict != Verdict::Pass && !(interrupted && cell.verdict == Verdict::Error)
    };
    for cell in results.cells.iter().filter(is_notable) {
        say(format!("\n{}", output::explain(cell, paths.out())));
    }
    say(format!("\n{}", output::closing(&results, Some(elapsed))));
    say(format!(
        "report: {}",
        paths.out().join(report::HTML).display()
    ));
    if interrupted {
        say("interrupted: the cells that had not finished count as errors");
        return Ok(Exit::Interrupted);
    }
    Ok(results.exit())
}

/// Runs the cells, and writes their results and reports.
pub(super) fn execute(args: &Args, paths: &Paths, inputs: RunInputs) -> Result<Finished> {
    let started = Instant::now();
    let untested = |error: anyhow::Error| Untested(format!("{error:#}"));
    let info = inputs.describe(&args.selectors, paths)?;
    let RunInputs {
        matrix,
        policy,
        cache,
        selection,
        ..
    } = inputs;
    let in_shard = selection
        .cells
        .into_iter()
        .filter(|cell| args.shard.is_none_or(|shard| shard.has(cell)));
    let (cells, left_out) = resolve_auto(in_shard.collect());
    let unfinished = cells.iter().map(|cell| {
        CellResult::unfinished(
            cell,
            args.rerun_command(cell, policy, paths),
            accept_command(cell, policy, paths),
        )
    });
    let mut results = Results::new(info, args.shard, unfinished.collect(), left_out);
    let save = |results: &Results| {
        write_json(&Results::path(paths.out()), results)
            .and_then(|()| report::write(results, None, paths.out()))
    };
    // Written first, so that a killed run does not leave the last run's green behind.
    save(&results).map_err(untested)?;
    if cells.is_empty() {
        let reason = if results.left_out.is_empty() {
            "this shard has no cell; use fewer shards"
        } else {
            "this machine can run none of the selected cells"
        };
        return Err(Untested(reason.into()).into());
    }

    let jobs = args
        .jobs
        .or(thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
        .min(cells.len());

    let pipeline = Pipeline {
        always_capture: args.capture,
        cold_boot: args.cold_boot,
        guest_slots: tokio::sync::Semaphore::new(jobs),
        ..paths.pipeline(matrix, cache)?
    };
    say(format!(
        "running {}, {jobs} at a time",
        count(cells.len(), "cell")
    ));
    let scheduler::Scheduled { pins, interrupted } =
        scheduler::run(&pipeline, &cells, &mut results).map_err(|error| untested(error.into()))?;
    lock::write(&Results::lock_path(paths.out()), &pins)
        .and_then(|()| save(&results))
        .map_err(untested)?;
    Ok(Finished {
        results,
        interrupted,
        elapsed: started.elapsed(),
    })
}

/// Sets aside the `auto` cells that this machine cannot run, and says what it chose.
fn resolve_auto(cells: Vec<Cell>) -> (Vec<Cell>, Vec<LeftOut>) {
    let (mut kept, mut left_out, mut obstacles) = (Vec::new(), Vec::new(), BTreeMap::new());
    for cell in cells {
        let obstacle = match cell.backend {
            _ if !cell.auto => None,
            Backend::Docker => obstacles
                .entry(cell.arch)
                .or_insert_with(|| host::cannot_contain(cell.arch))
                .clone(),
            _ => host::cannot_boot(cell.arch),
        };
        match obstacle {
            Some(reason) => left_out.push(LeftOut {
                id: cell.id(),
                reason,
            }),
            None => kept.push(cell),
        }
    }
    for (backend, is_docker) in [("qemu", false), ("docker", true)] {
        match kept
            .iter()
            .filter(|cell| cell.auto && (cell.backend == Backend::Docker) == is_docker)
            .count()
        {
            0 => {}
            chosen => say(format!(
                "auto: chose {backend} for {}",
                count(chosen, "cell")
            )),
        }
    }
    for LeftOut { id, reason } in &left_out {
        say(format!("auto: left out {id}: {reason}"));
    }
    (kept, left_out)
}

impl Args {
    fn rerun_command(&self, cell: &Cell, policy: Policy, paths: &Paths) -> String {
        let words = ["--cell".to_owned(), cell.id()]
            .into_iter()
            .chain(self.selectors.flags_beside_cell());
        with_versions(
            words
                .chain(self.versions.offline.then(|| "--offline".to_owned()))
                .collect(),
            cell,
            policy,
            paths,
        )
    }
}

/// Names a backend, because only a guest can prove a golden.
fn accept_command(cell: &Cell, policy: Policy, paths: &Paths) -> String {
    let glob = format!("{}/{}/{}/*", cell.distro, cell.build, cell.arch);
    let mut words = vec!["bless", "--cell", &glob];
    if policy == Policy::Latest {
        // The newest packages may have moved on again, so this takes those that were proven.
        let out = paths.out().to_string_lossy();
        return paths.command_line(words.into_iter().chain(["--from", &out]).map(String::from));
    }
    words.extend([
        "--backend",
        if cell.backend == Backend::Docker {
            "docker"
        } else {
            "qemu"
        },
    ]);
    words.extend(
        cell.backend
            .kernel()
            .into_iter()
            .flat_map(|kernel| ["--kernel", kernel]),
    );
    paths.command_line(words.into_iter().map(String::from))
}

/// A run that resolved anew is repeated from the lock that the cell saved.
fn with_versions(mut words: Vec<String>, cell: &Cell, policy: Policy, paths: &Paths) -> String {
    words.extend((policy != Policy::Pinned).then(|| "--locked".into()));
    let saved = (policy == Policy::Latest).then(|| CellFolder::at(paths.out(), &cell.id()).lock());
    Paths {
        lock: saved.or(paths.lock.clone()),
        ..paths.clone()
    }
    .command_line(words)
}
