//! Runs cells side by side, and ends them all on a signal.

use std::{cell::RefCell, io, num::NonZeroUsize};

use futures_util::{StreamExt, stream};
use stackproof_images::Pins;
use tokio::{
    runtime,
    signal::unix::{Signal, SignalKind, signal},
};

use crate::{matrix::Cell, output::Progress, pipeline::Pipeline, results::CellResult};

#[derive(Debug)]
pub struct Scheduled {
    /// What the cells resolved to.
    pub pins: Pins,
    pub interrupted: bool,
}

/// `results` has one entry for each cell. Those of cells that did not finish stay as they were.
pub fn run(
    pipeline: &Pipeline,
    cells: &[Cell],
    results: &mut [CellResult],
    jobs: NonZeroUsize,
) -> io::Result<Scheduled> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let progress = Progress::new(results);
    let pins = RefCell::new(Pins::new());

    let work = stream::iter(cells.iter().zip(results));
    let all = work.for_each_concurrent(jobs.get(), async |(cell, result)| {
        let phase = progress.start(&result.id);
        let resolved = pipeline.run(cell, result, &phase).await;
        pins.borrow_mut().extend(resolved);
        drop(phase);
        progress.finish(result);
    });
    let interrupted = runtime.block_on(async {
        let mut interrupts = Interrupts::listen()?;
        // Dropping a cell's future kills its guest.
        tokio::select! {
            biased;
            () = interrupts.next() => io::Result::Ok(true),
            () = all => Ok(false),
        }
    })?;
    // A download cannot be cancelled, and the cache ignores what it leaves half done.
    runtime.shutdown_background();
    Ok(Scheduled { pins: pins.into_inner(), interrupted })
}

/// SIGINT and SIGTERM, which no longer end the process by themselves.
#[derive(Debug)]
pub struct Interrupts([Signal; 2]);

impl Interrupts {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
