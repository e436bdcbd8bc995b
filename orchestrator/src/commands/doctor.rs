//! `stackproof doctor`: whether this machine has all that the matrix needs.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use stackproof_images::{Cache, engine::block_on, find_tool};
use stackproof_profiler::Arch;

use super::Paths;
use crate::{
    backend::{
        host::{cannot_boot, cannot_contain},
        qemu::{last_failure_of_kvm, why_kvm_is_closed},
    },
    golden::{Golden, Store},
    host_packages::how_to_install,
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
/// mmdebstrap checks the archive's signatures with these keys.
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Check only what guests of these architectures need [default: the matrix's]
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
}

/// Prints one line for each subject, and keeps the worst exit code.
struct Findings(Exit);

impl Findings {
    /// What is missing is only `absent` if `exit_on_error` is success.
    fn add(&mut self, subject: &str, state: Result<String>, exit_on_error: Exit) {
        let (verdict, mark, detail) = match state {
            Ok(detail) => (Verdict::Pass, "ok", detail),
            Err(error) if exit_on_error == Exit::Success => {
                (Verdict::New, "absent", format!("{error:#}"))
            }
            Err(error) => {
                self.0 = self.0.max(exit_on_error);
                (Verdict::Fail, "problem", format!("{error:#}"))
            }
        };
        let mark = verdict.style().apply_to(mark);
        say(format!("{mark:7} {subject:14} {}", printable(&detail)));
    }
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit> {
    let mut findings = Findings(Exit::Success);
    let cells = check_matrix(paths, &mut findings);
    findings.add("cache", cache(), Exit::Untested);
    for (tool, package) in TOOLS {
        let path = find_tool(tool).ok_or_else(|| not_installed(package));
        findings.add(
            tool,
            path.map(|path| path.display().to_string()),
            Exit::Untested,
        );
    }
    findings.add("keyring", keyring(), Exit::Untested);

    let booted: BTreeSet<_> = match &cells {
        _ if !args.arch.is_empty() => args.arch.into_iter().collect(),
        Some(cells) => {
            let in_vms = cells.iter().filter(|cell| cell.backend.kernel().is_some());
            in_vms.map(|cell| cell.arch).collect()
        }
        None => Arch::ALL.into(),
    };
    for arch in booted {
        let state = unless(cannot_boot(arch), "QEMU and the agent are here".into());
        findings.add(&format!("{arch} guests"), state, Exit::Untested);
    }
    findings.add("kvm", kvm(), Exit::Success);

    let is_a_container = |cell: &Cell| cell.backend == Backend::Docker && !cell.auto;
    let without_engine = if cells.iter().flatten().any(is_a_container) {
        Exit::Untested
    } else {
        Exit::Success
    };
    let engine = unless(
        cannot_contain(Arch::HOST),
        format!("the engine runs {}", Arch::HOST),
    );
    findings.add("docker", engine, without_engine);
    Ok(findings.0)
}

/// Gives the matrix's cells, if it can be read.
fn check_matrix(paths: &Paths, findings: &mut Findings) -> Option<Vec<Cell>> {
    let read = || {
        let matrix = paths.matrix()?;
        let selection = Selectors::default().select(&matrix, &|_, _| Ok(Vec::new()))?;
        anyhow::Ok((matrix, selection.cells))
    };
    match read() {
        Err(error) => {
            findings.add("matrix", Err(error), Exit::Usage);
            None
        }
        Ok((matrix, cells)) => {
            let path = paths.matrix_path().display();
            let summary = format!("{path}, {}", count(cells.len(), "cell"));
            findings.add("matrix", Ok(summary), Exit::Usage);
            let goldens = goldens(&paths.goldens(&matrix), &matrix, &cells);
            findings.add("goldens", goldens, Exit::Untested);
            Some(cells)
        }
    }
}

fn unless(obstacle: Option<String>, state: String) -> Result<String> {
    obstacle.map_or(Ok(state), |why| Err(anyhow!(why)))
}

fn not_installed(package: &str) -> anyhow::Error {
    anyhow!(
        "not installed; run `./dev setup`, or {}",
        how_to_install(package)
    )
}

fn keyring() -> Result<String> {
    if Path::new(KEYRING).exists() {
        Ok(KEYRING.into())
    } else {
        Err(not_installed("debian-archive-keyring").context(KEYRING))
    }
}

fn kvm() -> Result<String> {
    let cache = Cache::default_root()?;
    let obstacle = why_kvm_is_closed().or_else(|| block_on(last_failure_of_kvm(&cache)));
    let obstacle = obstacle.map(|why| format!("guests are emulated, because {why}"));
    unless(
        obstacle,
        format!("/dev/kvm opens, for {} guests", Arch::HOST),
    )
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
