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

struct Entry {
    kind: String,
    path: PathBuf,
    used: SystemTime,
    /// Without the files that it shares with an entry that was used later.
    bytes: u64,
}

impl Cache {
    /// The bytes on disk for each kind of entry.
    pub fn sizes(&self) -> BTreeMap<String, u64> {
        let mut sizes = BTreeMap::new();
        self.entries()
            .into_iter()
            .for_each(|entry| *sizes.entry(entry.kind).or_default() += entry.bytes);
        sizes
    }

    /// Keeps the entries that were used last, within both limits. Tells how many went, and their bytes.
    pub fn prune(&self, max_age: Duration, max_bytes: u64) -> Result<(usize, u64)> {
        if self
            .presence
            .as_ref()
            .is_some_and(|presence| presence.try_lock().is_err())
        {
            return Err(CacheError::InUse);
        }
        let (mut total, mut removed, mut freed) = (0, 0, 0);
        for Entry {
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
                (removed, freed) = (removed + 1, freed + bytes);
            }
        }
        Ok((removed, freed))
    }

    /// The one that was used last comes first. Only a folder with a lock is ours.
    fn entries(&self) -> Vec<Entry> {
        let folders = WalkDir::new(self.root())
            .min_depth(2)
            .max_depth(2)
            .into_iter()
            .flatten();
        let entry = |path: PathBuf| {
            let used = beside(&path, "lock").metadata().ok()?.modified().ok()?;
            Some(Entry {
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
