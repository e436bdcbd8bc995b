//! Runs cells side by side, and ends them all on a signal.

use std::{cell::RefCell, cmp::Reverse, io};

use futures_util::{StreamExt, stream};
use stackproof_images::{Pins, Source};
use tokio::runtime;

use crate::{
    interrupts::Interrupts,
    matrix::Cell,
    output::Progress,
    pipeline::Pipeline,
    results::{Checkpoints, Results},
};

#[derive(Debug)]
pub struct Scheduled {
    /// What the cells resolved to.
    pub pins: Pins,
    pub interrupted: bool,
}

/// What the finished cells have given. The cells run on one thread and take turns to add to it.
struct SoFar<'a> {
    results: &'a mut Results,
    pins: Pins,
    checkpoints: Checkpoints,
}

/// `results` has one entry for each cell. The entry of a cell that did not finish stays as it was.
pub fn run(pipeline: &Pipeline, cells: &[Cell], results: &mut Results) -> io::Result<Scheduled> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let progress = Progress::new(&results.cells);
    let so_far = RefCell::new(SoFar {
        results,
        pins: Pins::new(),
        checkpoints: Checkpoints::new(&pipeline.out, cells.len()),
    });

    let mut work: Vec<_> = cells.iter().enumerate().collect();
    work.sort_by_key(|(_, cell)| Reverse(effort(cell)));
    // One more cell starts than can have a guest, so that its files are ready when its turn comes.
    let all = stream::iter(work).for_each_concurrent(
        pipeline.guest_slots.available_permits() + 1,
        async |(index, cell)| {
            let mut result = so_far.borrow().results.cells[index].clone();
            let phase = progress.start(&result.id);
            let resolved = pipeline.run(cell, &mut result, &phase).await;
            drop(phase);
            progress.finish(&result);
            let SoFar {
                results,
                pins,
                checkpoints,
            } = &mut *so_far.borrow_mut();
            results.cells[index] = result;
            pins.extend(resolved);
            checkpoints.after_a_cell(results);
        },
    );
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
    Ok(Scheduled {
        pins: so_far.into_inner().pins,
        interrupted,
    })
}

/// The longest cells start first, so that no core is idle at the end. A recipe may have to be
/// compiled.
fn effort(cell: &Cell) -> impl Ord + use<> {
    let runs = cell.workloads.len() * (1 + cell.subjects.len());
    (
        matches!(cell.setup.source, Source::Recipe { .. }),
        runs,
        cell.arch != stackproof_profiler::Arch::HOST,
    )
}
