//! The `conda` source: conda-forge's packages on top of a Debian tree.
//!
//! rattler gives the formats and the solver. Fetching and installing go through this crate's own
//! cache and unpacker, which saves compiling rattler's gateway and installer.

mod archive;
mod channel;
mod error;
mod install;
mod parts;
mod placeholder;
mod repodata;
mod solve;
mod spec;
mod sysroot;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::slice;

use rattler_conda_types::{Component, RepoDataRecord, Version};

use self::channel::Channel;
pub use self::error::CondaError;
use self::error::Result;
use self::install::PREFIX;
pub(crate) use self::parts::headers_of;
pub use self::parts::interpreter_of;
use self::repodata::{Repodata, package_of};
use self::spec::Spec;
use crate::cache::Cache;
use crate::digest;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::tree::Tree;

const PRE_RELEASE_TAGS: [&str; 7] = ["a", "alpha", "b", "beta", "pre", "preview", "rc"];

/// One build of one version of a package.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub package: Package,
    pub version: String,
    pub build: String,
    pub build_number: u64,
    pub pre_release: bool,
}

pub(crate) fn add(
    cache: &Cache,
    base: Rootfs,
    specs: &[String],
    platform: Platform,
) -> Result<Rootfs> {
    add_from(&Channel::conda_forge(platform), cache, base, specs)
}

/// `shell` is a tree with no libc. It gets the sysroot of that release of glibc, and then `specs`.
pub(crate) fn add_with_glibc(
    cache: &Cache,
    mut shell: Rootfs,
    glibc: &str,
    specs: &[String],
    platform: Platform,
) -> Result<Rootfs> {
    let channel = Channel::conda_forge(platform);
    let name = format!("sysroot_{}", channel.subdir);
    let spec = format!("{name}={glibc}");
    let version = glibc
        .parse::<Version>()
        .map_err(|cause| CondaError::BadSpec {
            spec: spec.clone(),
            cause: cause.to_string(),
        })?;
    let mut packages = resolve(&channel, cache, &version, &[spec])?;
    packages.retain(|package| package.name == name);
    for package in &packages {
        let key = digest::key(["sysroot", &package.sha256]);
        let install = |root: &Path| sysroot::install(cache, package, glibc, platform, root);
        shell.tree = shell.tree.extended(cache, &key, install)?;
    }
    shell.packages.extend(packages);
    add_for(&channel, cache, shell, &version, specs)
}

/// Returns one build of each version that matches `spec`, oldest first: the latest build of the
/// ordinary kind. Other kinds come only if the spec names a build, and pre-releases only if it
/// names one.
pub fn history(cache: &Cache, spec: &str, platform: Platform) -> Result<Vec<Release>> {
    let parsed = Spec::parse(spec)?;
    let names_pre_release = parsed
        .matcher
        .version
        .as_ref()
        .is_some_and(|version| version.to_string().contains(char::is_alphabetic));
    let mut wanted = releases(cache, spec, platform)?;
    wanted.retain(|release| {
        (names_pre_release || !release.pre_release)
            && (parsed.matcher.build.is_some() || is_ordinary(&release.build))
    });
    let versions = wanted
        .chunk_by(|a, b| a.version == b.version)
        .filter_map(<[Release]>::last);
    Ok(versions.cloned().collect())
}

/// An ordinary build is not free-threaded (`_cp314t`), a debug build, or another implementation.
fn is_ordinary(build: &str) -> bool {
    let is_special = |part: &str| {
        part.starts_with("cp3") && part.ends_with(['t', 'd'])
            || ["debug", "pypy", "graalpy", "native", "tsan"].contains(&part)
    };
    !build.split('_').any(is_special)
}

/// Returns every build that matches `spec`, by version and then by build number. There is at least
/// one.
pub fn releases(cache: &Cache, spec: &str, platform: Platform) -> Result<Vec<Release>> {
    releases_of(&Channel::conda_forge(platform), cache, spec)
}

