//! Finds the builds that satisfy match specs on a guest, whatever this host has.

use std::collections::HashSet;
use std::time::Duration;

use rattler_conda_types::package::BuildString;
use rattler_conda_types::{GenericVirtualPackage, PackageName, RepoDataRecord, Version};
use rattler_solve::resolvo::Solver;
use rattler_solve::{SolveError, SolverImpl, SolverTask};

use super::error::{CondaError, Result};
use super::repodata::Repodata;
use super::spec::Spec;

const DEADLINE: Duration = Duration::from_mins(2);
/// The oldest kernel that guests boot.
const LINUX: &str = "5.10";

pub(super) fn solve(
    repodata: &Repodata<'_>,
    specs: &[Spec],
    glibc: &Version,
) -> Result<Vec<RepoDataRecord>> {
    // The solver would say so too, but without naming what the channel does have.
    specs
        .iter()
        .try_for_each(|spec| repodata.matching(spec).map(drop))?;
    let candidates = candidates(repodata, specs)?;
    let task = SolverTask {
        specs: specs.iter().map(|spec| spec.matcher.clone()).collect(),
        virtual_packages: virtual_packages(glibc),
        timeout: Some(DEADLINE),
        ..SolverTask::from_iter([&candidates])
    };
    let solution = Solver.solve(task).map_err(|error| CondaError::Unsolvable {
        specs: Vec::from_iter(specs.iter().map(|spec| spec.text.as_str())).join("; "),
        subdir: repodata.channel.subdir,
        cause: match error {
            SolveError::Unsolvable(reasons) => {
                format!("The solver says:\n{}", reasons.join("\n").trim_end())
            }
            SolveError::Cancelled => format!("The solver gave up after {DEADLINE:?}"),
            other => other.to_string(),
        },
    })?;
    Ok(solution.records)
}

/// Returns every build of every package that the specs can lead to.
fn candidates(repodata: &Repodata<'_>, specs: &[Spec]) -> Result<Vec<RepoDataRecord>> {
    let mut pending = Vec::from_iter(specs.iter().map(|spec| spec.name.clone()));
    let mut seen = HashSet::new();
    let mut records = Vec::new();
    while let Some(name) = pending.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        for mut record in repodata.named(&name)? {
            record.package_record.depends.retain(|dependency| {
                let name = PackageName::normalized_name_from_matchspec_str(dependency);
                let needed = !is_build_tool(&name, repodata.channel.subdir);
                if needed && !seen.contains(name.as_ref()) {
                    pending.push(name.into_owned());
                }
                needed
            });
            records.push(record);
        }
    }
    Ok(records)
}

/// conda-forge names compilers, linkers and sysroots after their target, as in `gcc_impl_linux-64`.
fn is_build_tool(name: &str, subdir: &str) -> bool {
    name == "pip"
        || name
            .strip_suffix(subdir)
            .is_some_and(|tool| tool.ends_with('_'))
}

fn virtual_packages(glibc: &Version) -> Vec<GenericVirtualPackage> {
    let package = |(name, version): (&str, Option<Version>)| {
        let name = PackageName::new_unchecked(name);
        let build_string = BuildString::new_unchecked("0");
        Some(GenericVirtualPackage {
            name,
            version: version?,
            build_string,
        })
    };
    let guest = [
        ("__glibc", Some(glibc.clone())),
        ("__linux", LINUX.parse().ok()),
        ("__unix", "0".parse().ok()),
    ];
    guest.into_iter().filter_map(package).collect()
}
