//! `stackproof bless`: makes goldens of what a guest has proven, and pins what it was proven on.

mod pins;
mod proposal;

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use stackproof_images::Policy;
use stackproof_profiler::kernel::TPBASE;

use super::{
    Paths,
    inputs::{RunInputs, digest_of_file, open_cache},
    protected::Protected,
    run,
};
use crate::{
    golden::Golden,
    judge::{self, Reach},
    lock,
    matrix::{Matrix, Selectors},
    output::{self, count, printable, say},
    results::{CellResult, Results},
    verdict::{Exit, Untested, Verdict},
};
use proposal::{Proposal, Refusal, Review};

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

/// The goldens that may be written, by their path. Each comes with the cell that proved it.
type Accepted<'a> = BTreeMap<PathBuf, Vec<(&'a str, Golden)>>;

pub fn run(mut args: Args, paths: &Paths) -> Result<Exit> {
    let in_ci = env::var_os("CI").is_some_and(|value| !value.is_empty() && value != "false");
    ensure!(
        args.force || !in_ci,
        "CI is set, and a person should review a golden; bless on your own machine, or give --force"
    );
    ensure!(
        args.run.baseline.is_none(),
        "a golden has to agree with truth, whatever an earlier run did; leave out --baseline"
    );
    let matrix = paths.matrix()?;
    let results = match &args.from {
        Some(folder) => selected_results(&args.run.selectors, folder, paths)?,
        None => {
            args.run.selectors = args.run.selectors.or_smoke();
            let inputs = RunInputs::new(&args.run.selectors, &args.run.versions, paths)?;
            let finished = run::execute(&args.run, paths, with_all_workloads(inputs))?;
            if finished.interrupted {
                say("interrupted: no golden was written");
                return Ok(Exit::Interrupted);
            }
            finished.results
        }
    };
    let review = Review {
        matrix: &matrix,
        is_same_matrix: results.run.inputs.get("matrix")
            == digest_of_file(paths.matrix_path()).as_ref(),
        store: paths.goldens(&matrix),
        cache: open_cache(args.run.versions.offline)?,
        folder: args.from.as_deref().unwrap_or(paths.out()),
    };
    let mut proposals = Vec::new();
    for cell in &results.cells {
        proposals.push((cell, review.proposal_of(cell)?));
    }
    accept(proposals, &review, args.from.is_none(), paths)
}

/// Writes the goldens and the pins. Another `bless` waits meanwhile, so that the two stay together.
fn accept(
    proposals: Vec<(&CellResult, Result<Proposal, Refusal>)>,
    review: &Review<'_>,
    has_just_run: bool,
    paths: &Paths,
) -> Result<Exit> {
    let mut edit = lock::Edit::begin(&paths.lock_path())?;
    let before = edit.pins.clone();
    let mut accepted = Accepted::new();
    let mut refusals = Vec::new();
    for (cell, proposal) in proposals {
        let proposal = proposal.and_then(|proposal| {
            pins::check(&before, &proposal.pins, cell, has_just_run)?;
            Ok(proposal)
        });
        match proposal {
            Ok(Proposal { goldens, pins }) => {
                for (path, golden) in goldens {
                    accepted.entry(path).or_default().push((&cell.id, golden));
                }
                edit.pins.extend(pins);
            }
            Err(Refusal { exit, reason }) => {
                if cell.verdict >= Verdict::Error {
                    say(format!("\n{}", output::explain(cell, review.folder)));
                }
                say(printable(&format!("refused {}: {reason}", cell.id)));
                refusals.push(exit);
            }
        }
    }

    say("");
    let mut written = 0;
    for (path, proposed) in &accepted {
        match agreed(path, proposed) {
            Some(golden) => {
                let golden = with_kernel_confirmed(golden.clone(), path, proposed);
                written += usize::from(replace(path, &golden)?);
            }
            None => refusals.push(Exit::Failed),
        }
    }
    let moved = lock::changes(&before, &edit.pins);
    if !moved.is_empty() {
        edit.save()?;
        let lock = paths.lock_path();
        say(printable(&format!(
            "pinned in {}\n  {}",
            lock.display(),
            moved.join("\n  ")
        )));
    }
    name_unused_goldens(review.matrix, paths);
    say(format!(
        "{} written, {} refused",
        count(written, "golden"),
        refusals.len()
    ));
    Ok(refusals.into_iter().max().unwrap_or(Exit::Success))
}

/// Gives the golden if all the cells that share its file agree, and otherwise shows how they differ.
fn agreed<'a>(path: &Path, proposed: &'a [(&str, Golden)]) -> Option<&'a Golden> {
    let ((first, golden), others) = proposed.split_first()?;
    for (other, rival) in others {
        let changes = judge::compare(golden, rival, Reach::Everything);
        if !changes.is_empty() {
            let path = path.display();
            say(format!(
                "refused {path}: {first} and {other} share it, and disagree"
            ));
            output::changes(&changes).for_each(say);
            return None;
        }
    }
    Some(golden)
}

/// Many builds share a kernel's golden, and some never follow the thread pointer. What another has
/// confirmed of the same facts still holds.
fn with_kernel_confirmed(mut golden: Golden, path: &Path, proposed: &[(&str, Golden)]) -> Golden {
    let stored = Golden::read(path).ok().flatten();
    let stored = stored.filter(|it| it.facts == golden.facts && it.release == golden.release);
    let alike = proposed.iter().map(|(_, it)| it).chain(&stored);
    let strongest = alike.filter_map(|it| it.confirmed.get(TPBASE)).min();
    golden
        .confirmed
        .extend(strongest.map(|&by| (TPBASE.into(), by)));
    golden
}

fn name_unused_goldens(matrix: &Matrix, paths: &Paths) {
    for path in super::doctor::unused_goldens(&paths.goldens(matrix), matrix) {
        say(format!(
            "unused    {}   no cell of the matrix has it",
            path.display()
        ));
    }
}

fn selected_results(selectors: &Selectors, folder: &Path, paths: &Paths) -> Result<Results> {
    let mut results = Results::read(folder)?;
    // After a locked run, the lock among the results can be the matrix's own.
    if results.run.policy != Policy::Locked {
        let mut protected = Protected::default();
        protected.add("the results' file", results.files(folder));
        protected.check([paths.lock_path()], "give the project's lock with --lock")?;
    }
    selectors.keep(&mut results.cells, CellResult::names)?;
    ensure!(
        !results.cells.is_empty(),
        Untested("those results have no cell".into())
    );
    Ok(results)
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

/// Writes a golden, shows what changes in it, and tells whether anything did.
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
