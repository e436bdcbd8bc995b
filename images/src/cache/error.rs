//! What can go wrong with the cache and its downloads. Each message gives the next step.

use std::io;
use std::path::{Path, PathBuf};

use crate::io_error::IoError;

pub(super) type Result<T, E = CacheError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum CacheError {
    #[error("there is no home folder to keep the cache in; set STACKPROOF_CACHE")]
    NoRoot,

    #[error("another stackproof is using the cache; prune it once that has ended")]
    InUse,

    #[error("{0} has changed since its download, and was removed; run again to fetch it")]
    Damaged(PathBuf),

    #[error("{what} is not in the cache; run once without --offline to fetch it")]
    Offline { what: String },

    #[error("the lock has nothing for `{0}`; run `stackproof update` for this cell")]
    NotLocked(String),

    #[error(
        "the download of {name} {version} does not have the SHA-256 {sha256}; check your proxy \
         and retry"
    )]
    Digest {
        name: String,
        version: String,
        sha256: String,
    },

    #[error("{}", unpack_message(.path, .cause))]
    Unpack { path: PathBuf, cause: io::Error },

    #[error(transparent)]
    Io(#[from] IoError),
}

pub(crate) fn unpack_message(path: &Path, cause: &io::Error) -> String {
    format!(
        "cannot unpack {}: {cause}; check the free space, or delete its folder to fetch it again",
        path.display()
    )
}
