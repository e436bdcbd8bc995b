//! Makes a profile's cells: each build on each of its architectures, backends and kernels.

use clap::ValueEnum;
use indexmap::IndexMap;
use stackproof_profiler::Arch;
use wildmatch::WildMatch;

use super::{
    backend_choice::BackendChoice,
    cell::{Backend, Cell, Minors},
    file::{Matrix, Profile},
    listed::Listed,
    selectors::Selectors,
    shard::source_key,
};
use crate::{
    backend::host,
    nearest,
    subject::Choice,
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
    /// The profile's cells, on the backends and kernels that were asked for.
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
            for arch in listed.arch() {
                if profile
                    .arch
                    .as_ref()
                    .is_some_and(|wanted| !unwrapped(wanted).contains(&arch))
                {
                    continue;
                }
                let Some(mut build) = listed.cell(arch, &choice)? else {
                    continue;
                };
                build.keep_workloads(|name| allows(&profile.workloads, name));
                let builds = if listed.build.each.is_some() && self.may_want(profile, &listed, arch)
                {
                    build.for_each_minor(minors)
                } else {
                    vec![build]
                };
                let backends = self.backends(profile, &listed, arch)?;
                for build in builds.iter().filter(|build| !build.workloads.is_empty()) {
                    for ChosenBackend { backend, auto } in &backends {
                        let cell = Cell {
                            backend: backend.clone(),
                            auto: *auto,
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

    /// The profilers of the command line, or else those of the profile.
    pub(super) fn profilers(&self, matrix: &Matrix, profile: &Profile) -> Result<Choice, Untested> {
        let mut asked = Vec::new();
        for word in &self.profiler {
            // A path may hold a comma.
            if word.contains('=') {
                asked.push(word.clone());
            } else {
                asked.extend(word.split(',').map(String::from));
            }
        }
        if asked.is_empty() {
            asked.extend(profile.profilers.iter().flatten().map(Name::to_string));
        }
        matrix
            .profilers
            .choose(&asked, &matrix.folder)
            .map_err(Untested)
    }

    /// Expanding a range asks its archive, which must not happen for a build that is not wanted.
    fn may_want(&self, profile: &Profile, listed: &Listed<'_>, arch: Arch) -> bool {
        let may_match = |globs: &[String], start: &str| {
            let agrees = |glob: &String| {
                let literal = glob.split(['*', '?']).next().unwrap_or_default();
                literal.starts_with(start) || start.starts_with(literal)
            };
            globs.is_empty() || globs.iter().any(agrees)
        };
        let id = format!("{}/{}", listed.distro_name, listed.name);
        let is_distro = |glob: &String| WildMatch::new(glob).matches(listed.distro_name);
        (self.distro.is_empty() || self.distro.iter().any(is_distro))
            && (self.arch.is_empty() || self.arch.contains(&arch))
            && may_match(&self.build, listed.name)
            && may_match(&self.cell, &id)
            && may_match(profile.cells.as_deref().unwrap_or_default(), &id)
    }

    fn backends(
        &self,
        profile: &Profile,
        listed: &Listed<'_>,
        arch: Arch,
    ) -> Result<Vec<ChosenBackend>, Untested> {
        let choices = self.backend_choices(profile, listed);
        let kernels = self.kernel_names(profile, listed);
        if choices.contains(&BackendChoice::Qemu) && kernels.is_empty() {
            return Err(Untested(format!(
                "{}/{} has no kernel to boot; give one with --kernel",
                listed.distro_name, listed.name
            )));
        }
        let vms = listed.matrix.vms(&kernels, arch)?;
        // A kernel that was asked for by name can only be had in a VM.
        let auto_boots = || !self.kernel.is_empty() || !vms.is_empty() && host::prefers_qemu(arch);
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
    /// The build on one architecture, before it has a backend. There is no cell if none of the
    /// chosen profilers reads the build's language.
    fn cell(&self, arch: Arch, choice: &Choice) -> Result<Option<Cell>, Untested> {
        let language = self.language();
        let runs_own_profiler = choice.own && language.reader.is_some();
        let mut subjects = choice.subjects.clone();
        subjects.retain(|subject| subject.reads(language));
        if !runs_own_profiler && subjects.is_empty() {
            return Ok(None);
        }
        let workloads = self.workloads(runs_own_profiler);
        // The key is the same wherever the matrix lies.
        let source = Self {
            folder: "".as_ref(),
            ..*self
        }
        .source(arch)
        .ok();
        Ok(Some(Cell {
            distro: self.distro_name.clone(),
            build: self.name.clone(),
            arch,
            backend: Backend::Static,
            auto: false,
            language,
            setup: self
                .setup(arch)
                .map_err(|refusal| Untested(refusal.message))?,
            unresolved: None,
            source_key: source_key(arch, source.as_ref()),
            runs_own_profiler,
            subjects,
            all_workloads: workloads.as_slice().into(),
            workloads,
        }))
    }
}
