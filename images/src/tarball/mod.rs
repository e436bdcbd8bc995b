//! The `archive` source: an installed interpreter in a tarball, on top of another source.

mod error;
mod location;

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub use self::error::TarballError;
pub use self::location::Location;
use crate::cache::{Cache, CacheError};
use crate::download::{Download, Downloader};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::tree::{Tree, unpack_tar};
use crate::{compression, digest};

type Result<T> = std::result::Result<T, TarballError>;

const KIND: &str = "archives";
const FILE: &str = "archive.tar";
/// python-build-standalone's full archives are the deepest, with `python/install/bin`.
const DEEPEST_PREFIX: usize = 2;
const DEFAULT_PLACE: &str = "/opt/archive";

pub(crate) fn add(
    cache: &Cache,
    base: Rootfs,
    location: &Location,
    at: Option<&Path>,
    platform: Platform,
) -> Result<Rootfs> {
    let mut rootfs = base;
    for package in resolve(cache, location, platform)? {
        if !cache.fetch_only {
            let folder = installed_in(&unpacked(cache, location, &package)?)
                .ok_or_else(|| TarballError::NothingInstalled(location.name().into()))?;
            let is_tree = folder.join("usr").is_dir();
            let at = at.unwrap_or(Path::new(if is_tree { "/" } else { DEFAULT_PLACE }));
            rootfs = rootfs.with_installed(cache, &Tree::at(folder), at)?;
        }
        rootfs.packages.push(package);
    }
    Ok(rootfs)
}

/// Unpacks a tarball as it is, on top of nothing.
pub(crate) fn alone(
    cache: &Cache,
    location: &Location,
    platform: Platform,
) -> Result<(Tree, Package)> {
    let pinned = resolve(cache, location, platform)?.pop();
    let package = pinned.ok_or_else(|| CacheError::NotLocked(location.name().into()))?;
    Ok((unpacked(cache, location, &package)?, package))
}

fn resolve(cache: &Cache, location: &Location, platform: Platform) -> Result<Vec<Package>> {
    let request = format!("archive {platform}: {}", location.name());
    let resolve = || store(cache, location).map(|sha256| vec![package(location, sha256)]);
    let fetch = |pinned: &[Package]| pinned.iter().try_for_each(|it| fetch(cache, location, it));
    cache.resolved(&request, resolve, fetch)
}

/// A tarball has no version but its file's name.
fn package(location: &Location, sha256: String) -> Package {
    let file = location.name().rsplit('/').find(|part| !part.is_empty());
    Package {
        name: "archive".into(),
        version: file.unwrap_or("-").replace(char::is_whitespace, "_"),
        sha256,
    }
}

/// A file of the host is looked at on every run, since its owner may have built it again.
fn fetch(cache: &Cache, location: &Location, pinned: &Package) -> Result<()> {
    let is_at_hand = matches!(location, Location::File { path, .. } if path.exists());
    let is_cached = cache.used(KIND, &pinned.sha256).join(FILE).exists();
    if is_cached && !is_at_hand || store(cache, location)? == pinned.sha256 {
        return Ok(());
    }
    Err(TarballError::Changed {
        name: location.name().into(),
        sha256: pinned.sha256.clone(),
    })
}

/// Brings the tarball into the cache as it is now, and gives its SHA-256.
fn store(cache: &Cache, location: &Location) -> Result<String> {
    let keep = |file: &Path| {
        let sha256 = digest::of_file(file)?;
        cache.entry(KIND, &sha256, |folder| {
            fs::copy(file, folder.join(FILE))
                .map(drop)
                .doing("copy", file)
        })?;
        Ok(sha256)
    };
    let name = location.name().to_owned();
    let url = match location {
        Location::File { path, .. } => return keep(path),
        Location::Url(_) if cache.is_offline() => {
            return Err(CacheError::Offline { what: name }.into());
        }
        Location::Url(url) => url,
    };
    let slot = cache.lock(KIND, &digest::key([url.as_str()]))?;
    slot.with_scratch(|folder| {
        tracing::info!("downloading {name}");
        let file = folder.join(FILE);
        match Downloader::default().download(url.as_str(), &file)? {
            Download::Saved => keep(&file),
            Download::Missing => Err(TarballError::Missing(name)),
            Download::Failed(cause) => Err(TarballError::Unreachable { name, cause }),
        }
    })
}

fn unpacked(cache: &Cache, location: &Location, package: &Package) -> Result<Tree> {
    Tree::cached(cache, digest::key([KIND, &package.sha256]), |root| {
        let file = cache.checked(KIND, &package.sha256, FILE)?;
        let unpack = || {
            unpack_tar(
                compression::concatenated(BufReader::new(File::open(file)?))?,
                root,
            )
        };
        unpack().map_err(|cause| TarballError::Unreadable {
            name: location.name().into(),
            cause,
        })
    })
}

/// Finds the outermost folder that has `bin` or `usr`. Links are not followed, since one may lead
/// out of the tree.
fn installed_in(tree: &Tree) -> Option<PathBuf> {
    let entries = WalkDir::new(tree.root())
        .min_depth(1)
        .max_depth(DEEPEST_PREFIX + 1);
    let entries = entries.sort_by_file_name().into_iter().flatten();
    let marks = entries.filter(|entry| {
        entry.file_type().is_dir() && ["bin", "usr"].iter().any(|name| entry.file_name() == *name)
    });
    Some(
        marks
            .min_by_key(walkdir::DirEntry::depth)?
            .path()
            .parent()?
            .into(),
    )
}
