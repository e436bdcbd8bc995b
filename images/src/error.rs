//! What can go wrong, each with its next step.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {path}: {cause}; check the path, its permissions and the free space")]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },

    #[error("there is no home folder to keep the cache in; set STACKPROOF_CACHE")]
    NoCacheRoot,

    #[error("another stackproof is using the cache; prune it once that has ended")]
    CacheInUse,

    #[error("{0} has changed since its download, and was removed; run again to fetch it")]
    Damaged(PathBuf),

    #[error("{what} is not in the cache; run once without --offline to fetch it")]
    Offline { what: String },

    #[error("the lock has nothing for `{0}`; run `stackproof update` for this cell")]
    NotLocked(String),

    #[error(
        "{name:?} is not a valid {kind}; use lower-case letters, digits and `+-.` as Debian does"
    )]
    BadName { kind: &'static str, name: String },

    #[error(
        "apt cannot use the path {0:?}; set STACKPROOF_CACHE to one in UTF-8 without quotes or newlines"
    )]
    PathUnfitForApt(PathBuf),

    #[error("{0} is not installed; run `./dev setup --all`, or install it")]
    MissingTool(&'static str),

    #[error("{tool} could not {task}; {advice}. It ended with {outcome}:\n{output}")]
    Tool {
        tool: &'static str,
        task: String,
        advice: &'static str,
        outcome: String,
        output: String,
    },

    #[error("{tool} gave an answer that stackproof cannot read: {answer:?}; please report this")]
    ToolAnswer { tool: &'static str, answer: String },

    #[error(
        "the download of {name} {version} does not have the SHA-256 {sha256}; check your proxy and retry"
    )]
    Digest {
        name: String,
        version: String,
        sha256: String,
    },

    #[error(
        "cannot unpack {path}: {cause}; check the free space, or delete its folder to fetch it again"
    )]
    Unpack { path: PathBuf, cause: io::Error },

    #[error("cannot import {path}: {why}; give a whole file that `stackproof cache export` wrote")]
    Bundle { path: PathBuf, why: String },

    #[error("this kernel cannot be used: {0}; choose another kernel")]
    Kernel(String),

    #[error(transparent)]
    Conda(#[from] crate::conda::CondaError),

    #[error(transparent)]
    Engine(#[from] crate::engine::EngineError),

    #[error(transparent)]
    Oci(#[from] crate::oci::OciError),

    #[error(transparent)]
    Recipe(#[from] crate::recipe::RecipeError),
}

impl Error {
    /// Whether a second attempt may do better. A download that breaks off has been tried again already.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Damaged(_) | Self::Digest { .. } | Self::Oci(crate::oci::OciError::Digest { .. })
        )
    }

    /// Whether the archive answered, and did not give what was asked for.
    pub(crate) fn may_mean_gone(&self) -> bool {
        use crate::{conda::CondaError, oci::OciError};
        matches!(
            self,
            Self::Tool { .. }
                | Self::Digest { .. }
                | Self::Conda(CondaError::Gone { .. })
                | Self::Oci(OciError::NotFound { .. })
        )
    }
}

/// Adds the path that `io::Error` leaves out.
pub(crate) trait IoContext<T> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.to_owned(),
            cause: cause.into(),
        })
    }
}

/// An HTTP client's own message says only that the request failed.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}
