//! Checks what the types cannot: that each name in the matrix leads somewhere.

use std::collections::BTreeSet;

use stackproof_guest::Workload;
use stackproof_profiler::Runtime;

use super::{BackendChoice, Listed, Matrix, Name, Profile};
use crate::{golden, nearest, results::OUR_PROFILER, verdict::FailOn, yaml::Step};

pub struct Flaw {
    pub place: Vec<Step>,
    pub message: String,
}

pub fn flaw(keys: &[&str], message: impl AsRef<str>) -> Flaw {
    let message = format!("{}: {}", keys.join("."), message.as_ref());
    Flaw {
        place: keys.iter().map(Step::key).collect(),
        message,
    }
}

impl Flaw {
    pub fn at_item(mut self, index: usize) -> Self {
        self.place.push(Step::Item(index));
        self
    }
}

pub fn check(matrix: &Matrix) -> Result<(), Flaw> {
    if !(256..=65_536).contains(&matrix.memory) {
        return Err(flaw(&["memory"], "expected MiB, from 256 to 65536"));
    }
    for (key, seconds) in [
        ("boot", matrix.timeouts.boot),
        ("workload", matrix.timeouts.workload),
    ] {
        if seconds == 0 {
            return Err(flaw(&["timeouts", key], "a timeout is at least 1 second"));
        }
    }
    let kernels: BTreeSet<&str> = matrix.kernels.keys().map(|name| &**name).collect();
    // The same three keys are on four types.
    macro_rules! check_axes {
        ($at:expr, $owner:expr) => {
            not_empty($at, "arch", $owner.arch.as_deref())?;
            not_empty($at, "backends", $owner.backends.as_deref())?;
            known($at, "kernel", $owner.kernels.as_deref(), &kernels)?;
        };
    }

    for (name, kernel) in &matrix.kernels {
        kernel
            .check()
            .map_err(|message| flaw(&["kernels", name], message))?;
    }
    check_axes!(&["defaults"], matrix.defaults);
    if matrix.distros.is_empty() {
        return Err(flaw(&["distros"], "there is nothing to test; add a distro"));
    }
    for (name, distro) in &matrix.distros {
        if **name == *golden::KERNELS {
            return Err(flaw(
                &["distros", name],
                "the kernels' goldens have this name; choose another",
            ));
        }
        if distro.builds.is_empty() {
            return Err(flaw(
                &["distros", name, "builds"],
                "there is nothing to test; add a build",
            ));
        }
        check_axes!(&["distros", name], distro);
    }
    for listed in matrix.builds() {
        let at = ["distros", listed.distro_name, "builds", listed.name];
        check_axes!(&at, listed.build);
        check_build(&at, &listed)?;
    }
    for (name, entry) in &matrix.profilers {
        let refusal = (**name == *OUR_PROFILER).then(|| {
            (
                None,
                "stackproof's own profiler has this name; choose another".into(),
            )
        });
        let resolved = refusal.map_or_else(|| entry.resolve(name, &matrix.folder), Err);
        resolved.map_err(|(key, message)| {
            flaw(&[&["profilers", name], key.as_slice()].concat(), message)
        })?;
    }
    let profilers: BTreeSet<_> = matrix.profiler_names().collect();
    for (index, entry) in matrix.known.iter().enumerate() {
        let unknown = |name| {
            flaw(
                &["known"],
                format!(
                    "unknown profiler `{name}`; {}",
                    nearest::advice(name, profilers.iter().copied())
                ),
            )
        };
        entry
            .profiler
            .as_deref()
            .filter(|name| !profilers.contains(name))
            .map_or(Ok(()), |name| Err(unknown(name).at_item(index)))?;
    }
    for (name, profile) in &matrix.profiles {
        known(
            &["profiles", name],
            "profiler",
            profile.profilers.as_deref(),
            &profilers,
        )?;
    }
    if let Some(index) = matrix
        .known
        .iter()
        .position(|known| known.reason.trim().is_empty())
    {
        return Err(flaw(&["known"], "a known failure needs a reason").at_item(index));
    }
    let known = Names::of(matrix);
    for (name, profile) in &matrix.profiles {
        check_axes!(&["profiles", name], profile);
        known.check(&["profiles", name], profile)?;
    }
    Ok(())
}

fn check_build(at: &[&str], listed: &Listed<'_>) -> Result<(), Flaw> {
    for arch in listed.arch() {
        listed
            .setup(arch)
            .map_err(|(key, message)| flaw(&[at, key.as_slice()].concat(), message))?;
    }
    if listed.kernels().is_none() && listed.backends().contains(&BackendChoice::Qemu) {
        return Err(flaw(
            at,
            "a VM needs a kernel; set `kernels` here, on the distro or under `defaults`",
        ));
    }
    Ok(())
}

/// What a profile can name.
struct Names<'a> {
    distros: BTreeSet<&'a str>,
    builds: BTreeSet<&'a str>,
    workloads: Vec<Workload>,
}

impl<'a> Names<'a> {
    fn of(matrix: &'a Matrix) -> Self {
        Self {
            distros: matrix.distros.keys().map(|name| &**name).collect(),
            builds: matrix.builds().map(|listed| &**listed.name).collect(),
            workloads: Runtime::ALL
                .into_iter()
                .flat_map(|runtime| matrix.workloads(runtime))
                .chain(
                    matrix
                        .builds()
                        .flat_map(|listed| listed.workloads(Vec::new(), false)),
                )
                .collect(),
        }
    }

    fn check(&self, at: &[&str], profile: &Profile) -> Result<(), Flaw> {
        let workloads = self
            .workloads
            .iter()
            .map(|workload| workload.name.as_str())
            .collect();
        if profile.qualify
            && (profile.latest
                || profile
                    .fail_on
                    .is_some_and(|strictness| strictness.0 != FailOn::Code))
        {
            return Err(flaw(
                at,
                "`qualify` is locked and strict; remove `latest` and `fail_on`",
            ));
        }
        not_empty(at, "cells", profile.cells.as_deref())?;
        known(at, "distro", profile.distros.as_deref(), &self.distros)?;
        known(at, "build", profile.builds.as_deref(), &self.builds)?;
        known(at, "workload", profile.workloads.as_deref(), &workloads)
    }
}

fn not_empty<T>(at: &[&str], key: &str, list: Option<&[T]>) -> Result<(), Flaw> {
    match list {
        Some([]) => Err(flaw(
            &[at, &[key]].concat(),
            "the list is empty; name at least one",
        )),
        _ => Ok(()),
    }
}

/// Checks the list under the plural of `kind`.
fn known(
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
    Err(flaw(
        &[at, &[&key]].concat(),
        format!("unknown {kind} `{name}`; {advice}"),
    )
    .at_item(index))
}
