//! Adds a folder of the user's to a tree.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::error::Result;
use super::key::content_of;
use super::{Tree, Unpacker, place};
use crate::cache::Cache;
use crate::digest;
use crate::io_error::IoContext;

/// These hold a folder's history, or what an interpreter of the host has compiled.
const SKIPPED_NAMES: [&str; 2] = [".git", "__pycache__"];

impl Tree {
    /// Makes a copy with a folder's files at the guest path `at`. The cache is left out, as is each
    /// of `skipped`, in case they lie inside the folder.
    pub fn with_folder(
        &self,
        cache: &Cache,
        folder: &Path,
        at: &Path,
        skipped: &[PathBuf],
    ) -> Result<Self> {
        let folder = folder
            .read_dir()
            .and_then(|_| folder.canonicalize())
            .doing("read the folder", folder)?;
        let mut skipped: Vec<_> = skipped.iter().flat_map(fs::canonicalize).collect();
        skipped.push(cache.root().to_owned());
        let is_kept = |entry: &DirEntry| {
            !SKIPPED_NAMES.iter().any(|name| entry.file_name() == *name)
                && !skipped.iter().any(|path| entry.path() == path)
        };
        let walk = WalkDir::new(&folder).min_depth(1).sort_by_file_name();
        let entries: Result<Vec<_>, _> = walk.into_iter().filter_entry(is_kept).collect();
        let entries = entries.doing("list", &folder)?;
        let guest_path =
            |entry: &DirEntry| at.join(entry.path().strip_prefix(&folder).unwrap_or(entry.path()));

        let mut parts = vec![at.as_os_str().as_bytes().to_vec()];
        for entry in &entries {
            parts.push(guest_path(entry).as_os_str().as_bytes().to_vec());
            parts.push(content_of(entry)?);
        }
        self.extended(cache, &digest::key(parts), |root| {
            place(root, at)
                .and_then(fs::create_dir_all)
                .doing("create", at)?;
            for entry in &entries {
                copy(entry, root, &guest_path(entry)).doing("copy", entry.path())?;
            }
            Ok(())
        })
    }
}

fn copy(entry: &DirEntry, root: &Path, guest_path: &Path) -> io::Result<()> {
    let kind = entry.file_type();
    if kind.is_dir() {
        fs::create_dir_all(place(root, guest_path)?)
    } else if kind.is_symlink() {
        symlink(entry.path().read_link()?, place(root, guest_path)?)
    } else if kind.is_file() {
        let size = entry.metadata()?.len();
        Unpacker::new(root).add_file(guest_path, size, File::open(entry.path())?)
    } else {
        Ok(())
    }
}
