//! What can go wrong with `run:` steps.

use crate::cache::{CacheError, FetchError};
use crate::engine::EngineError;
use crate::io_error::IoError;

pub(super) type Result<T, E = StepsError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StepsError {
    #[error(
        "the `run:` steps no longer install what the lock has: {}; take the old result with \
         `stackproof cache import`, or the new one with `stackproof update`",
        .0.join(", ")
    )]
    Moved(Vec<String>),

    #[error("the result of the `run:` steps has left the cache meanwhile; run again")]
    Lost,

    #[error("{0}")]
    Runner(String),

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Engine(#[from] EngineError),

    #[error(transparent)]
    Io(#[from] IoError),
}

impl FetchError for StepsError {
    fn may_mean_gone(&self) -> bool {
        matches!(self, Self::Moved(_))
    }
}
