//! What can go wrong with wheels. Each message gives the next step.

use std::path::PathBuf;

use crate::cache::{CacheError, FetchError};
use crate::io_error::IoError;
use crate::tool::ToolError;

pub(super) type Result<T, E = PipError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum PipError {
    #[error(
        "the interpreter names no kind of extension module, so no wheel can be chosen for it; \
         put the dependencies among the program's files"
    )]
    UnknownInterpreter,

    #[error("pip left {0}, which is not named like a wheel; ask for a released version")]
    NotAWheel(PathBuf),

    #[error("the files that {0} includes go on without end; remove the `-r` line that leads back")]
    EndlessIncludes(PathBuf),

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tool(#[from] ToolError),
}

impl FetchError for PipError {
    fn may_mean_gone(&self) -> bool {
        matches!(self, Self::Tool(ToolError::Failed { .. }))
    }
}
