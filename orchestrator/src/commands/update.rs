//! `stackproof update`: pins what the archives have now.

use std::collections::BTreeSet;

use anyhow::Result;
use stackproof_images::{Cache, Pins};

use super::{
    Paths,
    inputs::{RunInputs, Versions},
};
use crate::{
    backend::host::platform,
    lock,
    matrix::{Backend, Cell, Selectors},
    output::{count, printable, say},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit> {
    let inputs = RunInputs::new(
        &args.selectors,
        &Versions {
            latest: true,
            ..Versions::default()
        },
        paths,
    )?;
    let (resolved, failures) = fetch(&inputs);
    let moved = lock::changes(&inputs.lock, &resolved);
    moved.iter().for_each(|line| say(printable(line)));
    // Only a whole matrix that was all reached shows which requests are no longer made.
    let is_whole = args.selectors == Selectors::default() && failures.is_empty();
    let mut pins = if is_whole {
        Pins::new()
    } else {
        inputs.lock.clone()
    };
    pins.extend(resolved);
    inputs
        .lock
        .keys()
        .filter(|request| !pins.contains_key(*request))
        .for_each(|request| say(printable(&format!("unused {request}"))));
    if pins != inputs.lock {
        lock::write(&paths.lock_path(), &pins)?;
    }
    failures
        .iter()
        .for_each(|failure| say(printable(&format!("kept   {failure}"))));
    let state = if pins == inputs.lock {
        "is unchanged"
    } else {
        "was written"
    };
    say(format!(
        "{} {state}; {} could not be reached",
        paths.lock_path().display(),
        count(failures.len(), "source")
    ));
    Ok(if failures.is_empty() {
        Exit::Success
    } else {
        Exit::Untested
    })
}

/// Brings the packages of the selected cells into the cache. Gives their pins, and a line with the
/// reason for each build that failed.
pub(super) fn fetch(inputs: &RunInputs) -> (Pins, BTreeSet<String>) {
    let mut pins = inputs.cache.journal().pins;
    let mut failures = BTreeSet::new();
    let mut seen = BTreeSet::new();
    for cell in &inputs.selection.cells {
        if !seen.insert((&cell.source_key, cell.backend.label())) {
            continue;
        }
        let cache = inputs.cache.with_new_journal();
        match fetch_cell(&cache, cell) {
            // All of a cell's requests move together, or none does.
            Ok(()) => pins.extend(cache.journal().pins),
            Err(why) => drop(failures.insert(format!(
                "{}/{}/{}: {why}",
                cell.distro, cell.build, cell.arch
            ))),
        }
        cache
            .journal()
            .notes
            .iter()
            .for_each(|note| say(printable(&format!("note   {note}"))));
    }
    (pins, failures)
}

fn fetch_cell(cache: &Cache, cell: &Cell) -> Result<(), String> {
    if let Some(reason) = &cell.unresolved {
        return Err(reason.clone());
    }
    stackproof_images::fetch(cache, &cell.setup.source, platform(cell.arch))
        .map_err(|error| error.to_string())?;
    let Backend::Qemu { kernel, .. } = &cell.backend else {
        return Ok(());
    };
    stackproof_images::kernel(cache, kernel, platform(cell.arch))
        .map(drop)
        .map_err(|error| error.to_string())
}
