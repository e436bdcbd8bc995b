//! Makes a profile's cells: each build on each of its architectures, backends and kernels.

use clap::ValueEnum;
use indexmap::IndexMap;
use stackproof_guest::Mode;
use stackproof_profiler::Arch;

use super::{
    backend_choice::BackendChoice,
    cell::{Backend, Cell, Minors},
    file::{Matrix, Profile},
    listed::Listed,
    selectors::{Selectors, any_matches, may_match},
    shard::source_key,
};
use crate::{
    backend::host,
    nearest,
    subject::{Choice, OWN_PROFILER},
    values::{Name, unwrapped},
    verdict::Untested,
};

const MAX_CELLS: usize = 100_000;

/// A backend of a cell, and whether `auto` chose it.
struct ChosenBackend {
    backend: Backend,
    auto: bool,
}

impl Selectors {
    /// The profile's cells, on the backends and kernels that were asked for. The cells that none of
    /// the chosen profilers reads are among them.
    pub(super) fn expand(
        &self,
        matrix: &Matrix,
        profile: &Profile,
        minors: Minors<'_>,
    ) -> Result<Vec<Cell>, Untested> {
        let choice = self.profilers(matrix, profile)?;
        let mut cells = IndexMap::<String, Cell>::new();
        for listed in matrix.builds() {
            if !allows(&profile.distros, listed.distro_name)
                || !allows(&profile.builds, listed.name)
            {
                continue;
            }
            let mut architectures = listed.arch();
            if let Some(wanted) = &profile.arch {
                architectures.retain(|arch| unwrapped(wanted).contains(arch));
            }
            for arch in architectures {
                let build = listed.cell(arch, &choice)?;
                for cell in self.cells_of(build, profile, &listed, minors)? {
                    cells.entry(cell.id()).or_insert(cell);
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

    /// Puts a build on each of its backends, once for each of its minor versions.
    fn cells_of(
        &self,
        mut build: Cell,
        profile: &Profile,
        listed: &Listed<'_>,
        minors: Minors<'_>,
    ) -> Result<Vec<Cell>, Untested> {
        build.keep_workloads(|name| allows(&profile.workloads, name));
        let will_run = build.has_a_profiler();
        let backends = match self.backends(profile, listed, &build) {
            Err(_) if !will_run => Vec::new(),
            backends => backends?,
        };
        let is_range = listed.build.each.is_some();
        let builds = if will_run && is_range && self.may_want(profile, listed, build.arch) {
            build.for_each_minor(minors)
        } else {
            vec![build]
        };
        let mut cells = Vec::new();
        for build in &builds {
            for ChosenBackend { backend, auto } in &backends {
                let mut cell = Cell {
                    backend: backend.clone(),
                    auto: *auto,
                    ..build.clone()
                };
                self.add_programs(listed.matrix, &mut cell, |name| {
                    allows(&profile.workloads, name)
                });
                cells.push(cell);
            }
        }
        cells.retain(|cell| !cell.workloads.is_empty());
        Ok(cells)
    }

    /// Expanding a range asks its archive, which must not happen for a build that is not wanted.
    fn may_want(&self, profile: &Profile, listed: &Listed<'_>, arch: Arch) -> bool {
        let may_allow = |globs: &[String], start: &str| {
            globs.is_empty() || globs.iter().any(|glob| may_match(glob, start))
        };
        let id = format!("{}/{}", listed.distro_name, listed.name);
        any_matches(&self.distro, listed.distro_name)
            && (self.arch.is_empty() || self.arch.contains(&arch))
            && may_allow(&self.build, listed.name)
            && may_allow(&self.cell, &id)
            && may_allow(profile.cells.as_deref().unwrap_or_default(), &id)
    }

    fn backends(
        &self,
        profile: &Profile,
        listed: &Listed<'_>,
        build: &Cell,
    ) -> Result<Vec<ChosenBackend>, Untested> {
        let arch = build.arch;
        let choices = self.backend_choices(profile, listed);
        let kernels = self.kernel_names(profile, listed);
        if choices.contains(&BackendChoice::Qemu) && kernels.is_empty() {
            return Err(Untested(format!(
                "{}/{} has no kernel to boot; give one with --kernel",
                listed.distro_name, listed.name
            )));
        }
        let vms = listed.matrix.vms(&kernels, arch)?;
        // A kernel that was asked for by name can only be had in a VM, and so can a whole system.
        let samples_a_system = build
            .subjects
            .iter()
            .any(|it| it.commands.mode == Mode::System);
        let prefers_qemu = || samples_a_system || host::prefers_qemu(arch);
        let auto_boots = || !self.kernel.is_empty() || !vms.is_empty() && prefers_qemu();
        let mut chosen = Vec::new();
        for choice in BackendChoice::value_variants()
            .iter()
            .filter(|choice| choices.contains(choice))
        {
            let backends = match choice {
                BackendChoice::Qemu => vms.clone(),
                BackendChoice::Auto if auto_boots() => vms.clone(),
                BackendChoice::Docker | BackendChoice::Auto => vec![Backend::Docker],
                BackendChoice::Static => vec![Backend::Static],
            };
            let auto = *choice == BackendChoice::Auto;
            chosen.extend(
                backends
                    .into_iter()
                    .map(|backend| ChosenBackend { backend, auto }),
            );
        }
        Ok(chosen)
    }

    fn backend_choices(&self, profile: &Profile, listed: &Listed<'_>) -> Vec<BackendChoice> {
        if !self.backend.is_empty() {
            return self.backend.clone();
        }
        if let Some(of_profile) = &profile.backends {
            return unwrapped(of_profile);
        }
        let mut choices = listed.backends();
        // Which cells a nightly or a qualification has must not depend on the machine.
        if profile.latest || profile.qualify {
            for choice in choices
                .iter_mut()
                .filter(|choice| **choice == BackendChoice::Auto)
            {
                *choice = BackendChoice::Qemu;
            }
        }
        choices
    }

    fn kernel_names(&self, profile: &Profile, listed: &Listed<'_>) -> Vec<String> {
        if !self.kernel.is_empty() {
            return self.kernel.clone();
        }
        let names = profile
            .kernels
            .as_deref()
            .or(listed.kernels())
            .unwrap_or_default();
        names.iter().map(Name::to_string).collect()
    }
}

/// A profile that lists no names allows all.
fn allows(names: &Option<Vec<Name>>, name: &str) -> bool {
    names
        .as_ref()
        .is_none_or(|names| names.iter().any(|listed| **listed == *name))
}

impl Matrix {
    /// A VM for each of these kernels that there is for the architecture.
    fn vms(&self, kernels: &[String], arch: Arch) -> Result<Vec<Backend>, Untested> {
        let mut vms = Vec::new();
        for asked in kernels {
            let (name, entry) = self.kernels.get_key_value(asked.as_str()).ok_or_else(|| {
                let advice = nearest::advice(asked, self.kernels.keys().map(|name| &**name));
                Untested(format!("the matrix has no kernel `{asked}`; {advice}"))
            })?;
            if let Some(kernel) = entry.source(&self.folder, arch) {
                vms.push(Backend::Qemu {
                    name: name.clone(),
                    kernel,
                });
            }
        }
        Ok(vms)
    }
}

impl Listed<'_> {
    /// The build on one architecture, before it has a backend.
    fn cell(&self, arch: Arch, choice: &Choice) -> Result<Cell, Untested> {
        let language = self.language();
        let runs_own_profiler = choice.own && language.reader.is_some();
        let mut unread_by = Vec::new();
        if choice.own && !runs_own_profiler {
            unread_by.push(OWN_PROFILER.to_owned());
        }
        let mut subjects = Vec::new();
        for subject in &choice.subjects {
            if subject.reads(language) {
                subjects.push(subject.clone());
            } else {
                unread_by.push(subject.name().to_owned());
            }
        }
        let workloads = self.workloads(runs_own_profiler);
        // The key is the same wherever the matrix lies.
        let source = Self {
            folder: "".as_ref(),
            ..*self
        }
        .source(arch)
        .ok();
        Ok(Cell {
            distro: self.distro_name.clone(),
            build: self.name.clone(),
            arch,
            backend: Backend::Static,
            auto: false,
            language,
            setup: self
                .setup(arch)
                .map_err(|refusal| Untested(refusal.message))?,
            suite: self.suite().map_err(|refusal| Untested(refusal.message))?,
            unresolved: None,
            source_key: source_key(arch, source.as_ref()),
            runs_own_profiler,
            subjects,
            unread_by,
            all_workloads: workloads.as_slice().into(),
            workloads,
            programs: self
                .programs()
                .map_err(|refusal| Untested(refusal.message))?,
        })
    }
}
