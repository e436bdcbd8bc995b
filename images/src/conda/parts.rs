//! Takes a part of a package, and keeps only that. A whole CPython takes 150 MiB.

use std::fs::{self, File};
use std::path::Path;

use super::archive;
use super::channel::Channel;
use super::error::{CondaError, Result};
use crate::cache::{Cache, remove_folder};
use crate::digest;
use crate::io_error::{IoContext, IoError};
use crate::package::Package;
use crate::platform::Platform;
use crate::tree::Tree;

const FILE: &str = "interpreter.zst";
const QUICKEST_LEVEL: i32 = 1;

/// Gives the interpreter's file, which `pick` takes from a tree of the package's programs and the
/// libraries that are named after `command`.
pub fn interpreter_of<E: From<CondaError> + From<IoError>>(
    cache: &Cache,
    package: &Package,
    command: &str,
    platform: Platform,
    pick: impl FnOnce(&Tree) -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let library = format!("/lib{command}");
    let is_wanted = |path: &Path| {
        let name = path.to_string_lossy();
        name.starts_with("bin/") || name.contains(&library) && name.contains(".so")
    };
    let folder = cache.entry("interpreters", &package.sha256, |folder| -> Result<(), E> {
        let prefix = folder.join("prefix");
        fs::create_dir(&prefix).doing("create", &prefix)?;
        let channel = Channel::conda_forge(platform);
        archive::unpack_some(&channel, cache, package, &prefix, &is_wanted)?;
        let bytes = pick(&Tree::at(&prefix))?;
        File::create(folder.join(FILE))
            .and_then(|file| zstd::stream::copy_encode(&*bytes, file, QUICKEST_LEVEL))
            .doing("write in", folder)?;
        Ok(remove_folder(&prefix)?)
    })?;
    let path = folder.join(FILE);
    Ok(File::open(&path)
        .and_then(zstd::decode_all)
        .doing("read", &path)?)
}

/// Gives a tree that has only the package's C headers.
pub(crate) fn headers_of(cache: &Cache, package: &Package, platform: Platform) -> Result<Tree> {
    let key = digest::key(["conda headers", &package.sha256]);
    // Perl keeps its headers among its modules.
    let is_a_header =
        |path: &Path| path.starts_with("include") || path.extension() == Some("h".as_ref());
    Tree::cached(cache, key, |root| {
        let channel = Channel::conda_forge(platform);
        archive::unpack_some(&channel, cache, package, root, &is_a_header)
    })
}
