//! `stackproof bless`: makes goldens of what a guest has proven, and pins what it was proven on.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use stackproof_images::Pins;

use super::{Paths, inputs::RunInputs, run};
use crate::{
    golden::{Golden, KERNELS, Store},
    judge::{self, Reach},
    lock,
    matrix::{CellNames, Selectors},
    output::{self, count, printable, say},
    results::{CellFolder, CellResult, Results},
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Take the results of an earlier run, such as a nightly's, and run nothing
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Write although the variable CI is set
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    run: run::Args,
}

pub fn run(
    Args {
        from,
        force,
        run: mut args,
    }: Args,
    paths: &Paths,
) -> Result<Exit> {
    let in_ci = env::var_os("CI").is_some_and(|value| !value.is_empty() && value != "false");
    ensure!(
        force || !in_ci,
        "CI is set, and a person should review a golden; bless on your own machine, or give --force"
    );
    let matrix = paths.matrix()?;
    let mut pins = lock::read(&paths.lock_path())?;
    let cells = match &from {
        Some(folder) => selected_results(&args.selectors, folder)?,
        None => {
            args.selectors = args.selectors.or_smoke();
            let finished = run::execute(
                &args,
                paths,
                with_all_workloads(RunInputs::new(&args.selectors, &args.versions, paths)?),
            )?;
            if finished.interrupted {
                say("interrupted: no golden was written");
                return Ok(Exit::Interrupted);
            }
            finished.results.cells
        }
    };

    let store = paths.goldens(&matrix);
    let Proposed {
        goldens,
        pins: proven_on,
        mut refusals,
    } = Proposed::gather(&cells, from.as_deref().unwrap_or(paths.out()), &store)?;
    say("");
    let mut written = 0;
    for (path, proposed) in &goldens {
        let [(first, golden), others @ ..] = proposed.as_slice() else {
            continue;
        };
        let mut rivals = others
            .iter()
            .map(|(id, other)| (id, judge::compare(golden, other, Reach::Everything)));
        if let Some((other, changes)) = rivals.find(|(_, changes)| !changes.is_empty()) {
            say(format!(
                "refused {}: {first} and {other} share it, and disagree",
                path.display()
            ));
            output::changes(&changes).for_each(say);
            refusals.push(Exit::Failed);
        } else if replace(path, golden)? {
            written += 1;
        }
    }
    let moved = lock::changes(&pins, &proven_on);
    if !moved.is_empty() {
        pins.extend(proven_on);
        lock::write(&paths.lock_path(), &pins)?;
        say(printable(&format!(
            "pinned in {}\n  {}",
            paths.lock_path().display(),
            moved.join("\n  ")
        )));
    }
    for path in super::doctor::unused_goldens(&store, &matrix) {
        say(format!(
            "unused    {}   no cell of the matrix has it",
            path.display()
        ));
    }
    say(format!(
        "{} written, {} refused",
        count(written, "golden"),
        refusals.len()
    ));
    Ok(refusals.into_iter().max().unwrap_or(Exit::Success))
}

fn selected_results(selectors: &Selectors, folder: &Path) -> Result<Vec<CellResult>> {
    let mut cells = Results::read(folder)?.cells;
    selectors.keep(&mut cells, |cell| CellNames {
        distro: cell.distro.to_string(),
        build: cell.build.to_string(),
        arch: cell.arch,
        id: cell.id.clone(),
    })?;
    ensure!(
        !cells.is_empty(),
        Untested("those results have no cell".into())
    );
    Ok(cells)
}

fn with_all_workloads(mut inputs: RunInputs) -> RunInputs {
    if inputs
        .selection
        .cells
        .iter()
        .any(|cell| !cell.has_all_workloads())
    {
        say("a golden holds every workload, so all of them run");
    }
    for cell in &mut inputs.selection.cells {
        cell.workloads = cell.all_workloads.to_vec();
    }
    inputs
}

#[derive(Default)]
struct Proposed<'a> {
    /// By the file that each would go to, with the cell that proved it.
    goldens: BTreeMap<PathBuf, Vec<(&'a str, Golden)>>,
    pins: Pins,
    refusals: Vec<Exit>,
}

impl<'a> Proposed<'a> {
    fn gather(cells: &'a [CellResult], results: &Path, store: &Store) -> Result<Self> {
        let mut proposed = Self::default();
        for cell in cells {
            let folder = CellFolder::at(results, &cell.id);
            let [build, kernel] = folder.proposals().map(|path| Golden::read(&path));
            match proven(cell, build?) {
                Ok(golden) => {
                    let kernel = cell
                        .backend
                        .strip_prefix("qemu-")
                        .zip(kernel?)
                        .map(|(name, golden)| (store.path(KERNELS, name, cell.arch), golden));
                    for (path, golden) in kernel
                        .into_iter()
                        .chain([(store.path(&cell.distro, &cell.build, cell.arch), golden)])
                    {
                        proposed
                            .goldens
                            .entry(path)
                            .or_default()
                            .push((&cell.id, golden));
                    }
                    proposed.pins.extend(lock::read(&folder.lock())?);
                }
                Err((exit, reason)) => {
                    if cell.verdict >= Verdict::Error {
                        say(format!("\n{}", output::explain(cell, results)));
                    }
                    say(format!("refused {}: {reason}", cell.id));
                    proposed.refusals.push(exit);
                }
            }
        }
        Ok(proposed)
    }
}

/// The golden if it may be written, or else the exit code and the reason.
fn proven(cell: &CellResult, proposed: Option<Golden>) -> Result<Golden, (Exit, &'static str)> {
    let disagrees = cell
        .own_checks()
        .any(|check| !check.ok && check.is_against_truth());
    match proposed {
        _ if disagrees => Err((Exit::Failed, "it disagrees with truth")),
        _ if cell.error.is_some() => Err((Exit::Untested, "it could not be tested")),
        Some(golden) => Ok(golden),
        None if cell.workloads.is_empty() => Err((
            Exit::Untested,
            "it did not run in a guest; bless it with `--backend qemu`",
        )),
        None => Err((
            Exit::Untested,
            "stackproof's own profiler did not run all its workloads",
        )),
    }
}

/// Shows what changes, and tells whether anything did.
fn replace(path: &Path, new: &Golden) -> Result<bool, Untested> {
    let old = Golden::read(path).map_err(|error| Untested(error.to_string()))?;
    if old.as_ref() == Some(new) {
        say(format!("unchanged {}", path.display()));
        return Ok(false);
    }
    new.write(path)
        .map_err(|error| Untested(format!("cannot write {}: {error}", path.display())))?;
    let Some(old) = old else {
        say(format!(
            "created   {}   {}",
            path.display(),
            count(new.facts.len(), "fact")
        ));
        return Ok(true);
    };
    say(format!("updated   {}", path.display()));
    if old.release != new.release {
        say(printable(&format!(
            "  release   {} → {}",
            old.release, new.release
        )));
    }
    output::changes(&judge::compare(&old, new, Reach::Everything)).for_each(say);
    for (name, old, new) in judge::differing(&old.confirmed, &new.confirmed) {
        say(printable(&format!(
            "  {name}   {} → {}",
            judge::shown(old),
            judge::shown(new)
        )));
    }
    Ok(true)
}
