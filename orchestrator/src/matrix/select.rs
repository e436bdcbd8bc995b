//! Turns a matrix, a profile and the command line's selectors into cells.

use std::collections::BTreeSet;

use clap::ValueEnum;
use indexmap::IndexMap;
use stackproof_images::{Policy, Source};
use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{Backend, Cell, Listed, Matrix, Name, Profile, Venue, values};
use crate::{
    backend::host,
    nearest,
    results::CellResult,
    verdict::{FailOn, Untested},
};

const DEFAULT_PROFILE: &str = "smoke";
const MAX_CELLS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Selectors (repeat a flag, or put commas between its values)")]
pub struct Selectors {
    /// Start from one of the matrix's profiles
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Keep these distros
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    distro: Vec<String>,
    /// Keep these builds
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    build: Vec<String>,
    /// Keep these architectures: x86_64, aarch64
    #[arg(long, value_delimiter = ',')]
    arch: Vec<Arch>,
    /// Use these backends in place of the matrix's; static boots no VM
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    backend: Vec<Backend>,
    /// Use these of the matrix's kernels in place of each build's own
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    kernel: Vec<String>,
    /// Keep these workloads
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    workload: Vec<String>,
    /// Keep the cells whose id matches, such as '*/ruby*/aarch64/*'
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    cell: Vec<String>,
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
        if self == Self::default() {
            Self { profile: Some(DEFAULT_PROFILE.to_owned()), ..self }
        } else {
            self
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
        let given = flags.into_iter().filter(|(_, value)| !value.is_empty());
        given.flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    /// Those of an earlier run's cells that the selectors keep.
    pub fn among(&self, mut cells: Vec<CellResult>) -> Result<Vec<CellResult>, Untested> {
        self.keep(&mut cells, |cell| {
            [cell.distro.to_string(), cell.build.to_string(), cell.arch.to_string(), cell.id.clone()]
        })?;
        if cells.is_empty() { Err(Untested("those results have no cell".into())) } else { Ok(cells) }
    }

    /// `names` gives a cell's distro, build, architecture and id.
    fn keep<T>(&self, cells: &mut Vec<T>, names: impl Fn(&T) -> [String; 4]) -> Result<(), Untested> {
        let arch: Vec<_> = self.arch.iter().map(Arch::to_string).collect();
        let flags =
            [("--distro", &self.distro), ("--build", &self.build), ("--arch", &arch), ("--cell", &self.cell)];
        let mut given = flags.into_iter().enumerate().filter(|(_, (_, values))| !values.is_empty());
        given.try_for_each(|(index, (flag, values))| {
            keep(cells, flag, values, |cell| vec![names(cell)[index].clone()]).map(drop)
        })
    }

    /// The profile alone, with no other selector.
    pub fn only_profile(&self) -> Self {
        Self { profile: self.profile.clone(), ..Self::default() }
    }

    /// What the profile asks for, unless the command line says otherwise.
    pub fn policy(&self, matrix: &Matrix) -> Policy {
        match self.profile.as_deref().and_then(|name| matrix.profiles.get(name)) {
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
            return Err(Untested("no build has all that the profile and the kernel ask for".into()));
        }

        // An id ends in its backend and kernel, which the command line may have replaced.
        let globs = profile.cells.iter().flatten().map(|glob| match glob.rsplit_once('/') {
            Some((start, _)) if glob.matches('/').count() == 3 && self.replaces_venues() => {
                format!("{start}/*")
            }
            _ => glob.clone(),
        });
        keep(&mut cells, "cells:", &globs.collect::<Vec<_>>(), |cell| vec![cell.id()])?;
        self.keep(&mut cells, |cell| {
            [cell.distro.to_string(), cell.build.to_string(), cell.arch.to_string(), cell.id()]
        })?;
        let names = |cell: &Cell| cell.workloads.iter().map(|workload| workload.name.clone()).collect();
        let wanted = keep(&mut cells, "--workload", &self.workload, names)?;
        for cell in &mut cells {
            cell.keep_workloads(|name| wanted.allows(name));
        }
        let taken: BTreeSet<_> = cells.iter().map(|cell| (&cell.distro, &cell.build)).collect();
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

    /// Expanding a range asks its archive, which must not happen for a build that is not wanted.
    fn may_want(&self, profile: &Profile, listed: &Listed<'_>, arch: Arch) -> bool {
        let may_match = |globs: &[String], start: &str| {
            let literal = |glob: &String| glob.split(['*', '?']).next().unwrap_or_default().to_owned();
            globs.is_empty()
                || globs
                    .iter()
                    .map(literal)
                    .any(|literal| literal.starts_with(start) || start.starts_with(&literal))
        };
        let id = format!("{}/{}", listed.distro_name, listed.name);
        let distro = self.distro.is_empty()
            || self.distro.iter().any(|glob| WildMatch::new(glob).matches(listed.distro_name));
        distro
            && (self.arch.is_empty() || self.arch.contains(&arch))
            && may_match(&self.build, listed.name)
            && may_match(&self.cell, &id)
            && may_match(profile.cells.as_deref().unwrap_or_default(), &id)
    }

    fn replaces_venues(&self) -> bool {
        !self.backend.is_empty() || !self.kernel.is_empty()
    }

    /// The profile's cells, on the backends and kernels that were asked for.
    fn expand(&self, matrix: &Matrix, profile: &Profile, minors: Minors<'_>) -> Result<Vec<Cell>, Untested> {
        let has = |names: &Option<Vec<Name>>, name: &str| {
            names.as_ref().is_none_or(|names| names.iter().any(|listed| **listed == *name))
        };
        let mut cells = IndexMap::<String, Cell>::new();
        for listed in matrix.builds() {
            if !has(&profile.distros, listed.distro_name) || !has(&profile.builds, listed.name) {
                continue;
            }
            let runtime = listed.build.runtime.0;
            let wanted = |arch: &Arch| profile.arch.as_ref().is_none_or(|all| values(all).contains(arch));
            for arch in listed.arch().into_iter().filter(wanted) {
                let setup = listed.setup(arch).map_err(|(_, message)| Untested(message))?;
                let mut whole = Cell {
                    distro: listed.distro_name.clone(),
                    build: listed.name.clone(),
                    arch,
                    venue: Venue::Static,
                    auto: false,
                    runtime,
                    setup,
                    unresolved: None,
                    source_key: listed.source_key(arch),
                    workloads: matrix.workloads(runtime),
                    has_all_workloads: true,
                };
                whole.keep_workloads(|name| has(&profile.workloads, name));
                let expands = listed.build.each.is_some() && self.may_want(profile, &listed, arch);
                let builds = if expands { whole.for_each_minor(minors) } else { vec![whole] };
                let venues = self.venues(matrix, profile, &listed, arch)?;
                for build in builds.iter().filter(|build| !build.workloads.is_empty()) {
                    for (venue, auto) in venues.iter().cloned() {
                        let cell = Cell { venue, auto, ..build.clone() };
                        cells.entry(cell.id()).or_insert(cell);
                    }
                }
            }
            if cells.len() > MAX_CELLS {
                return Err(Untested(format!("the matrix has more than {MAX_CELLS} cells; split it")));
            }
        }
        Ok(cells.into_values().collect())
    }

    /// Each with whether `auto` chose it.
    fn venues(
        &self,
        matrix: &Matrix,
        profile: &Profile,
        listed: &Listed<'_>,
        arch: Arch,
    ) -> Result<Vec<(Venue, bool)>, Untested> {
        let backends = match (self.backend.as_slice(), &profile.backends) {
            ([], Some(backends)) => values(backends),
            ([], None) => listed.backends(),
            (asked, _) => asked.to_vec(),
        };
        let own = profile.kernels.as_deref().or(listed.kernels()).unwrap_or_default();
        let kernels: Vec<&str> = match self.kernel.as_slice() {
            [] => own.iter().map(|name| &**name).collect(),
            asked => asked.iter().map(String::as_str).collect(),
        };

        if backends.contains(&Backend::Qemu) && kernels.is_empty() {
            let (distro, build) = (listed.distro_name, listed.name);
            return Err(Untested(format!("{distro}/{build} has no kernel to boot; give one with --kernel")));
        }
        let mut vms = Vec::new();
        for asked in kernels {
            let (name, kernel) = matrix.kernels.get_key_value(asked).ok_or_else(|| {
                let advice = nearest::advice(asked, matrix.kernels.keys().map(|name| &**name));
                Untested(format!("the matrix has no kernel `{asked}`; {advice}"))
            })?;
            vms.extend(
                kernel.source(&matrix.folder, arch).map(|kernel| Venue::Qemu { name: name.clone(), kernel }),
            );
        }
        // A kernel that was asked for by name can only be had in a VM.
        let auto_boots = || !self.kernel.is_empty() || !vms.is_empty() && host::prefers_qemu(arch);
        let in_order = Backend::value_variants().iter().filter(|backend| backends.contains(backend));
        let venues = in_order.flat_map(|&backend| {
            let venues = match backend {
                Backend::Qemu => vms.clone(),
                Backend::Auto if auto_boots() => vms.clone(),
                Backend::Docker | Backend::Auto => vec![Venue::Docker],
                Backend::Static => vec![Venue::Static],
            };
            venues.into_iter().map(move |venue| (venue, backend == Backend::Auto))
        });
        Ok(venues.collect())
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
            return Err(Untested(format!("no cell matches `{flag} {value}`; {advice}")));
        }
    }
    cells.retain(|cell| names(cell).iter().any(|name| globs.allows(name)));
    Ok(globs)
}
