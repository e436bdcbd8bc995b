//! Checks what the types cannot: that each name in the matrix leads somewhere.

use std::collections::BTreeSet;

use super::{
    backend_choice::BackendChoice,
    file::{Matrix, Profile},
    flaw::Flaw,
    listed::Listed,
};
use crate::{golden, languages, nearest, values::Name, verdict::FailOn};

/// Checks the three keys that the defaults, distros, builds and profiles all have.
macro_rules! check_axes {
    ($matrix:expr, $at:expr, $owner:expr) => {
        not_empty($at, "arch", $owner.arch.as_deref())?;
        not_empty($at, "backends", $owner.backends.as_deref())?;
        let kernels = $matrix.kernels.keys().map(|name| &**name).collect();
        all_valid($at, "kernel", $owner.kernels.as_deref(), &kernels)?;
    };
}

pub(super) fn check(matrix: &Matrix) -> Result<(), Flaw> {
    check_limits(matrix)?;
    for (name, kernel) in &matrix.kernels {
        kernel
            .check()
            .map_err(|message| Flaw::at(&["kernels", name], message))?;
    }
    check_axes!(matrix, &["defaults"], matrix.defaults);
    check_distros(matrix)?;
    for listed in matrix.builds() {
        check_build(&listed)?;
    }
    let refused = matrix.profilers.check(&matrix.folder);
    refused.map_err(|(name, refusal)| Flaw::of_refusal(&["profilers", name], refusal))?;
    matrix.check_programs()?;
    check_known_failures(matrix)?;
    let names = Names::of(matrix);
    for (name, profile) in &matrix.profiles {
        check_axes!(matrix, &["profiles", name], profile);
        names.check(&["profiles", name], profile)?;
    }
    Ok(())
}

fn check_limits(matrix: &Matrix) -> Result<(), Flaw> {
    if !(256..=65_536).contains(&matrix.memory) {
        return Err(Flaw::at(&["memory"], "expected MiB, from 256 to 65536"));
    }
    for (key, seconds) in [
        ("boot", matrix.timeouts.boot),
        ("workload", matrix.timeouts.workload),
    ] {
        if seconds == 0 {
            return Err(Flaw::at(
                &["timeouts", key],
                "a timeout is at least 1 second",
            ));
        }
    }
    Ok(())
}

fn check_distros(matrix: &Matrix) -> Result<(), Flaw> {
    if matrix.distros.is_empty() {
        return Err(Flaw::at(
            &["distros"],
            "there is nothing to test; add a distro",
        ));
    }
    for (name, distro) in &matrix.distros {
        if **name == *golden::KERNELS {
            return Err(Flaw::at(
                &["distros", name],
                "the kernels' goldens have this name; choose another",
            ));
        }
        if distro.builds.is_empty() {
            return Err(Flaw::at(
                &["distros", name, "builds"],
                "there is nothing to test; add a build",
            ));
        }
        check_axes!(matrix, &["distros", name], distro);
    }
    Ok(())
}

fn check_build(listed: &Listed<'_>) -> Result<(), Flaw> {
    let at = ["distros", listed.distro_name, "builds", listed.name];
    check_axes!(listed.matrix, &at, listed.build);
    for arch in listed.arch() {
        listed
            .setup(arch)
            .map_err(|refusal| Flaw::of_refusal(&at, refusal))?;
    }
    if listed.kernels().is_none() && listed.backends().contains(&BackendChoice::Qemu) {
        return Err(Flaw::at(
            &at,
            "a VM needs a kernel; set `kernels` here, on the distro or under `defaults`",
        ));
    }
    Ok(())
}

fn check_known_failures(matrix: &Matrix) -> Result<(), Flaw> {
    for (index, known) in matrix.known.iter().enumerate() {
        if let Some(name) = known.profiler.as_deref()
            && !matrix.profilers.names().any(|valid| valid == name)
        {
            let advice = nearest::advice(name, matrix.profilers.names());
            return Err(
                Flaw::at(&["known"], format!("unknown profiler `{name}`; {advice}")).at_item(index),
            );
        }
        if known.reason.trim().is_empty() {
            return Err(Flaw::at(&["known"], "a known failure needs a reason").at_item(index));
        }
    }
    Ok(())
}

/// What a profile can name.
struct Names<'a> {
    distros: BTreeSet<&'a str>,
    builds: BTreeSet<&'a str>,
    workloads: BTreeSet<&'a str>,
    profilers: BTreeSet<&'a str>,
}

impl<'a> Names<'a> {
    fn of(matrix: &'a Matrix) -> Self {
        let built_in = languages::all()
            .iter()
            .flat_map(|language| language.workload_names());
        let of_files = matrix
            .own_workloads
            .values()
            .flatten()
            .map(|workload| workload.name.as_str());
        let of_builds = matrix
            .builds()
            .flat_map(|listed| listed.build.workloads.iter().flatten());
        let mut workloads: BTreeSet<_> = built_in.chain(of_files).collect();
        workloads.extend(of_builds.chain(matrix.programs.keys()).map(|name| &**name));
        Self {
            distros: matrix.distros.keys().map(|name| &**name).collect(),
            builds: matrix.builds().map(|listed| &**listed.name).collect(),
            workloads,
            profilers: matrix.profilers.names().collect(),
        }
    }

    fn check(&self, at: &[&str], profile: &Profile) -> Result<(), Flaw> {
        let is_lenient = profile
            .fail_on
            .is_some_and(|fail_on| fail_on.0 != FailOn::Code);
        if profile.qualify && (profile.latest || is_lenient) {
            return Err(Flaw::at(
                at,
                "`qualify` is locked and strict; remove `latest` and `fail_on`",
            ));
        }
        if profile.qualify && !profile.may_be_new.is_empty() {
            return Err(Flaw::at(
                at,
                "`qualify` needs a golden for every cell; remove `may_be_new`",
            ));
        }
        not_empty(at, "cells", profile.cells.as_deref())?;
        all_valid(
            at,
            "profiler",
            profile.profilers.as_deref(),
            &self.profilers,
        )?;
        all_valid(at, "distro", profile.distros.as_deref(), &self.distros)?;
        all_valid(at, "build", profile.builds.as_deref(), &self.builds)?;
        all_valid(
            at,
            "workload",
            profile.workloads.as_deref(),
            &self.workloads,
        )
    }
}

fn not_empty<T>(at: &[&str], key: &str, list: Option<&[T]>) -> Result<(), Flaw> {
    match list {
        Some([]) => Err(Flaw::at(
            &[at, &[key]].concat(),
            "the list is empty; name at least one",
        )),
        _ => Ok(()),
    }
}

/// Checks the list under the plural of `kind`.
fn all_valid(
    at: &[&str],
    kind: &str,
    names: Option<&[Name]>,
    valid: &BTreeSet<&str>,
) -> Result<(), Flaw> {
    let key = format!("{kind}s");
    not_empty(at, &key, names)?;
    let mut names = names.unwrap_or_default().iter().enumerate();
    let Some((index, name)) = names.find(|(_, name)| !valid.contains(&***name)) else {
        return Ok(());
    };
    let advice = nearest::advice(name, valid.iter().copied());
    Err(Flaw::at(
        &[at, &[&key]].concat(),
        format!("unknown {kind} `{name}`; {advice}"),
    )
    .at_item(index))
}
