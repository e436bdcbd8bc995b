//! `stackproof run`: tests the selected cells and reports on them.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use stackproof_images::Policy;

use super::{
    Paths,
    inputs::{RunInputs, Versions, digest_of_file},
    protected::{ANOTHER_OUT, Protected},
};
use crate::{
    backend::{host, qemu::AcceleratorChoice},
    files, lock,
    matrix::{Backend, Cell, Selectors, Shard},
    output::{self, count, say},
    pipeline::Pipeline,
    report,
    results::{CellFolder, CellResult, LeftOut, Results, RunInfo, write_json},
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
    /// Save a core file of each parked workload in a VM, with its libraries and its true stacks
    #[arg(long)]
    cores: bool,
    /// Run each cell this many times, and count the failures of each check
    #[arg(long, value_name = "N", conflicts_with_all = ["reuse", "cores"])]
    repeat: Option<NonZeroUsize>,
    /// Judge a VM's saved evidence again, if all that made it is unchanged
    #[arg(long, conflicts_with = "cores")]
    reuse: bool,
    /// Fail only on what is worse than in these results of an earlier run
    #[arg(long, value_name = "DIR")]
    pub(super) baseline: Option<PathBuf>,
    /// Boot each VM, and use no snapshot
    #[arg(long)]
    cold_boot: bool,
    /// How VMs run
    #[arg(long, value_enum, default_value_t, value_name = "HOW")]
    accel: AcceleratorChoice,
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
    let finished = RunInputs::new(&args.selectors, &args.versions, paths)
        .and_then(|inputs| execute(&args, paths, inputs))
        .inspect_err(|error| {
            if !args
                .baseline
                .iter()
                .any(|it| files::is_same(it, paths.out()))
            {
                report::note_error(error, paths.out());
            }
        })?;
    let Finished {
        results,
        interrupted,
        elapsed,
    } = finished;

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
    let mut info = inputs.describe(&args.selectors, paths)?;
    let mut protected = inputs.protected(paths);
    let baseline = args.baseline.as_deref();
    let baseline = baseline
        .map(|folder| read_baseline(folder, &mut info, &mut protected))
        .transpose()?;
    let RunInputs {
        matrix,
        lock,
        policy,
        cache,
        selection,
    } = inputs;
    let mut in_shard = selection.cells;
    in_shard.retain(|cell| args.shard.is_none_or(|shard| shard.has(cell)));
    let (cells, left_out) = resolve_auto(in_shard);
    if args.cores && !cells.is_empty() && cells.iter().all(|cell| cell.backend.kernel().is_none()) {
        bail!("only a VM's kernel writes core files; add `--backend qemu` to `--cores`");
    }
    let unfinished = cells.iter().map(|cell| {
        let rerun = args.rerun_command(cell, policy, paths);
        let mut result = CellResult::unfinished(cell, rerun, accept_command(cell, policy, paths));
        result.for_bless.definition = Some(matrix.definition_of(cell));
        result
    });
    let mut results = Results::new(info, args.shard, unfinished.collect(), left_out);
    check_outputs(&results, &protected, paths)?;
    let save = |results: &Results| {
        write_json(&Results::path(paths.out()), results)
            .and_then(|()| report::write(results, &report::Past::default(), paths.out()))
    };
    // Written first, so that a killed run does not leave the last run's green behind.
    save(&results).map_err(untested)?;
    if cells.is_empty() {
        return Err(Untested(results.errors().join("; ")).into());
    }

    let jobs = args
        .jobs
        .or(thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get)
        .min(cells.len());

    let qualifies = results.run.required.is_some();
    if args.reuse && qualifies {
        say("a qualification reuses nothing, so every guest runs");
    }
    let pipeline = Pipeline {
        lock,
        repeats: args.repeat.map_or(1, NonZeroUsize::get),
        reuses: args.reuse && !qualifies,
        always_capture: args.capture,
        dumps_cores: args.cores,
        cold_boot: args.cold_boot,
        accelerator: args.accel,
        guest_slots: tokio::sync::Semaphore::new(jobs),
        ..paths.pipeline(matrix, cache)?
    };
    say(format!(
        "running {}, {jobs} at a time",
        count(cells.len(), "cell")
    ));
    let scheduler::Scheduled { pins, interrupted } =
        scheduler::run(&pipeline, &cells, &mut results).map_err(|error| untested(error.into()))?;
    results.set_unclaimed_aside();
    if let Some(baseline) = &baseline {
        results.compare_with(baseline);
    }
    stackproof_images::drop_apt_indexes(&pipeline.cache);
    let resolved = Results::lock_path(paths.out());
    if !files::is_same(&resolved, &paths.lock_path()) {
        lock::write(&resolved, &pins).map_err(untested)?;
    }
    save(&results).map_err(untested)?;
    Ok(Finished {
        results,
        interrupted,
        elapsed: started.elapsed(),
    })
}

