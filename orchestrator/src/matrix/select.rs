//! Turns a matrix, a profile and the command line's selectors into cells.

use std::collections::BTreeSet;

use stackproof_images::{Policy, Source};
use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{BackendChoice, Cell, Listed, Matrix, Profile};
use crate::{
    nearest,
    results::CellResult,
    verdict::{FailOn, Untested},
};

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
    /// Keep the cells whose id matches, such as '*/ruby*/aarch64/*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    pub(super) cell: Vec<String>,
    /// Run these profilers: py-spy, rbspy, austin, stackproof or one of the matrix's. PATH is its binary
    #[arg(long, value_name = "NAME[=PATH]")]
    pub profiler: Vec<String>,
}

#[derive(Debug)]
pub struct Selection {
    /// In the matrix's order, and never empty.
    pub cells: Vec<Cell>,
    pub fail_on: FailOn,
    pub qualify: bool,
    /// The builds of the matrix that none of the cells is of.
    pub left_aside: Vec<String>,
}

/// Gives each minor version in a source's range, with the source narrowed to it.
pub type Minors<'a> = &'a dyn Fn(&Source, Arch) -> Result<Vec<(String, Source)>, String>;

impl Selectors {
    /// With no selector at all, the `smoke` profile.
    pub fn or_smoke(self) -> Self {
        let is_bare = self
            == Self {
                profiler: self.profiler.clone(),
                ..Self::default()
            };
        Self {
            profile: self.profile.or(is_bare.then(|| DEFAULT_PROFILE.to_owned())),
            ..self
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

    /// Those of an earlier run's cells that the selectors keep.
    pub fn among(&self, mut cells: Vec<CellResult>) -> Result<Vec<CellResult>, Untested> {
        self.keep(&mut cells, |cell| {
            [
                cell.distro.to_string(),
                cell.build.to_string(),
                cell.arch.to_string(),
                cell.id.clone(),
            ]
        })?;
        if cells.is_empty() {
            Err(Untested("those results have no cell".into()))
        } else {
            Ok(cells)
        }
    }

    /// `names` gives a cell's distro, build, architecture and id.
    fn keep<T>(
        &self,
        cells: &mut Vec<T>,
        names: impl Fn(&T) -> [String; 4],
    ) -> Result<(), Untested> {
        let arch: Vec<_> = self.arch.iter().map(Arch::to_string).collect();
        let flags = [
            ("--distro", &self.distro),
            ("--build", &self.build),
            ("--arch", &arch),
            ("--cell", &self.cell),
        ];
        let mut given = flags
            .into_iter()
            .enumerate()
            .filter(|(_, (_, values))| !values.is_empty());
        given.try_for_each(|(index, (flag, values))| {
            keep(cells, flag, values, |cell| vec![names(cell)[index].clone()]).map(drop)
        })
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

    /// The profile alone, with no other selector.
    pub fn only_profile(&self) -> Self {
        Self {
            profile: self.profile.clone(),
            profiler: self.profiler.clone(),
            ..Self::default()
        }
    }

    /// What the profile asks for, unless the command line says otherwise.
    pub fn policy(&self, matrix: &Matrix) -> Policy {
        match self
            .profile
            .as_deref()
            .and_then(|name| matrix.profiles.get(name))
        {
            Some(Profile { qualify: true, .. }) => Policy::Locked,
            Some(Profile { latest: true, .. }) => Policy::Latest,
            _ => Policy::Pinned,
        }
    }

    pub fn select(&self, matrix: &Matrix, minors: Minors<'_>) -> Result<Selection, Untested> {
        let everything = Profile::default();
        let profile = match &self.profile {
            None => &everything,
            Some(name) => matrix.profiles.get(name.as_str()).ok_or_else(|| {
                let advice = nearest::advice(name, matrix.profiles.keys().map(|name| &**name));
                Untested(format!(
                    "the matrix has no profile `{name}`; {advice}\n`--cell '*'` selects the whole matrix"
                ))
            })?,
        };
        let mut cells = self.expand(matrix, profile, minors)?;
        if cells.is_empty() {
            return Err(Untested(
                "no build has all that the profile, the kernel and the profilers ask for".into(),
            ));
        }

        // An id ends in its backend and kernel, which the command line may have replaced.
        let globs = profile
            .cells
            .iter()
            .flatten()
            .map(|glob| match glob.rsplit_once('/') {
                Some((start, _)) if glob.matches('/').count() == 3 && self.replaces_backends() => {
                    format!("{start}/*")
                }
                _ => glob.clone(),
            });
        keep(&mut cells, "cells:", &globs.collect::<Vec<_>>(), |cell| {
            vec![cell.id()]
        })?;
        self.keep(&mut cells, |cell| {
            [
                cell.distro.to_string(),
                cell.build.to_string(),
                cell.arch.to_string(),
                cell.id(),
            ]
        })?;
        let names = |cell: &Cell| {
            cell.workloads
                .iter()
                .map(|workload| workload.name.clone())
                .collect()
        };
        let wanted = keep(&mut cells, "--workload", &self.workload, names)?;
        for cell in &mut cells {
            cell.keep_workloads(|name| wanted.allows(name));
        }
        let taken: BTreeSet<_> = cells
            .iter()
            .map(|cell| (&cell.distro, &cell.build))
            .collect();
        let is_taken = |listed: &Listed<'_>| {
            taken
                .range((listed.distro_name, listed.name)..)
                .take_while(|(distro, build)| {
                    *distro == listed.distro_name && build.starts_with(&**listed.name)
                })
                .any(|(_, build)| listed.is_named(build))
        };
        let left_aside = matrix
            .builds()
            .filter(|listed| !is_taken(listed))
            .map(|listed| format!("{}/{}", listed.distro_name, listed.name))
            .collect();
        Ok(Selection {
            cells,
            fail_on: profile.fail_on.map(|keyword| keyword.0).unwrap_or_default(),
            qualify: profile.qualify,
            left_aside,
        })
    }
}

/// One selector's globs. A selector that was not given allows everything.
struct Globs(Vec<WildMatch>);

impl Globs {
    fn allows(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|glob| glob.matches(name))
    }
}

/// Every value has to match, so that a typo beside a right name cannot shrink a run unnoticed.
fn keep<T>(
    cells: &mut Vec<T>,
    flag: &str,
    values: &[String],
    names: impl Fn(&T) -> Vec<String>,
) -> Result<Globs, Untested> {
    let globs = Globs(values.iter().map(|value| WildMatch::new(value)).collect());
    let present: BTreeSet<String> = cells.iter().flat_map(&names).collect();
    for (value, glob) in values.iter().zip(&globs.0) {
        if !present.iter().any(|name| glob.matches(name)) {
            let advice = nearest::advice(value, present.iter().map(String::as_str));
            return Err(Untested(format!(
                "no cell matches `{flag} {value}`; {advice}"
            )));
        }
    }
    cells.retain(|cell| names(cell).iter().any(|name| globs.allows(name)));
    Ok(globs)
}
