//! Wheels for a guest's CPython: pip resolves and downloads them on the host, and they are unpacked
//! into a tree of their own. Nothing of a wheel runs on the host, so no source package is taken.

mod command;
mod error;
mod requirements;
mod target;
mod wheel;

use std::path::Path;

pub use self::error::PipError;
pub use self::requirements::Requirements;
pub use self::target::Target;
use self::{command::download, error::Result};
use crate::cache::{Cache, CacheError, Policy};
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tree::Tree;

/// Resolves the requirements, unless they are pinned, and sees that each wheel is in the cache.
pub fn fetch(cache: &Cache, target: &Target, wanted: &Requirements) -> Result<Vec<Package>> {
    let loosened = wanted.loosened();
    let request = format!("pip {target}: {}", loosened.summary()?);
    let wanted = match cache.policy() {
        Policy::Latest => &loosened,
        Policy::Pinned | Policy::Locked => wanted,
    };
    let online = || {
        if cache.is_offline() {
            let what = format!("the wheels of `{request}`");
            return Err(PipError::from(CacheError::Offline { what }));
        }
        Ok(tempfile::tempdir_in(cache.root()).doing("write in", cache.root())?)
    };
    let resolve = || {
        let folder = online()?;
        download(target, wanted, &wanted.arguments(), folder.path())?;
        wheel::store_all(cache, folder.path())
    };
    let fetch_pinned = |packages: &[Package]| {
        let mut missing = packages.to_vec();
        missing.retain(|package| !wheel::is_stored(cache, package));
        if missing.is_empty() {
            return Ok(());
        }
        let folder = online()?;
        let list = folder.path().join("pinned.txt");
        wanted.write_pinned(&missing, &list)?;
        let arguments = ["--no-deps".into(), "--requirement".into(), list.into()];
        download(target, wanted, &arguments, folder.path())?;
        wheel::store_all(cache, folder.path()).map(drop)
    };
    cache.resolved(&request, resolve, fetch_pinned)
}

/// Makes a copy of a tree with these wheels' modules in the guest's folder `at`, and their
/// commands in its `bin`.
pub fn install(cache: &Cache, tree: &Tree, wheels: &[Package], at: &Path) -> Result<Tree> {
    let digests = wheels.iter().map(|wheel| wheel.sha256.as_str());
    let folder = at.to_string_lossy();
    let key = digest::key(["wheels and commands", &folder].into_iter().chain(digests));
    tree.extended(cache, &key, |root| {
        wheels
            .iter()
            .try_for_each(|package| wheel::unpack(cache, package, root, at))
    })
}