/// Returns the name of the package that a spec selects.
pub(crate) fn name_in(spec: &str) -> Result<String> {
    Ok(Spec::parse(spec)?.name)
}

/// Unpacks the package's own files as a guest would have them, with the prefix as the tree's root.
pub fn alone(cache: &Cache, package: &Package, platform: Platform) -> Result<Tree> {
    archive::fetch(
        &Channel::conda_forge(platform),
        cache,
        slice::from_ref(package),
    )?;
    let key = digest::key(["conda alone", PREFIX, &package.sha256]);
    Tree::cached(cache, key, |root| install::one(cache, package, root))
}

fn add_from(channel: &Channel, cache: &Cache, base: Rootfs, specs: &[String]) -> Result<Rootfs> {
    let glibc = glibc(&base.packages)?;
    add_for(channel, cache, base, &glibc, specs)
}

fn add_for(
    channel: &Channel,
    cache: &Cache,
    mut base: Rootfs,
    glibc: &Version,
    specs: &[String],
) -> Result<Rootfs> {
    let packages = resolve(channel, cache, glibc, specs)?;
    let digests = packages.iter().map(|package| package.sha256.as_str());
    let key = digest::key(["conda", PREFIX].into_iter().chain(digests));
    base.tree = base
        .tree
        .extended(cache, &key, |root| install::all(cache, &packages, root))?;
    base.packages.extend(packages);
    match base.env.iter_mut().find(|(name, _)| name == "PATH") {
        Some((_, path)) => *path = format!("{PREFIX}/bin:{path}"),
        None => base.env.push(("PATH".into(), format!("{PREFIX}/bin"))),
    }
    Ok(base)
}

fn resolve(
    channel: &Channel,
    cache: &Cache,
    glibc: &Version,
    specs: &[String],
) -> Result<Vec<Package>> {
    let texts = Vec::from_iter(BTreeSet::from_iter(specs.iter().map(|spec| spec.trim())));
    let specs = texts
        .iter()
        .map(|text| Spec::parse(text))
        .collect::<Result<Vec<_>, _>>()?;
    if specs.is_empty() {
        return Err(CondaError::NoSpecs);
    }
    // A spec may hold spaces and commas.
    let wanted = texts.join("; ");
    let request = format!("conda {} glibc {glibc}: {wanted}", channel.subdir);
    let solve = || {
        let records = solve::solve(&Repodata::open(channel, cache, &wanted)?, &specs, glibc)?;
        let mut packages = Vec::from_iter(records.iter().map(package_of));
        packages.sort();
        Ok(packages)
    };
    cache.resolved(&request, solve, |packages| {
        archive::fetch(channel, cache, packages)
    })
}

fn releases_of(channel: &Channel, cache: &Cache, spec: &str) -> Result<Vec<Release>> {
    let spec = Spec::parse(spec)?;
    let records = Repodata::open(channel, cache, &spec.text)?.matching(&spec)?;
    let release = |record: &RepoDataRecord| Release {
        package: package_of(record),
        version: record.identifier.identifier.version.clone(),
        build: record.identifier.identifier.build_string.clone(),
        build_number: record.package_record.build_number,
        pre_release: is_pre_release(&record.package_record.version),
    };
    Ok(records.iter().map(release).collect())
}

fn is_pre_release(version: &Version) -> bool {
    let is_tag = |part: &Component| {
        part.as_iden()
            .is_some_and(|tag| PRE_RELEASE_TAGS.contains(&tag))
    };
    version.is_dev()
        || version
            .segments()
            .any(|segment| segment.components().any(is_tag))
}

/// Returns the upstream part of `libc6`'s version, which Debian writes as `[EPOCH:]2.41-REVISION`.
fn glibc(base: &[Package]) -> Result<Version, CondaError> {
    let libc = base.iter().find(|package| package.name == "libc6");
    libc.and_then(|libc| {
        libc.version
            .rsplit(':')
            .next()?
            .split(['-', '+', '~'])
            .next()?
            .parse()
            .ok()
    })
    .ok_or(CondaError::NoGlibc)
}
