//! Unpacks debug packages, and keeps of them what describes a file of the root filesystem.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use object::{Object, ReadCache};
use walkdir::WalkDir;

use super::deb;
use super::error::Result;
use crate::cache::Cache;
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tree::Tree;

const DEBUG_FILES: &str = "usr/lib/debug";
const BY_BUILD_ID: &str = "usr/lib/debug/.build-id";

/// Four fifths of `python3.13-dbg` are a debug build, and the DWARF of packages that are not there.
pub(super) fn tree(cache: &Cache, packages: &[Package], described: &Tree) -> Result<Tree> {
    let key = digest::key([DEBUG_FILES, &deb::contents_key(packages), described.key()]);
    Tree::cached(cache, key, |root| {
        deb::unpack(cache, packages, root)?;
        let wanted: HashSet<_> = files(described.root()).filter_map(debug_file_of).collect();
        for file in files(root) {
            let name = file.strip_prefix(root).unwrap_or(&file);
            let is_kept = if name.starts_with(BY_BUILD_ID) {
                wanted.contains(name)
            } else {
                name.starts_with(DEBUG_FILES)
            };
            if !is_kept {
                fs::remove_file(&file).doing("remove", &file)?;
            }
        }
        Ok(())
    })
}

fn files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(root).into_iter().flatten();
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
}

fn debug_file_of(path: PathBuf) -> Option<PathBuf> {
    let bytes = ReadCache::new(File::open(path).ok()?);
    let id = hex::encode(object::File::parse(&bytes).ok()?.build_id().ok()??);
    let (folder, name) = id.split_at_checked(2)?;
    Some(format!("{BY_BUILD_ID}/{folder}/{name}.debug").into())
}
