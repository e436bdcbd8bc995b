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
/// libraries that are named after `command`. If the command alone `holds_interpreter`, the tree has
/// nothing else, since decompressing is most of the work.
pub fn interpreter_of<E: From<CondaError> + From<IoError>>(
    cache: &Cache,
    package: &Package,
    command: &str,
    platform: Platform,
    holds_interpreter: fn(&[u8]) -> bool,
    pick: impl FnOnce(&Tree) -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    let library = format!("/lib{command}");
    let is_wanted = |path: &Path| {
        let name = path.to_string_lossy();
        name.starts_with("bin/") || name.contains(&library) && name.contains(".so")
    };
    // The command may be a link to a file with its version in its name, such as `bin/python3.9`.
    let is_the_command = |path: &Path| {
        let is_of_a_version = |letter: char| letter.is_ascii_digit() || letter == '.';
        path.to_string_lossy().trim_end_matches(is_of_a_version) == format!("bin/{command}")
    };
    let folder = cache.entry("interpreters", &package.sha256, |folder| -> Result<(), E> {
        let prefix = folder.join("prefix");
        fs::create_dir(&prefix).doing("create", &prefix)?;
        let channel = Channel::conda_forge(platform);
        archive::unpack_with(&channel, cache, package, |file| match archive::first_file(
            file,
            &is_the_command,
        )? {
            Some(program) if holds_interpreter(&program) => {
                fs::create_dir(prefix.join("bin"))?;
                fs::write(prefix.join("bin").join(command), program)
            }
            _ => archive::unpack_file(file, &prefix, &is_wanted),
        })?;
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
        archive::unpack_with(&channel, cache, package, |file| {
            archive::unpack_file(file, root, &is_a_header)
        })
    })
}
