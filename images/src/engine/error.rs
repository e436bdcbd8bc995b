//! What can go wrong with the Docker engine.

use crate::cache::CacheError;
use crate::io_error::IoError;
use crate::oci::OciError;
use crate::platform::Platform;

pub(super) type Result<T, E = EngineError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("no Docker engine answers at {host} ({cause})")]
    Unreachable { host: String, cause: String },
    #[error(
        "this user may not use the Docker engine at {host}; join the group that owns that socket, \
         usually `docker`, and log in again"
    )]
    Forbidden { host: String },
    #[error(
        "Docker's context {name:?} cannot be read ({cause}); choose another with \
         `docker context use`"
    )]
    Context { name: String, cause: String },
    #[error("the Docker engine runs {has} programs, not {wanted} ones")]
    OtherPlatform { has: String, wanted: Platform },
    #[error("the Docker engine could not {task}: {cause}")]
    Refused { task: String, cause: String },
    #[error("{what} needs a Docker engine for {platform}, and {cause}")]
    Needed {
        what: String,
        platform: Platform,
        cause: Box<Self>,
    },
    #[error("a `run:` step ended with status {status}; the end of the output:\n{output}")]
    Step { status: i64, output: String },

    #[error(transparent)]
    Cache(#[from] CacheError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Oci(#[from] OciError),
}

/// Converts an error of the engine. `task` completes "could not …".
pub fn refused(task: impl Into<String>) -> impl FnOnce(bollard::errors::Error) -> EngineError {
    |error| EngineError::Refused {
        task: task.into(),
        cause: crate::http::causes(&error),
    }
}
