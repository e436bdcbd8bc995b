//! What can go wrong with Debian's archive. Each message gives the next step.

use std::path::PathBuf;

use crate::cache::{CacheError, FetchError};
use crate::io_error::IoError;
use crate::tool::ToolError;

pub(super) type Result<T, E = DebianError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum DebianError {
    #[error(
        "{name:?} is not a valid {kind}; use lower-case letters, digits and `+-.` as Debian does"
    )]
    BadName { kind: &'static str, name: String },

    #[error(
        "apt cannot use the path {0:?}; set STACKPROOF_CACHE to one in UTF-8 without quotes or \
         newlines"
    )]
    PathUnfitForApt(PathBuf),

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tool(#[from] ToolError),
}

impl FetchError for DebianError {
    fn may_mean_gone(&self) -> bool {
        matches!(
            self,
            Self::Tool(ToolError::Failed { .. }) | Self::Cache(CacheError::Digest { .. })
        )
    }
}
