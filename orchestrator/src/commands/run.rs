//! `stackproof run`: tests the selected cells and reports on them.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use stackproof_images::Cache;

use super::Places;
use crate::{
    backend::{Fault, host},
    judge::Findings,
    matrix::{Cell, Matrix, Selection, Selectors, Venue},
    output::{self, count, say},
    pipeline::Pipeline,
    results::{CellResult, LeftOut, Results, write_json},
    scheduler,
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, Default, PartialEq, Eq, clap::Args)]
#[group(skip)]
pub struct Args {
    /// How many cells run at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Download nothing; a cell that is not in the cache is an error
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    pub(super) selectors: Selectors,
}

/// The three lists are in the same order.
#[derive(Debug)]
pub(super) struct Finished {
    pub cells: Vec<Cell>,
    pub findings: Vec<Option<Findings>>,
    pub results: Results,
    pub interrupted: bool,
    pub elapsed: Duration,
}

pub fn run(mut args: Args, places: &Places) -> Result<Exit> {
    args.selectors = args.selectors.or_smoke();
    let matrix = places.matrix()?;
    let finished = execute(&args, places, &matrix, args.selectors.select(&matrix)?)?;

    for (cell, result) in finished.cells.iter().zip(&finished.results.cells) {
        let cut_short = finished.interrupted && result.verdict == Verdict::Error;
        if result.verdict != Verdict::Pass && !cut_short {
            let accept = accept_command(cell, places);
            say(format!("\n{}", output::explain(result, places.out(), Some(&accept))));
        }
    }
    say(format!("\n{}", output::closing(&finished.results, finished.elapsed)));
    say(format!("results: {}", Results::path(places.out()).display()));
    if finished.interrupted {
        say("interrupted: the cells that had not finished count as errors");
        return Ok(Exit::Interrupted);
    }
    Ok(finished.results.exit())
}

/// Runs the cells and writes their results.
pub(super) fn execute(
    args: &Args,
    places: &Places,
    matrix: &Matrix,
    selection: Selection,
) -> Result<Finished> {
    let started = Instant::now();
    let untested = |error: anyhow::Error| Untested(format!("{error:#}"));
    let fault = Fault::from_env()?;
    let (cells, left_out) = resolve_auto(selection.cells);
    let unfinished = cells.iter().map(|cell| CellResult::unfinished(cell, args.rerun_command(cell, places)));
    let mut results = Results::new(selection.fail_on, unfinished.collect(), left_out);
    // Written first, so that a killed run does not leave the last run's green behind.
    let results_path = Results::path(places.out());
    write_json(&results_path, &results).map_err(untested)?;
    if cells.is_empty() {
        return Err(Untested("this machine can run none of the selected cells".to_owned()).into());
    }

    let cache = Cache::default_root().and_then(|root| Cache::open(&root, args.offline));
    let pipeline = Pipeline {
        cache: cache.map_err(|error| untested(error.into()))?,
        goldens: places.goldens(matrix),
        out: places.out().to_owned(),
        timeouts: matrix.timeouts,
        fault,
    };
    let jobs = args.jobs.or(thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    say(format!("running {}, {} at a time", count(cells.len(), "cell"), jobs.get().min(cells.len())));
    let scheduler::Scheduled { findings, interrupted } =
        scheduler::run(&pipeline, &cells, &mut results.cells, jobs)
            .map_err(|error| untested(error.into()))?;
    write_json(&results_path, &results).map_err(untested)?;
    Ok(Finished { cells, findings, results, interrupted, elapsed: started.elapsed() })
}

/// Sets aside the `auto` cells that this machine cannot run, and says what it chose.
fn resolve_auto(cells: Vec<Cell>) -> (Vec<Cell>, Vec<LeftOut>) {
    let (mut kept, mut left_out, mut obstacles) = (Vec::new(), Vec::new(), BTreeMap::new());
    for cell in cells {
        let obstacle = match cell.venue {
            _ if !cell.auto => None,
            Venue::Docker => {
                obstacles.entry(cell.arch).or_insert_with(|| host::cannot_contain(cell.arch)).clone()
            }
            _ => host::cannot_boot(cell.arch),
        };
        match obstacle {
            Some(reason) => left_out.push(LeftOut { id: cell.id(), reason }),
            None => kept.push(cell),
        }
    }
    for (backend, is_docker) in [("qemu", false), ("docker", true)] {
        match kept.iter().filter(|cell| cell.auto && (cell.venue == Venue::Docker) == is_docker).count() {
            0 => {}
            chosen => say(format!("auto: chose {backend} for {}", count(chosen, "cell"))),
        }
    }
    for LeftOut { id, reason } in &left_out {
        say(format!("auto: left out {id}: {reason}"));
    }
    (kept, left_out)
}

impl Args {
    fn rerun_command(&self, cell: &Cell, places: &Places) -> String {
        let words = ["--cell".to_owned(), cell.id()].into_iter().chain(self.selectors.flags_beside_cell());
        places.command_line(words.chain(self.offline.then(|| "--offline".to_owned())))
    }
}

/// Names a backend, because only a guest can prove a golden.
fn accept_command(cell: &Cell, places: &Places) -> String {
    let glob = format!("{}/{}/{}/*", cell.distro, cell.build, cell.arch);
    let mut words = vec![
        "bless",
        "--cell",
        &glob,
        "--backend",
        if cell.venue == Venue::Docker { "docker" } else { "qemu" },
    ];
    words.extend(cell.venue.kernel().into_iter().flat_map(|kernel| ["--kernel", kernel]));
    places.command_line(words.into_iter().map(str::to_owned))
}
