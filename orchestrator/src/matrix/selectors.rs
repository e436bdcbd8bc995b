//! The command line's selectors, and the filtering that they do.

use std::{collections::BTreeSet, path::Path};

use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{backend_choice::BackendChoice, cell::Cell};
use crate::{nearest, subject::OWN_PROFILER, verdict::Untested};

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
    /// Run these profilers: stackproof, an adapter such as py-spy, or one of the matrix's. PATH is its binary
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

    /// Selects one cell for stackproof's own profiler, on whichever backend its id names.
    pub fn of_cell(names: CellNames) -> Self {
        let label = names.id.rsplit('/').next().unwrap_or_default();
        let (backend, kernel) = match label.strip_prefix("qemu-") {
            Some(kernel) => (BackendChoice::Qemu, vec![kernel.to_owned()]),
            None if label == "docker" => (BackendChoice::Docker, Vec::new()),
            None => (BackendChoice::Static, Vec::new()),
        };
        Self {
            distro: vec![names.distro],
            build: vec![names.build],
            arch: vec![names.arch],
            backend: vec![backend],
            kernel,
            profiler: vec![OWN_PROFILER.into()],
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
    pub fn flags_beside_cell(&self, cell: &Cell) -> Vec<String> {
        let backends: Vec<_> = self.backend.iter().map(|backend| backend.name()).collect();
        let flags = [
            ("--profile", self.profile.clone().unwrap_or_default()),
            ("--backend", backends.join(",")),
            ("--kernel", self.kernel.join(",")),
            ("--workload", self.workload.join(",")),
        ];
        // A profiler that is named and then not judged would make that run an `error`.
        let not_judged = cell.not_judged();
        let mut profilers: Vec<_> = self.profiler_words().collect();
        let is_judged = |word: &&str| !not_judged.contains_key(profiler_name(word));
        if profilers.iter().any(is_judged) {
            profilers.retain(is_judged);
        }
        let profilers = profilers
            .into_iter()
            .map(|word| ("--profiler", word.to_owned()));
        let given = flags
            .into_iter()
            .chain(profilers)
            .filter(|(_, value)| !value.is_empty());
        given
            .flat_map(|(flag, value)| [flag.to_owned(), value])
            .collect()
    }

    /// Each `NAME` or `NAME=PATH` that `--profiler` gave.
    pub(super) fn profiler_words(&self) -> impl Iterator<Item = &str> {
        self.profiler
            .iter()
            .flat_map(|value| split_profilers(value))
    }

    /// Whether `--distro`, `--build`, `--arch` and `--cell` allow this cell.
    pub(super) fn allows(&self, cell: &Cell) -> bool {
        any_matches(&self.distro, &cell.distro)
            && any_matches(&self.build, &cell.build)
            && (self.arch.is_empty() || self.arch.contains(&cell.arch))
            && any_matches(&self.cell, &cell.id())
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

/// Splits at commas, but for those in the path of a file that exists.
fn split_profilers(mut value: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        let mut ends = value
            .match_indices(',')
            .map(|(at, _)| at)
            .chain([value.len()]);
        let first_end = ends.clone().next().unwrap_or_default();
        let names_a_file = |&end: &usize| {
            let path = value[..end].split_once('=');
            path.is_some_and(|(name, path)| !name.contains(',') && Path::new(path).is_file())
        };
        let (word, rest) = value.split_at(ends.rfind(names_a_file).unwrap_or(first_end));
        words.push(word);
        match rest.strip_prefix(',') {
            Some(rest) => value = rest,
            None => return words,
        }
    }
}

/// The `NAME` of `NAME=PATH`.
pub(super) fn profiler_name(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

/// An empty list of globs matches every name.
pub(super) fn any_matches(globs: &[String], name: &str) -> bool {
    globs.is_empty() || globs.iter().any(|glob| WildMatch::new(glob).matches(name))
}

/// Whether a glob could match some name that begins with `start`.
pub(super) fn may_match(glob: &str, start: &str) -> bool {
    let literal = glob.split(['*', '?']).next().unwrap_or_default();
    literal.starts_with(start) || start.starts_with(literal)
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
