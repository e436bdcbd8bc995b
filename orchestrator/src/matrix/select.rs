//! Turns a matrix, a profile and the command line's selectors into cells.

use std::collections::BTreeSet;

use clap::ValueEnum;
use indexmap::IndexMap;
use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{Backend, Cell, Listed, Matrix, Name, Profile, Venue, values};
use crate::{
    backend::host,
    nearest,
    verdict::{FailOn, Untested},
};

const DEFAULT_PROFILE: &str = "smoke";
const MAX_CELLS: usize = 100_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Selectors (repeat a flag, or put commas between its values)")]
pub struct Selectors {
    /// Start from one of the matrix's profiles
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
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
}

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

    pub fn select(&self, matrix: &Matrix) -> Result<Selection, Untested> {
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
        let mut cells = self.expand(matrix, profile)?;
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
        let arch: Vec<_> = self.arch.iter().map(Arch::to_string).collect();
        keep(&mut cells, "--distro", &self.distro, |cell| vec![cell.distro.to_string()])?;
        keep(&mut cells, "--build", &self.build, |cell| vec![cell.build.to_string()])?;
        keep(&mut cells, "--arch", &arch, |cell| vec![cell.arch.to_string()])?;
        keep(&mut cells, "--cell", &self.cell, |cell| vec![cell.id()])?;
        let names = |cell: &Cell| cell.workloads.iter().map(|workload| workload.name.clone()).collect();
        let wanted = keep(&mut cells, "--workload", &self.workload, names)?;
        for cell in &mut cells {
            cell.keep_workloads(|name| wanted.allows(name));
        }
        Ok(Selection { cells, fail_on: profile.fail_on.map(|keyword| keyword.0).unwrap_or_default() })
    }

    fn replaces_venues(&self) -> bool {
        !self.backend.is_empty() || !self.kernel.is_empty()
    }

    /// The profile's cells, on the backends and kernels that were asked for.
    fn expand(&self, matrix: &Matrix, profile: &Profile) -> Result<Vec<Cell>, Untested> {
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
                for (venue, auto) in self.venues(matrix, profile, &listed, arch)? {
                    let mut cell = Cell {
                        distro: listed.distro_name.clone(),
                        build: listed.name.clone(),
                        arch,
                        venue,
                        auto,
                        runtime,
                        setup: setup.clone(),
                        workloads: matrix.workloads(runtime),
                        has_all_workloads: true,
                    };
                    cell.keep_workloads(|name| has(&profile.workloads, name));
                    if !cell.workloads.is_empty() {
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
fn keep(
    cells: &mut Vec<Cell>,
    flag: &str,
    values: &[String],
    names: impl Fn(&Cell) -> Vec<String>,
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
