//! The command line's selectors, and the filtering that they do.

use std::collections::BTreeSet;

use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::backend_choice::BackendChoice;
use crate::{nearest, verdict::Untested};

const DEFAULT_PROFILE: &str = "smoke";

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Selectors (repeat a flag, or put commas between its values)")]
pub struct Selectors {
    /// Start from one of the matrix's profiles
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep these distros
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) distro: Vec<String>,
    /// Keep these builds
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) build: Vec<String>,
    /// Keep these architectures: x86_64, aarch64
    #[arg(long, value_delimiter = ',')]
    pub(super) arch: Vec<Arch>,
    /// Use these backends in place of the matrix's; static boots no VM
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    pub(super) backend: Vec<BackendChoice>,
    /// Use these of the matrix's kernels in place of each build's own
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) kernel: Vec<String>,
    /// Keep these workloads
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub(super) workload: Vec<String>,
    /// Keep the cells whose id matches, such as 'conda/*/aarch64/*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pub(super) cell: Vec<String>,
    /// Run these profilers: py-spy, rbspy, austin, stackproof or one of the matrix's. PATH is its binary
    #[arg(long, value_name = "NAME[=PATH]")]
    pub profiler: Vec<String>,
}

/// The names by which a selector knows a cell, or the result of one.
#[derive(Debug)]
pub struct CellNames {
    pub distro: String,
    pub build: String,
    pub arch: Arch,
    pub id: String,
}

impl Selectors {
    /// Selects the `smoke` profile if there is no selector at all.
    pub fn or_smoke(mut self) -> Self {
        let only_profilers = Self {
            profiler: self.profiler.clone(),
            ..Self::default()
        };
        if self == only_profilers {
            self.profile = Some(DEFAULT_PROFILE.into());
        }
        self
    }

    pub fn of_one(
        arch: Arch,
        backend: BackendChoice,
        workload: Vec<String>,
        profiler: Vec<String>,
    ) -> Self {
        Self {
            arch: vec![arch],
            backend: vec![backend],
            workload,
            profiler,
            ..Self::default()
        }
    }

    /// The profile and the profilers alone, with no other selector.
    pub fn only_profile(&self) -> Self {
        Self {
            profile: self.profile.clone(),
            profiler: self.profiler.clone(),
            ..Self::default()
        }
    }

    /// The flags that `--cell` needs beside it to give the same cell again.
    pub fn flags_beside_cell(&self) -> Vec<String> {
        let backends: Vec<_> = self.backend.iter().map(|backend| backend.name()).collect();
        let flags = [
            ("--profile", self.profile.clone().unwrap_or_default()),
            ("--backend", backends.join(",")),
            ("--kernel", self.kernel.join(",")),
            ("--workload", self.workload.join(",")),
        ];
        let profilers = self
            .profiler
            .iter()
            .map(|word| ("--profiler", word.clone()));
        let given = flags
            .into_iter()
            .chain(profilers)
            .filter(|(_, value)| !value.is_empty());
        given
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .collect()
    }

    pub(super) fn replaces_backends(&self) -> bool {
        !self.backend.is_empty() || !self.kernel.is_empty()
    }

    /// Keeps the cells that `--distro`, `--build`, `--arch` and `--cell` allow.
    pub fn keep<T>(
        &self,
        cells: &mut Vec<T>,
        names: impl Fn(&T) -> CellNames,
    ) -> Result<(), Untested> {
        let arch: Vec<_> = self.arch.iter().map(Arch::to_string).collect();
        keep_matching(cells, "--distro", &self.distro, |cell| {
            vec![names(cell).distro]
        })?;
        keep_matching(cells, "--build", &self.build, |cell| {
            vec![names(cell).build]
        })?;
        keep_matching(cells, "--arch", &arch, |cell| {
            vec![names(cell).arch.to_string()]
        })?;
        keep_matching(cells, "--cell", &self.cell, |cell| vec![names(cell).id])
    }
}

/// Keeps the cells of which some name matches some glob, or all of them if there is no glob. Every
/// glob has to match, so that a typo beside a right name cannot shrink a run unnoticed.
pub(super) fn keep_matching<T>(
    cells: &mut Vec<T>,
    flag: &str,
    globs: &[String],
    names: impl Fn(&T) -> Vec<String>,
) -> Result<(), Untested> {
    if globs.is_empty() {
        return Ok(());
    }
    let patterns: Vec<_> = globs.iter().map(|glob| WildMatch::new(glob)).collect();
    let present: BTreeSet<String> = cells.iter().flat_map(&names).collect();
    for (glob, pattern) in globs.iter().zip(&patterns) {
        if !present.iter().any(|name| pattern.matches(name)) {
            let advice = nearest::advice(glob, present.iter().map(String::as_str));
            return Err(Untested(format!(
                "no cell matches `{flag} {glob}`; {advice}"
            )));
        }
    }
    let matches = |name: &String| patterns.iter().any(|pattern| pattern.matches(name));
    cells.retain(|cell| names(cell).iter().any(matches));
    Ok(())
}
