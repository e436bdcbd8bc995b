//! SHA-256, for files and for cache keys.

use std::fs::File;
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::io_error::{IoContext, IoError};

/// This stands in place of the digest of a pinned package that has no file.
pub(crate) const NONE: &str = "-";

/// Makes a cache key of a list of parts. Where one part ends and the next begins is part of the
/// key.
pub(crate) fn key(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..16])
}

pub(crate) fn of_file(path: &Path) -> Result<String, IoError> {
    let mut hasher = Sha256::new();
    File::open(path)
        .and_then(|mut file| io::copy(&mut file, &mut hasher))
        .doing("read", path)?;
    Ok(hex::encode(hasher.finalize()))
}
