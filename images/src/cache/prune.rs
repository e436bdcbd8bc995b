//! What the cache holds, and how it is made smaller.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::entries::Cache;
use super::error::{CacheError, Result};
use super::names::beside;

/// When an entry was last used, and how much space it takes.
struct Usage {
    kind: String,
    path: PathBuf,
    used: SystemTime,
    /// The size leaves out the files that the entry shares with an entry that was used later.
    bytes: u64,
}

impl Cache {
    /// Returns the bytes on disk for each kind of entry.
    pub fn sizes(&self) -> BTreeMap<String, u64> {
        let mut sizes = BTreeMap::new();
        for entry in self.entries() {
            *sizes.entry(entry.kind).or_default() += entry.bytes;
        }
        sizes
    }

    /// Keeps the entries that were used last, within both limits. Returns how many entries were
    /// removed, and how many bytes that freed.
    pub fn prune(&self, max_age: Duration, max_bytes: u64) -> Result<(usize, u64)> {
        if self
            .shared_lock
            .as_ref()
            .is_some_and(|shared_lock| shared_lock.try_lock().is_err())
        {
            return Err(CacheError::InUse);
        }
        let mut total = 0;
        let mut removed = 0;
        let mut freed = 0;
        for Usage {
            kind,
            path,
            used,
            bytes,
        } in self.entries()
        {
            total += bytes;
            if total > max_bytes || used.elapsed().is_ok_and(|age| age > max_age) {
                self.lock(
                    &kind,
                    &path.file_name().unwrap_or_default().to_string_lossy(),
                )?
                .empty()?;
                let _ = fs::remove_file(beside(&path, "lock"));
                removed += 1;
                freed += bytes;
            }
        }
        Ok((removed, freed))
    }

    /// Lists the entries, with the one that was used last first. A folder without a lock file is no
    /// entry.
    fn entries(&self) -> Vec<Usage> {
        let folders = WalkDir::new(self.root())
            .min_depth(2)
            .max_depth(2)
            .into_iter()
            .flatten();
        let entry = |path: PathBuf| {
            let used = beside(&path, "lock").metadata().ok()?.modified().ok()?;
            Some(Usage {
                kind: path.parent()?.file_name()?.to_str()?.into(),
                path,
                used,
                bytes: 0,
            })
        };
        let mut entries: Vec<_> = folders
            .filter_map(|folder| entry(folder.into_path()))
            .collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        let mut seen = HashSet::new();
        for entry in &mut entries {
            let files = WalkDir::new(&entry.path)
                .into_iter()
                .filter_map(|file| file.ok()?.metadata().ok());
            entry.bytes = files
                .filter(|file| seen.insert(file.ino()))
                .map(|file| 512 * file.blocks())
                .sum();
        }
        entries
    }
}
