//! Makes a profile's cells: each build on each of its architectures, backends and kernels.

use clap::ValueEnum;
use indexmap::IndexMap;
use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{
    Backend, BackendChoice, Cell, Listed, Matrix, Minors, Name, Profile, Selectors, values,
};
use crate::{backend::host, nearest, verdict::Untested};

const MAX_CELLS: usize = 100_000;

impl Selectors {
    /// Expanding a range asks its archive, which must not happen for a build that is not wanted.
    fn may_want(&self, profile: &Profile, listed: &Listed<'_>, arch: Arch) -> bool {
        let may_match = |globs: &[String], start: &str| {
            let literal =
                |glob: &String| glob.split(['*', '?']).next().unwrap_or_default().to_owned();
            globs.is_empty()
                || globs
                    .iter()
                    .map(literal)
                    .any(|literal| literal.starts_with(start) || start.starts_with(&literal))
        };
        let id = format!("{}/{}", listed.distro_name, listed.name);
        let distro = self.distro.is_empty()
            || self
                .distro
                .iter()
                .any(|glob| WildMatch::new(glob).matches(listed.distro_name));
        distro
            && (self.arch.is_empty() || self.arch.contains(&arch))
            && may_match(&self.build, listed.name)
            && may_match(&self.cell, &id)
            && may_match(profile.cells.as_deref().unwrap_or_default(), &id)
    }

    pub(super) fn replaces_backends(&self) -> bool {
        !self.backend.is_empty() || !self.kernel.is_empty()
    }

    /// The profile's cells, on the backends and kernels that were asked for.
    pub(super) fn expand(
        &self,
        matrix: &Matrix,
        profile: &Profile,
        minors: Minors<'_>,
    ) -> Result<Vec<Cell>, Untested> {
        let has = |names: &Option<Vec<Name>>, name: &str| {
            names
                .as_ref()
                .is_none_or(|names| names.iter().any(|listed| **listed == *name))
        };
        let of_profile: Vec<_> = profile
            .profilers
            .iter()
            .flatten()
            .map(Name::to_string)
            .collect();
        // A path may hold a comma.
        let asked = self.profiler.iter().flat_map(|word| {
            if word.contains('=') {
                vec![word.clone()]
            } else {
                word.split(',').map(String::from).collect()
            }
        });
        let choice = matrix
            .choose(&if self.profiler.is_empty() {
                of_profile
            } else {
                asked.collect()
            })
            .map_err(Untested)?;
        let mut cells = IndexMap::<String, Cell>::new();
        for listed in matrix.builds() {
            if !has(&profile.distros, listed.distro_name) || !has(&profile.builds, listed.name) {
                continue;
            }
            let runtime = listed.build.runtime.0;
            let profilers: Vec<_> = choice
                .others
                .iter()
                .filter(|other| other.runtimes.contains(&runtime))
                .cloned()
                .collect();
            if !choice.own && profilers.is_empty() {
                continue;
            }
            let wanted = |arch: &Arch| {
                profile
                    .arch
                    .as_ref()
                    .is_none_or(|all| values(all).contains(arch))
            };
            for arch in listed.arch().into_iter().filter(wanted) {
                let setup = listed
                    .setup(arch)
                    .map_err(|(_, message)| Untested(message))?;
                let mut whole = Cell {
                    distro: listed.distro_name.clone(),
                    build: listed.name.clone(),
                    arch,
                    backend: Backend::Static,
                    auto: false,
                    runtime,
                    setup,
                    own: choice.own,
                    profilers: profilers.clone(),
                    unresolved: None,
                    source_key: listed.source_key(arch),
                    workloads: listed.workloads(matrix.workloads(runtime), choice.own),
                    has_all_workloads: true,
                };
                whole.keep_workloads(|name| has(&profile.workloads, name));
                let expands = listed.build.each.is_some() && self.may_want(profile, &listed, arch);
                let builds = if expands {
                    whole.for_each_minor(minors)
                } else {
                    vec![whole]
                };
                let cell_backends = self.cell_backends(matrix, profile, &listed, arch)?;
                for build in builds.iter().filter(|build| !build.workloads.is_empty()) {
                    for (backend, auto) in cell_backends.iter().cloned() {
                        let cell = Cell {
                            backend,
                            auto,
                            ..build.clone()
                        };
                        cells.entry(cell.id()).or_insert(cell);
                    }
                }
            }
            if cells.len() > MAX_CELLS {
                return Err(Untested(format!(
                    "the matrix has more than {MAX_CELLS} cells; split it"
                )));
            }
        }
        Ok(cells.into_values().collect())
    }

    /// Each with whether `auto` chose it.
    fn cell_backends(
        &self,
        matrix: &Matrix,
        profile: &Profile,
        listed: &Listed<'_>,
        arch: Arch,
    ) -> Result<Vec<(Backend, bool)>, Untested> {
        let backends = match (self.backend.as_slice(), &profile.backends) {
            ([], Some(backends)) => values(backends),
            // Which cells a nightly or a qualification has must not depend on the machine.
            ([], None) if profile.latest || profile.qualify => listed
                .backends()
                .into_iter()
                .map(|own| {
                    if own == BackendChoice::Auto {
                        BackendChoice::Qemu
                    } else {
                        own
                    }
                })
                .collect(),
            ([], None) => listed.backends(),
            (asked, _) => asked.to_vec(),
        };
        let own = profile
            .kernels
            .as_deref()
            .or(listed.kernels())
            .unwrap_or_default();
        let kernels: Vec<&str> = match self.kernel.as_slice() {
            [] => own.iter().map(|name| &**name).collect(),
            asked => asked.iter().map(String::as_str).collect(),
        };

        if backends.contains(&BackendChoice::Qemu) && kernels.is_empty() {
            let (distro, build) = (listed.distro_name, listed.name);
            return Err(Untested(format!(
                "{distro}/{build} has no kernel to boot; give one with --kernel"
            )));
        }
        let mut vms = Vec::new();
        for asked in kernels {
            let (name, kernel) = matrix.kernels.get_key_value(asked).ok_or_else(|| {
                let advice = nearest::advice(asked, matrix.kernels.keys().map(|name| &**name));
                Untested(format!("the matrix has no kernel `{asked}`; {advice}"))
            })?;
            vms.extend(
                kernel
                    .source(&matrix.folder, arch)
                    .map(|kernel| Backend::Qemu {
                        name: name.clone(),
                        kernel,
                    }),
            );
        }
        // A kernel that was asked for by name can only be had in a VM.
        let auto_boots = || !self.kernel.is_empty() || !vms.is_empty() && host::prefers_qemu(arch);
        let in_order = BackendChoice::value_variants()
            .iter()
            .filter(|backend| backends.contains(backend));
        let cell_backends = in_order.flat_map(|&backend| {
            let chosen = match backend {
                BackendChoice::Qemu => vms.clone(),
                BackendChoice::Auto if auto_boots() => vms.clone(),
                BackendChoice::Docker | BackendChoice::Auto => vec![Backend::Docker],
                BackendChoice::Static => vec![Backend::Static],
            };
            chosen
                .into_iter()
                .map(move |chosen| (chosen, backend == BackendChoice::Auto))
        });
        Ok(cell_backends.collect())
    }
}