/// Reads the results in `folder`, and counts them among the inputs of `run`.
fn read_baseline(folder: &Path, run: &mut RunInfo, protected: &mut Protected) -> Result<Results> {
    let baseline = Results::read(folder)?;
    ensure!(
        baseline
            .cells
            .iter()
            .any(|cell| run.selected.contains(&cell.id)),
        "the baseline {} shares no cell with this run; give the results of a run with the same selectors",
        folder.display()
    );
    let digest = digest_of_file(&Results::path(folder)).unwrap_or_default();
    run.inputs.insert(Results::BASELINE.into(), digest);
    protected.add("the baseline's file", baseline.files(folder));
    Ok(baseline)
}

/// A locked run may take its lock from the results that it replaces, as a `rerun` command does.
/// That lock holds all that the run resolves, so it stays as it is.
fn check_outputs(results: &Results, protected: &Protected, paths: &Paths) -> Result<()> {
    let mut outputs = results.files(paths.out());
    outputs.extend(report::files(paths.out()));
    if results.run.policy == Policy::Locked {
        let lock = files::resolved(&paths.lock_path());
        let is_a_lock = |path: &Path| path.extension() == Some("lock".as_ref());
        outputs.retain(|path| !is_a_lock(path) || files::resolved(path) != lock);
    }
    protected.check(outputs, ANOTHER_OUT)
}

/// Sets aside the `auto` cells that this machine cannot run, and says what it chose.
fn resolve_auto(cells: Vec<Cell>) -> (Vec<Cell>, Vec<LeftOut>) {
    let mut kept = Vec::new();
    let mut left_out = Vec::new();
    let mut obstacles = BTreeMap::new();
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
        let is_chosen = |cell: &&Cell| cell.auto && (cell.backend == Backend::Docker) == is_docker;
        let chosen = kept.iter().filter(is_chosen).count();
        if chosen > 0 {
            say(format!(
                "auto: chose {backend} for {}",
                count(chosen, "cell")
            ));
        }
    }
    for LeftOut { id, reason } in &left_out {
        say(format!("auto: left out {id}: {reason}"));
    }
    (kept, left_out)
}

impl Args {
    fn rerun_command(&self, cell: &Cell, policy: Policy, paths: &Paths) -> String {
        let mut words = vec!["--cell".to_owned(), cell.id()];
        words.extend(self.selectors.flags_beside_cell(cell));
        if self.cores {
            words.push("--cores".into());
        }
        if let Some(times) = self.repeat {
            words.extend(["--repeat".into(), times.to_string()]);
        }
        match self.accel {
            AcceleratorChoice::Auto => {}
            AcceleratorChoice::Kvm => words.extend(["--accel", "kvm"].map(String::from)),
            AcceleratorChoice::Tcg => words.extend(["--accel", "tcg"].map(String::from)),
        }
        if self.versions.offline {
            words.push("--offline".into());
        }
        if policy != Policy::Pinned {
            words.push("--locked".into());
        }
        let mut paths = paths.clone();
        // A run that resolved anew is repeated from the lock that the cell saved.
        if policy == Policy::Latest {
            paths.lock = Some(CellFolder::at(paths.out(), &cell.id()).lock());
        }
        // The results that it is run to explain have to stay.
        paths.out = Some(paths.out().join("rerun"));
        paths.command_line(words)
    }
}

/// The command names a backend, because only a guest can prove a golden.
fn accept_command(cell: &Cell, policy: Policy, paths: &Paths) -> String {
    let glob = format!("{}/{}/{}/*", cell.distro, cell.build, cell.arch);
    let mut words = vec!["bless", "--cell", &glob];
    if policy == Policy::Latest {
        // The newest packages may have moved on again, so this takes those that were proven.
        let out = paths.out().to_string_lossy();
        return paths.command_line(words.into_iter().chain(["--from", &out]).map(String::from));
    }
    match &cell.backend {
        Backend::Docker => words.extend(["--backend", "docker"]),
        Backend::Qemu { name, .. } => words.extend(["--backend", "qemu", "--kernel", name]),
        Backend::Static => words.extend(["--backend", "qemu"]),
    }
    paths.command_line(words.into_iter().map(String::from))
}
