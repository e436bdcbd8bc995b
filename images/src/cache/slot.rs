//! Replaces an entry under its lock, so that nobody sees half of one.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::names::beside;
use crate::ending::{Unfinished, uninterrupted};
use crate::io_error::{IoContext, IoError};

/// A locked place in the cache. The kernel unlocks it when its holder dies.
#[derive(Debug)]
pub(crate) struct Slot {
    path: PathBuf,
    partial: PathBuf,
    _lock: File,
}

impl Slot {
    pub(super) fn new(path: PathBuf, lock: File) -> Self {
        Self {
            partial: beside(&path, "partial"),
            path,
            _lock: lock,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Runs `work` in an empty folder on the cache's file system, and then removes the folder.
    pub(crate) fn with_scratch<T, E: From<IoError>>(
        &self,
        work: impl FnOnce(&Path) -> Result<T, E>,
    ) -> Result<T, E> {
        remove_folder(&self.partial)?;
        let _unfinished = Unfinished::at(&self.partial);
        fs::create_dir(&self.partial).doing("create", &self.partial)?;
        let result = work(&self.partial);
        let removed = remove_folder(&self.partial);
        let value = result?;
        removed?;
        Ok(value)
    }

    /// Builds the entry anew. The old one stays if the build fails.
    pub(crate) fn fill<E: From<IoError>>(
        &self,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<(), E> {
        self.with_scratch(|scratch| {
            let new = scratch.join("new");
            fs::create_dir(&new).doing("create", &new)?;
            build(&new)?;
            uninterrupted(|| {
                self.move_to(&scratch.join("old"))?;
                fs::rename(&new, &self.path).doing("create", &self.path)
            })?;
            Ok(())
        })
    }

    pub(super) fn empty(&self) -> Result<(), IoError> {
        self.with_scratch(|scratch| self.move_to(&scratch.join("old")))
    }

    /// Deleting in place could be interrupted, and leave half an entry under its real name.
    fn move_to(&self, aside: &Path) -> Result<(), IoError> {
        if self.path.exists() {
            fs::rename(&self.path, aside).doing("replace", &self.path)?;
        }
        let _ = fs::remove_file(beside(&self.path, "seal"));
        Ok(())
    }
}

pub(crate) fn remove_folder(path: &Path) -> Result<(), IoError> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.doing("remove", path),
    }
}
