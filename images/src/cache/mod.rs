//! Folders that are built once, appear whole, and are shared between threads and processes.
//!
//! An entry is `KIND/KEY`. It is built in `KIND/.KEY.partial` by whoever holds `KIND/.KEY.lock`,
//! whose time is that of its last use.

mod prune;
mod seal;

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::digest;
use crate::ending::{Unfinished, uninterrupted};
use crate::error::{Error, IoContext, Result};
use crate::resolution::Resolver;

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    offline: bool,
    /// Every process that uses the cache shares this lock, so that none is pruned under.
    presence: Option<Arc<File>>,
    /// Trees are named and not built, so that only what they are made of is fetched.
    pub(crate) fetch_only: bool,
    pub(crate) resolver: Resolver,
    /// The package lists that this process has fetched.
    pub(crate) fresh_lists: Arc<Mutex<HashSet<String>>>,
    /// Why each registry that has never answered did not, so that a run waits for it only once.
    pub(crate) silent_hosts: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Cache {
    /// `STACKPROOF_CACHE`, or else `stackproof` in the user's cache folder.
    pub fn default_root() -> Result<PathBuf> {
        let variable = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        if let Some(root) = variable("STACKPROOF_CACHE") {
            return Ok(root);
        }
        variable("XDG_CACHE_HOME")
            .filter(|folder| folder.is_absolute())
            .or_else(|| env::home_dir().map(|home| home.join(".cache")))
            .map(|folder| folder.join("stackproof"))
            .ok_or(Error::NoCacheRoot)
    }

    /// Creates the cache if need be, and clears what killed runs left half built.
    pub fn open(root: &Path, offline: bool) -> Result<Self> {
        fs::create_dir_all(root).doing("create the cache at", root)?;
        let cache = Self {
            root: root.canonicalize().doing("open the cache at", root)?,
            offline,
            presence: File::open(root)
                .and_then(|root| root.lock_shared().map(|()| root.into()))
                .ok(),
            fetch_only: false,
            resolver: Resolver::default(),
            fresh_lists: Arc::default(),
            silent_hosts: Arc::default(),
        };
        cache.clear_abandoned();
        Ok(cache)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder for `key`, which `build` fills if nobody has yet. `key` must cover all that
    /// `build` depends on, and `build` must not ask for the entry that it is building.
    pub fn entry(
        &self,
        kind: &str,
        key: &str,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if let Some(path) = self.existing(kind, key) {
            return Ok(path);
        }
        let slot = self.lock(kind, key)?;
        if !seal::holds(&slot.path) {
            if slot.path.exists() {
                self.note(format!(
                    "{} was damaged, and is built again",
                    slot.path.display()
                ));
            }
            slot.fill(build)?;
            seal::renew(&slot.path);
        }
        Ok(slot.path)
    }

    /// `None` if there is no such entry, or it is damaged.
    pub fn existing(&self, kind: &str, key: &str) -> Option<PathBuf> {
        Some(self.used(kind, key)).filter(|path| seal::holds(path))
    }

    pub fn discard(&self, kind: &str, key: &str) -> Result<()> {
        self.lock(kind, key)?.empty()
    }

    /// A download's one file. If that no longer has the digest that it is kept under, it is discarded.
    pub(crate) fn checked(&self, kind: &str, sha256: &str, file: &str) -> Result<PathBuf> {
        let path = self.path(kind, sha256).join(file);
        if digest::of_file(&path)? == sha256 {
            return Ok(path);
        }
        self.discard(kind, sha256).and(Err(Error::Damaged(path)))
    }

    /// An entry's path, with a record that it was wanted now.
    pub(crate) fn used(&self, kind: &str, key: &str) -> PathBuf {
        let path = self.path(kind, key);
        let _ =
            File::open(beside(&path, "lock")).and_then(|lock| lock.set_modified(SystemTime::now()));
        path
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.offline
    }

    pub(crate) fn path(&self, kind: &str, key: &str) -> PathBuf {
        self.root.join(file_name(kind)).join(file_name(key))
    }

    /// Waits for the sole right to change an entry.
    pub(crate) fn lock(&self, kind: &str, key: &str) -> Result<Slot> {
        let folder = self.root.join(file_name(kind));
        fs::create_dir_all(&folder).doing("create", &folder)?;
        let path = self.path(kind, key);
        let lock_path = beside(&path, "lock");
        let lock = File::create(&lock_path).doing("create", &lock_path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                tracing::debug!("waiting for another job to finish {kind}/{key}");
                lock.lock().doing("lock", &lock_path)?;
            }
            other => other.doing("lock", &lock_path)?,
        }
        Ok(Slot {
            partial: beside(&path, "partial"),
            path,
            _lock: lock,
        })
    }

    /// Best effort: a leftover only wastes space, and a warm cache may be read-only.
    fn clear_abandoned(&self) {
        for entry in WalkDir::new(&self.root)
            .min_depth(2)
            .max_depth(2)
            .into_iter()
            .flatten()
        {
            let name = entry.file_name().to_string_lossy();
            if name.starts_with('.')
                && name.ends_with(".partial")
                && let Ok(lock) = File::open(entry.path().with_extension("lock"))
                && lock.try_lock().is_ok()
                && let Err(error) = remove_folder(entry.path())
            {
                tracing::warn!("{error}");
            }
        }
    }
}

/// A locked place in the cache. The kernel unlocks it when its holder dies.
#[derive(Debug)]
pub(crate) struct Slot {
    path: PathBuf,
    partial: PathBuf,
    _lock: File,
}

impl Slot {
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Lends out an empty folder on the cache's file system.
    pub(crate) fn with_scratch<T>(&self, work: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        remove_folder(&self.partial)?;
        let _unfinished = Unfinished::at(&self.partial);
        fs::create_dir(&self.partial).doing("create", &self.partial)?;
        let result = work(&self.partial);
        let removed = remove_folder(&self.partial);
        result.and_then(|value| removed.map(|()| value))
    }

    /// Builds the entry anew. The old one stays if the build fails.
    pub(crate) fn fill(&self, build: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        self.with_scratch(|scratch| {
            let new = scratch.join("new");
            fs::create_dir(&new).doing("create", &new)?;
            build(&new)?;
            uninterrupted(|| {
                self.move_to(&scratch.join("old"))
                    .and_then(|()| fs::rename(&new, &self.path).doing("create", &self.path))
            })
        })
    }

    fn empty(&self) -> Result<()> {
        self.with_scratch(|scratch| self.move_to(&scratch.join("old")))
    }

    /// Deleting in place could be interrupted, and leave half an entry under its real name.
    fn move_to(&self, aside: &Path) -> Result<()> {
        if self.path.exists() {
            fs::rename(&self.path, aside).doing("replace", &self.path)?;
        }
        let _ = fs::remove_file(beside(&self.path, "seal"));
        Ok(())
    }
}

fn beside(entry: &Path, suffix: &str) -> PathBuf {
    entry.with_file_name(format!(
        ".{}.{suffix}",
        entry.file_name().unwrap_or_default().display()
    ))
}

pub(crate) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.doing("remove", path),
    }
}

/// The name itself where it is safe as one path component, else its hash.
fn file_name(name: &str) -> String {
    let plain = name.len() <= 128
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter));
    if plain {
        name.to_owned()
    } else {
        digest::key([name])
    }
}
