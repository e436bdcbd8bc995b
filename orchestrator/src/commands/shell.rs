//! `stackproof shell`: a terminal in one cell's guest.

use anyhow::{Result, bail};

use super::{
    Paths,
    inputs::{RunInputs, Versions},
};
use crate::{
    backend::terminal,
    interrupts::Interrupts,
    matrix::Selectors,
    output::{Phase, warn},
    pipeline::Pipeline,
    verdict::{Exit, Untested},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    versions: Versions,
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let RunInputs {
        matrix,
        cache,
        selection,
        ..
    } = RunInputs::new(&args.selectors, &args.versions, paths)?;
    let [cell] = selection.cells.as_slice() else {
        let ids: Vec<_> = selection
            .cells
            .iter()
            .take(10)
            .map(|cell| format!("\n  --cell {}", cell.id()))
            .collect();
        bail!(
            "a shell needs one cell, and {} are selected; add one such as{}",
            selection.cells.len(),
            ids.concat()
        );
    };
    let pipeline = Pipeline {
        terminal: Some(terminal::size()),
        ..paths.pipeline(matrix, cache)?
    };
    let mut greeting = format!("starting {}", cell.id());
    if let Some(workload) = cell.workloads.first() {
        greeting += &format!(
            "; `{} {}` runs a workload",
            cell.setup.command,
            workload.argument()
        );
    }
    for subject in &cell.subjects {
        greeting += &format!(", and `{}` is a command", subject.name());
    }
    warn(greeting);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let ended = runtime.block_on(async {
        let mut interrupts = Interrupts::listen()?;
        let phase = Phase::hidden();
        tokio::select! {
            ended = pipeline.open(cell, &phase) => match ended {
                Ok(()) => Ok(Exit::Success),
                Err(error) => bail!(Untested(format!("{error:#}"))),
            },
            () = interrupts.next() => Ok(Exit::Interrupted),
        }
    });
    // A read of the keyboard cannot be cancelled.
    runtime.shutdown_background();
    ended
}
