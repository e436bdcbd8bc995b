//! What can go wrong with a build's `archive`. Each message gives the next step.

use std::io;

use crate::cache::{CacheError, FetchError};
use crate::io_error::IoError;
use crate::tree::TreeError;

#[derive(Debug, thiserror::Error)]
pub enum TarballError {
    #[error("the server has no {0}; check the URL under `archive`")]
    Missing(String),

    #[error("cannot download {name}: {cause}; check the URL under `archive`, and HTTPS_PROXY")]
    Unreachable { name: String, cause: String },

    #[error(
        "{name} is not the file with the pinned SHA-256 {sha256}; if it was meant to change, run \
         `stackproof update`"
    )]
    Changed { name: String, sha256: String },

    #[error(
        "cannot unpack {name}: {cause}; `archive` takes a tar file, plain or compressed with \
         gzip, xz or zstd"
    )]
    Unreadable { name: String, cause: io::Error },

    #[error(
        "{0} has no folder `bin` or `usr`; `archive` takes an installed interpreter, not its source"
    )]
    NothingInstalled(String),

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tree(#[from] TreeError),
}

impl FetchError for TarballError {
    fn may_mean_gone(&self) -> bool {
        matches!(self, Self::Changed { .. })
    }
}
