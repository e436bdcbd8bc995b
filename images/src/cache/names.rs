//! The names of the files in the cache.

use std::path::{Path, PathBuf};

use crate::digest;

/// Gives the path of an entry's lock, seal or unfinished build: `KIND/.KEY.SUFFIX`.
pub(super) fn beside(entry: &Path, suffix: &str) -> PathBuf {
    entry.with_file_name(format!(
        ".{}.{suffix}",
        entry.file_name().unwrap_or_default().display()
    ))
}

/// Returns the name itself where it is safe as one path component, else its hash.
pub(super) fn file_name(name: &str) -> String {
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
