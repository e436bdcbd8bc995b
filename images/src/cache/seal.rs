//! Tells whether an entry is still as it was built.
//!
//! An entry's seal is a file with two hashes. The first covers its files' metadata, and is quick to
//! compare. If that differs, as it does in a copy of the cache, the second decides, which covers
//! their contents.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use twox_hash::XxHash64;
use walkdir::{DirEntry, WalkDir};

use super::names::beside;

/// Tells whether the entry exists and matches its seal. An entry that has lost its seal gets a new
/// one.
pub(super) fn holds(entry: &Path) -> bool {
    if !entry.is_dir() {
        return false;
    }
    let seal = fs::read_to_string(beside(entry, "seal")).unwrap_or_default();
    let sealed = seal
        .strip_suffix('\n')
        .and_then(|seal| seal.split_once('\n'));
    let stamp = hash(entry, metadata);
    if sealed.is_some_and(|(sealed, _)| sealed == stamp) {
        return true;
    }
    let sum = hash(entry, contents);
    let holds = sealed.is_none_or(|(_, sealed)| sealed == sum);
    if holds {
        // A warm cache may be read-only.
        let _ = fs::write(beside(entry, "seal"), format!("{stamp}\n{sum}\n"));
    }
    holds
}

pub(super) fn renew(entry: &Path) {
    let _ = fs::remove_file(beside(entry, "seal"));
    holds(entry);
}

fn hash(root: &Path, add: fn(&DirEntry, &mut XxHash64) -> io::Result<()>) -> String {
    let mut hasher = XxHash64::default();
    for entry in WalkDir::new(root)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten()
    {
        hasher.write(&entry.path().as_os_str().as_bytes()[root.as_os_str().len()..]);
        let is_readable = add(&entry, &mut hasher).is_ok();
        hasher.write_u8(is_readable.into());
    }
    format!("{:016x}", hasher.finish())
}

fn metadata(entry: &DirEntry, hasher: &mut XxHash64) -> io::Result<()> {
    let file = entry.metadata()?;
    for number in [
        file.ino(),
        file.len(),
        file.ctime().cast_unsigned(),
        file.ctime_nsec().cast_unsigned(),
    ] {
        hasher.write_u64(number);
    }
    Ok(())
}

fn contents(entry: &DirEntry, hasher: &mut XxHash64) -> io::Result<()> {
    if entry.file_type().is_symlink() {
        hasher.write(fs::read_link(entry.path())?.as_os_str().as_bytes());
    } else if entry.file_type().is_file() {
        let mut file = File::open(entry.path())?;
        let mut buffer = [0; 1 << 16];
        while let length @ 1.. = file.read(&mut buffer)? {
            hasher.write(&buffer[..length]);
        }
    }
    Ok(())
}
