//! `stackproof update`: pins what the archives have now.

use std::collections::BTreeSet;

use anyhow::Result;
use stackproof_images::{Cache, Pins};

use super::{
    Places,
    plan::{Plan, Versions},
};
use crate::{
    backend::host::platform,
    lock,
    matrix::{Cell, Selectors, Venue},
    output::{count, printable, say},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: Args, places: &Places) -> Result<Exit> {
    let plan = Plan::new(
        &args.selectors,
        &Versions {
            latest: true,
            ..Versions::default()
        },
        places,
    )?;
    let (resolved, failures) = fetch(&plan);
    let moved = lock::changes(&plan.lock, &resolved);
    moved.iter().for_each(|line| say(printable(line)));
    // Only a whole matrix that was all reached shows which requests are no longer made.
    let is_whole = args.selectors == Selectors::default() && failures.is_empty();
    let mut pins = if is_whole {
        Pins::new()
    } else {
        plan.lock.clone()
    };
    pins.extend(resolved);
    plan.lock
        .keys()
        .filter(|request| !pins.contains_key(*request))
        .for_each(|request| say(printable(&format!("unused {request}"))));
    if pins != plan.lock {
        lock::write(&places.lock_path(), &pins)?;
    }
    failures
        .iter()
        .for_each(|failure| say(printable(&format!("kept   {failure}"))));
    let state = if pins == plan.lock {
        "is unchanged"
    } else {
        "was written"
    };
    say(format!(
        "{} {state}; {} could not be reached",
        places.lock_path().display(),
        count(failures.len(), "source")
    ));
    Ok(if failures.is_empty() {
        Exit::Success
    } else {
        Exit::Untested
    })
}

/// Brings the packages of the selected cells into the cache. Gives their pins, and each build that failed with why.
pub(super) fn fetch(plan: &Plan) -> (Pins, BTreeSet<String>) {
    let (mut pins, mut failures, mut seen) =
        (plan.cache.journal().pins, BTreeSet::new(), BTreeSet::new());
    for cell in plan
        .selection
        .cells
        .iter()
        .filter(|cell| seen.insert((&cell.source_key, cell.venue.label())))
    {
        let cache = plan.cache.with_new_journal();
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
    cell.unresolved.clone().map_or(Ok(()), Err)?;
    stackproof_images::fetch(cache, &cell.setup.source, platform(cell.arch))
        .map_err(|error| error.to_string())?;
    let Venue::Qemu { kernel, .. } = &cell.venue else {
        return Ok(());
    };
    stackproof_images::kernel(cache, kernel, platform(cell.arch))
        .map(drop)
        .map_err(|error| error.to_string())
}
