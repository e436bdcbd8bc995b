//! What can go wrong with conda-forge. Each message gives the next step.

use crate::cache::{CacheError, FetchError};
use crate::io_error::IoError;

pub(super) type Result<T, E = CondaError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum CondaError {
    #[error(
        "{spec:?} is not a valid conda spec: {cause}; write NAME, NAME=VERSION or \
         NAME=VERSION=BUILD"
    )]
    BadSpec { spec: String, cause: String },

    #[error("the list of conda specs is empty; name a package, such as `python=3.14`")]
    NoSpecs,

    #[error("conda's packages need glibc, and the base has none; add `libc6` to its packages")]
    NoGlibc,

    #[error(
        "conda-forge has no package `{name}` for {subdir}; check the name, or leave that \
         architecture out"
    )]
    NoPackage { name: String, subdir: &'static str },

    #[error(
        "nothing in conda-forge matches `{spec}` for {subdir}; change the spec, or leave that \
         architecture out. The nearest are {nearest}"
    )]
    NoMatch {
        spec: String,
        subdir: &'static str,
        nearest: String,
    },

    #[error("cannot solve `{specs}` for {subdir}; loosen a spec, or pick another build. {cause}")]
    Unsolvable {
        specs: String,
        subdir: &'static str,
        cause: String,
    },

    #[error(
        "cannot fetch {file} from conda-forge: {cause}; check the network, HTTPS_PROXY and the \
         system's certificates, then retry"
    )]
    Unreachable { file: String, cause: String },

    #[error("cannot read conda-forge's index for {subdir}: {cause}; check your proxy and retry")]
    BadIndex { subdir: &'static str, cause: String },

    #[error(
        "{name:?} {version:?} is not a conda package with a VERSION=BUILD and a SHA-256; correct \
         the lock file, or run `stackproof update`"
    )]
    BadPackage { name: String, version: String },

    #[error(
        "conda-forge does not serve {name} {version} for {subdir}; pick another build, or run \
         `stackproof update`"
    )]
    Gone {
        name: String,
        version: String,
        subdir: &'static str,
    },

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),
}

impl FetchError for CondaError {
    fn may_mean_gone(&self) -> bool {
        matches!(
            self,
            Self::Gone { .. } | Self::Cache(CacheError::Digest { .. })
        )
    }
}
