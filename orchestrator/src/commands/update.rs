//! `stackproof update`: pins what the archives have now.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use anyhow::Result;
use stackproof_images::{Cache, Pins};

use super::{Paths, inputs::RunInputs};
use crate::{
    additions::Build,
    backend::{host::platform, qemu::AcceleratorChoice},
    lock,
    matrix::{Backend, Cell, Selectors},
    output::{count, printable, say},
    pipeline::Supply,
    program::{self, ProgramSetup},
    subject::{self, Subject},
    survey::survey_build,
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    selectors: Selectors,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit> {
    let inputs = RunInputs::for_update(&args.selectors, paths)?;
    let (resolved, failures) = fetch(&inputs);

    // Another command may have changed the lock during the downloads. Only the differences from the
    // lock that was read before them are applied, so that its pins stay.
    let mut edit = lock::Edit::begin(&paths.lock_path())?;
    let before = edit.pins.clone();
    for (request, packages) in &resolved {
        if inputs.lock.get(request) != Some(packages) || !before.contains_key(request) {
            edit.pins.insert(request.clone(), packages.clone());
        }
    }
    for line in lock::changes(&before, &edit.pins) {
        say(printable(&line));
    }
    // Only a whole matrix that was all reached shows which requests are no longer made.
    if args.selectors == Selectors::default() && failures.is_empty() {
        for request in inputs
            .lock
            .keys()
            .filter(|request| !resolved.contains_key(*request))
        {
            edit.pins.remove(request);
            say(printable(&format!("unused {request}")));
        }
    }
    let state = if edit.pins == before {
        "is unchanged"
    } else {
        edit.save()?;
        "was written"
    };
    for failure in &failures {
        say(printable(&format!("kept   {failure}")));
    }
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
        let programs = inputs.matrix.programs_to_lock(cell);
        let names: Vec<_> = programs.iter().map(|(name, _)| *name).collect();
        if !seen.insert((&cell.source_key, cell.backend.label(), names)) {
            continue;
        }
        let cache = inputs.cache.with_new_journal();
        let fetched = fetch_cell(&cache, cell)
            .and_then(|()| fetch_programs(&cache, cell, &programs))
            .and_then(|()| fetch_subjects(&cache, cell, &inputs.matrix.subjects_to_lock(cell)));
        match fetched {
            // All of a cell's requests move together, or none does.
            Ok(()) => pins.extend(cache.journal().pins),
            Err(why) => {
                failures.insert(format!(
                    "{}/{}/{}: {why}",
                    cell.distro, cell.build, cell.arch
                ));
            }
        }
        for note in cache.journal().notes {
            say(printable(&format!("note   {note}")));
        }
    }
    (pins, failures)
}

pub(super) fn fetch_cell(cache: &Cache, cell: &Cell) -> Result<(), String> {
    if let Some(reason) = &cell.unresolved {
        return Err(reason.clone());
    }
    let supply = Supply::of(cell, AcceleratorChoice::Auto);
    supply
        .fetch(cache, &cell.setup.source)
        .map_err(|error| error.to_string())?;
    let Backend::Qemu { kernel, .. } = &cell.backend else {
        return Ok(());
    };
    supply
        .kernel(cache, kernel)
        .map(drop)
        .map_err(|error| error.to_string())
}

fn fetch_programs(
    cache: &Cache,
    cell: &Cell,
    programs: &[(&str, &ProgramSetup)],
) -> Result<(), String> {
    for (name, setup) in programs {
        program::fetch(cache, setup, platform(cell.arch), || build_of(cache, cell))
            .map_err(|error| format!("{name}: {error:#}"))?;
    }
    Ok(())
}

/// What a subject needs follows from its files, so it is installed as it would be for a run.
fn fetch_subjects(cache: &Cache, cell: &Cell, subjects: &[Arc<Subject>]) -> Result<(), String> {
    let fetch = |subject: &Subject| -> Result<()> {
        let build = build_of(cache, cell)?;
        let surveyed = survey_build(&build.rootfs, cell.language, cell.arch, &cell.setup)?;
        let mut releases = surveyed.survey.iter().map(|survey| &survey.version);
        if releases.any(|release| {
            subject
                .why_unclaimed(cell.language, release, cell.arch)
                .is_some()
        }) {
            return Ok(());
        }
        let tree = build.rootfs.tree.clone();
        let destination = cell.destination(build, &surveyed, Path::new(""));
        subject::install(cache, subject, &destination, tree).map(drop)
    };
    for subject in subjects {
        // A profiler of the user's may not have been built yet.
        let has_a_binary = subject
            .binaries
            .get(&cell.arch)
            .is_some_and(|path| path.is_file());
        if has_a_binary || subject.uses_archives(cell.arch) {
            fetch(subject).map_err(|error| format!("{}: {error:#}", subject.name()))?;
        }
    }
    Ok(())
}

fn build_of(cache: &Cache, cell: &Cell) -> Result<Build> {
    let platform = platform(cell.arch);
    Ok(Build {
        rootfs: Supply::of(cell, AcceleratorChoice::Auto).rootfs(cache, &cell.setup.source)?,
        setup: cell.setup.clone(),
        platform,
    })
}
