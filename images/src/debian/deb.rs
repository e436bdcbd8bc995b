//! Keeps `.deb` files and source tarballs by their digest, and unpacks them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use super::error::Result;
use super::request::SOURCE_PREFIX;
use crate::cache::{Cache, CacheError};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tree::{Tree, unpack_tar};
use crate::{compression, digest};

pub(crate) const BASE_FILES: &str = "base-files";
const DEBS: &str = "debs";

fn is_source(package: &Package) -> bool {
    package.name.starts_with(SOURCE_PREFIX)
}

fn file_name(package: &Package) -> &'static str {
    if is_source(package) {
        "upstream.tar"
    } else {
        "package.deb"
    }
}

fn path(cache: &Cache, package: &Package) -> PathBuf {
    cache.used(DEBS, &package.sha256).join(file_name(package))
}

pub(super) fn missing<'a>(cache: &Cache, packages: &'a [Package]) -> Vec<&'a Package> {
    packages
        .iter()
        .filter(|package| !path(cache, package).exists())
        .collect()
}

/// Moves each package from `downloads` into the cache, if a file there has its digest.
pub(super) fn store(cache: &Cache, downloads: &Path, packages: &[&Package]) -> Result<()> {
    let mut by_digest = HashMap::new();
    for file in fs::read_dir(downloads).doing("list", downloads)? {
        let file = file.doing("list", downloads)?.path();
        by_digest.insert(digest::of_file(&file)?, file);
    }
    for package in packages {
        let Some(file) = by_digest.get(&package.sha256) else {
            let Package {
                name,
                version,
                sha256,
            } = (*package).clone();
            return Err(CacheError::Digest {
                name,
                version,
                sha256,
            }
            .into());
        };
        let slot = cache.lock(DEBS, &package.sha256)?;
        if !path(cache, package).exists() {
            slot.fill(|folder| {
                fs::rename(file, folder.join(file_name(package))).doing("move", file)
            })?;
        }
    }
    Ok(())
}

pub(crate) fn contents_key(packages: &[Package]) -> String {
    digest::key(packages.iter().map(|package| &package.sha256))
}

pub(crate) fn tree(cache: &Cache, packages: &[Package]) -> Result<Tree> {
    Tree::cached(cache, contents_key(packages), |root| {
        tracing::info!("unpacking {} Debian packages", packages.len());
        unpack(cache, packages, root)
    })
}

pub(crate) fn unpack(cache: &Cache, packages: &[Package], root: &Path) -> Result<()> {
    // Where /usr is merged, base-files has the links that the others' files must go through.
    let mut packages = Vec::from_iter(packages);
    packages.sort_by_key(|package| package.name != BASE_FILES);
    for package in packages {
        let path = cache.checked(DEBS, &package.sha256, file_name(package))?;
        let unpack = if is_source(package) {
            unpack_tarball
        } else {
            unpack_data
        };
        unpack(&path, root).map_err(|cause| CacheError::Unpack { path, cause })?;
    }
    Ok(())
}

fn unpack_tarball(tarball: &Path, root: &Path) -> io::Result<()> {
    unpack_tar(
        compression::reader(BufReader::with_capacity(1 << 16, File::open(tarball)?))?,
        root,
    )
}

fn unpack_data(deb: &Path, root: &Path) -> io::Result<()> {
    let mut archive = ar::Archive::new(File::open(deb)?);
    while let Some(member) = archive.next_entry() {
        let member = member?;
        if member.header().identifier().starts_with(b"data.tar") {
            return unpack_tar(
                compression::reader(BufReader::with_capacity(1 << 16, member))?,
                root,
            );
        }
    }
    Err(io::Error::other("it has no data.tar"))
}
