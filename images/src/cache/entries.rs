//! Opens the cache, and finds or builds its entries.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::fs::{self, File, TryLockError};

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use walkdir::WalkDir;

use super::error::{CacheError, Result};
use super::names::{beside, file_name};
use super::pins::Resolver;
use super::seal;
use super::slot::{Slot, remove_folder};
use crate::digest;
use crate::io_error::{IoContext, IoError};
use crate::mutex::held;

/// Fills the folder of a new entry.
type Build<'a, E> = Box<dyn FnOnce(&Path) -> Result<(), E> + 'a>;

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
    offline: bool,
    /// Every process that uses the cache shares this lock, so that no other prunes it meanwhile.
    pub(super) shared_lock: Option<Arc<File>>,
    /// If this is set, trees get a path but are not built, so only their packages are fetched.
    pub(crate) fetch_only: bool,
    pub(super) resolver: Resolver,
    /// The package lists that this process has fetched.
    pub(crate) fresh_lists: Arc<Mutex<HashSet<String>>>,
    /// Why each server that has never answered did not, so that a run waits for it only once.
    pub(crate) silent_hosts: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Cache {
    /// The root is `STACKPROOF_CACHE`, or else `stackproof` in the user's cache folder.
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
            .ok_or(CacheError::NoRoot)
    }

    /// Creates the cache if need be, and clears what killed runs left half built.
    pub fn open(root: &Path, offline: bool) -> Result<Self> {
        fs::create_dir_all(root).doing("create the cache at", root)?;
        let cache = Self {
            root: root.canonicalize().doing("open the cache at", root)?,
            offline,
            shared_lock: File::open(root)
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

    /// Returns the folder for `key`, which `build` fills if nobody has yet. `key` must cover all
    /// that `build` depends on, and `build` must not ask for the entry that it is building.
    pub fn entry<E: From<IoError>>(
        &self,
        kind: &str,
        key: &str,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<PathBuf, E> {
        self.find_or_build(kind, key, Box::new(build))
    }

    /// With a boxed `build`, this is compiled once for each type of error, and not for each caller.
    fn find_or_build<E: From<IoError>>(
        &self,
        kind: &str,
        key: &str,
        build: Build<'_, E>,
    ) -> Result<PathBuf, E> {
        if let Some(path) = self.existing(kind, key) {
            return Ok(path);
        }
        let slot = self.lock(kind, key)?;
        if !seal::holds(slot.path()) {
            if slot.path().exists() {
                self.note(format!(
                    "{} was damaged, and is built again",
                    slot.path().display()
                ));
            }
            slot.fill(build)?;
            seal::renew(slot.path());
        }
        Ok(slot.path().to_owned())
    }

    /// Returns `None` if there is no such entry, or it is damaged.
    pub fn existing(&self, kind: &str, key: &str) -> Option<PathBuf> {
        Some(self.used(kind, key)).filter(|path| seal::holds(path))
    }

    pub fn discard(&self, kind: &str, key: &str) -> Result<()> {
        Ok(self.lock(kind, key)?.empty()?)
    }

    /// Returns the path of a download's one file. If that no longer has the digest that it is kept
    /// under, it is discarded.
    pub(crate) fn checked(&self, kind: &str, sha256: &str, file: &str) -> Result<PathBuf> {
        let path = self.path(kind, sha256).join(file);
        if digest::of_file(&path)? == sha256 {
            return Ok(path);
        }
        self.discard(kind, sha256)?;
        Err(CacheError::Damaged(path))
    }

    /// Returns an entry's path, and records that the entry was used now.
    pub(crate) fn used(&self, kind: &str, key: &str) -> PathBuf {
        let path = self.path(kind, key);
        let _ =
            File::open(beside(&path, "lock")).and_then(|lock| lock.set_modified(SystemTime::now()));
        path
    }

    /// Tells the user, through the journal, of something that did not go as asked.
    pub(crate) fn note(&self, note: String) {
        held(&self.resolver.journal).notes.push(note);
    }

    pub(crate) fn is_offline(&self) -> bool {
        self.offline
    }

    pub(crate) fn path(&self, kind: &str, key: &str) -> PathBuf {
        self.root.join(file_name(kind)).join(file_name(key))
    }

    /// Waits for the sole right to change an entry.
    pub(crate) fn lock(&self, kind: &str, key: &str) -> Result<Slot, IoError> {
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
        Ok(Slot::new(path, lock))
    }

    /// Removes what killed runs left half built. A failure is not an error: a leftover only wastes
    /// space, and a warm cache may be read-only.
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
