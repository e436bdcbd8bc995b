//! `stackproof doctor`: whether this machine has all that the matrix needs.

use std::{collections::BTreeSet, path::PathBuf};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Cache, find_tool};
use stackproof_profiler::Arch;

use super::Paths;
use crate::{
    backend::host::{cannot_boot, cannot_contain},
    golden::{Golden, Store},
    matrix::{Backend, Cell, Matrix, Selectors},
    output::{count, printable, say},
    verdict::{Exit, Verdict},
};

/// The programs that make root filesystems and disks, with the Debian package of each.
const TOOLS: [(&str, &str); 4] = [
    ("apt-get", "apt"),
    ("gpg", "gpg"),
    ("mmdebstrap", "mmdebstrap"),
    ("mke2fs", "e2fsprogs"),
];

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Check only what guests of these architectures need [default: the matrix's]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit> {
    let mut exit = Exit::Success;
    let mut report = |subject: &str, state: Result<String>, exit_on_error: Exit| {
        let (mark, detail) = match state {
            Ok(detail) => (Verdict::Pass.style().apply_to("ok"), detail),
            Err(error) if exit_on_error == Exit::Success => (
                Verdict::New.style().apply_to("absent"),
                format!("{error:#}"),
            ),
            Err(error) => {
                exit = exit.max(exit_on_error);
                (
                    Verdict::Fail.style().apply_to("problem"),
                    format!("{error:#}"),
                )
            }
        };
        say(format!("{mark:7} {subject:14} {}", printable(&detail)));
    };

    let mut booted = BTreeSet::from(Arch::ALL);
    let mut needs_docker = false;
    let matrix = paths.matrix().and_then(|matrix| {
        Ok((
            Selectors::default()
                .select(&matrix, &|_, _| Ok(Vec::new()))?
                .cells,
            matrix,
        ))
    });
    match matrix {
        Err(error) => report("matrix", Err(error), Exit::Usage),
        Ok((cells, matrix)) => {
            booted = cells
                .iter()
                .filter(|cell| cell.backend.kernel().is_some())
                .map(|cell| cell.arch)
                .collect();
            needs_docker = cells
                .iter()
                .any(|cell| cell.backend == Backend::Docker && !cell.auto);
            let summary = format!(
                "{}, {}",
                paths.matrix_path().display(),
                count(cells.len(), "cell")
            );
            report("matrix", Ok(summary), Exit::Usage);
            report(
                "goldens",
                goldens(&paths.goldens(&matrix), &matrix, &cells),
                Exit::Untested,
            );
        }
    }
    report("cache", cache(), Exit::Untested);
    for (tool, package) in TOOLS {
        let missing =
            || format!("not installed; run `./dev setup`, or install the package {package}");
        report(
            tool,
            find_tool(tool)
                .map(|path| path.display().to_string())
                .with_context(missing),
            Exit::Untested,
        );
    }
    if !args.arch.is_empty() {
        booted = args.arch.into_iter().collect();
    }
    for arch in booted {
        let state = cannot_boot(arch).map_or(Ok("QEMU and the agent are here".to_owned()), |why| {
            Err(anyhow!(why))
        });
        report(&format!("{arch} guests"), state, Exit::Untested);
    }
    let engine = cannot_contain(Arch::HOST)
        .map_or(Ok(format!("the engine runs {}", Arch::HOST)), |why| {
            Err(anyhow!(why))
        });
    report(
        "docker",
        engine,
        if needs_docker {
            Exit::Untested
        } else {
            Exit::Success
        },
    );
    Ok(exit)
}

fn goldens(store: &Store, matrix: &Matrix, cells: &[Cell]) -> Result<String> {
    let files = store.files();
    files
        .iter()
        .try_for_each(|path| Golden::read(path).map(drop))?;
    let without = cells
        .iter()
        .filter(|cell| cell.unresolved.is_none() && !files.contains(&cell.build_golden(store)))
        .count();
    let unused: String = unused_goldens(store, matrix)
        .iter()
        .map(|path| format!("\n{:23}no cell uses {}", "", path.display()))
        .collect();
    Ok(format!(
        "{}, {}; none for {}{unused}",
        store.0.display(),
        count(files.len(), "file"),
        count(without, "cell")
    ))
}

pub(super) fn unused_goldens(store: &Store, matrix: &Matrix) -> Vec<PathBuf> {
    let is_used = |path: &PathBuf| {
        let mut names = path.iter().rev().map(|name| name.to_str());
        let (arch, build, distro) = (
            names.next()??.strip_suffix(".yaml")?,
            names.next()??,
            names.next()??,
        );
        Some(matrix.uses_golden(distro, build, arch.parse().ok()?))
    };
    store
        .files()
        .into_iter()
        .filter(|path| is_used(path) != Some(true))
        .collect()
}

fn cache() -> Result<String> {
    let cache = Cache::open(&Cache::default_root()?, true)?;
    let root = cache.root().display();
    tempfile::tempfile_in(cache.root()).with_context(|| {
        format!("cannot write in {root}; set STACKPROOF_CACHE to another folder")
    })?;
    let space = rustix::fs::statvfs(cache.root())?;
    Ok(format!(
        "{root}, {} GiB free",
        space.f_bavail.saturating_mul(space.f_frsize) >> 30
    ))
}
