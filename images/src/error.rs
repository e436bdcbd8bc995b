//! The error of the whole crate.
//!
//! Each layer has an error of its own, which holds the message. Converting it to [`Error`] takes
//! off the layers that only passed it on, so a caller matches one variant whichever source failed.

use std::io;
use std::path::PathBuf;

use crate::cache::{CacheError, unpack_message};
use crate::conda::CondaError;
use crate::debian::DebianError;
use crate::engine::EngineError;
use crate::io_error::{IoError, io_message};
use crate::kernel::KernelError;
use crate::oci::OciError;
use crate::recipe::RecipeError;
use crate::steps::StepsError;
use crate::tarball::TarballError;
use crate::tool::{ToolError, failure_message};
use crate::tree::TreeError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", io_message(.action, .path, .cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },

    #[error("{}", CacheError::NoRoot)]
    NoCacheRoot,

    #[error("{}", CacheError::InUse)]
    CacheInUse,

    #[error("{}", CacheError::Damaged(.0.clone()))]
    Damaged(PathBuf),

    #[error("{}", CacheError::Offline { what: what.clone() })]
    Offline { what: String },

    #[error("{}", CacheError::NotLocked(.0.clone()))]
    NotLocked(String),

    #[error("{}", CacheError::Digest {
        name: name.clone(), version: version.clone(), sha256: sha256.clone()
    })]
    Digest {
        name: String,
        version: String,
        sha256: String,
    },

    #[error("{}", unpack_message(.path, .cause))]
    Unpack { path: PathBuf, cause: io::Error },

    #[error("{}", DebianError::BadName { kind, name: name.clone() })]
    BadName { kind: &'static str, name: String },

    #[error("{}", DebianError::PathUnfitForApt(.0.clone()))]
    PathUnfitForApt(PathBuf),

    #[error("{}", ToolError::Missing(.0))]
    MissingTool(&'static str),

    #[error("{}", failure_message(.tool, .task, .advice, .outcome, .output))]
    Tool {
        tool: &'static str,
        task: String,
        advice: &'static str,
        outcome: String,
        output: String,
    },

    #[error("{}", ToolError::Answer { tool, answer: answer.clone() })]
    ToolAnswer { tool: &'static str, answer: String },

    #[error("{}", KernelError::Unusable(.0.clone()))]
    Kernel(String),

    #[error("cannot import {path}: {why}; give a whole file that `stackproof cache export` wrote")]
    Bundle { path: PathBuf, why: String },

    #[error(transparent)]
    Conda(CondaError),

    #[error(transparent)]
    Engine(EngineError),

    #[error(transparent)]
    Oci(OciError),

    #[error("none of the build's packages is an interpreter whose headers can be found")]
    NoHeaders,

    #[error(transparent)]
    Recipe(RecipeError),

    #[error(transparent)]
    Steps(StepsError),

    #[error(transparent)]
    Tarball(TarballError),
}

impl Error {
    /// Tells whether a second attempt may do better. A download that broke off does not count,
    /// because it has been tried again already.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Damaged(_) | Self::Digest { .. } | Self::Oci(OciError::Digest { .. })
        )
    }
}

impl From<IoError> for Error {
    fn from(error: IoError) -> Self {
        Self::Io {
            action: error.action,
            path: error.path,
            cause: error.cause,
        }
    }
}

impl From<ToolError> for Error {
    fn from(error: ToolError) -> Self {
        match error {
            ToolError::Io(error) => error.into(),
            ToolError::Missing(tool) => Self::MissingTool(tool),
            ToolError::Failed {
                tool,
                task,
                advice,
                outcome,
                output,
            } => Self::Tool {
                tool,
                task,
                advice,
                outcome,
                output,
            },
            ToolError::Answer { tool, answer } => Self::ToolAnswer { tool, answer },
        }
    }
}

impl From<CacheError> for Error {
    fn from(error: CacheError) -> Self {
        match error {
            CacheError::Io(error) => error.into(),
            CacheError::NoRoot => Self::NoCacheRoot,
            CacheError::InUse => Self::CacheInUse,
            CacheError::Damaged(path) => Self::Damaged(path),
            CacheError::Offline { what } => Self::Offline { what },
            CacheError::NotLocked(request) => Self::NotLocked(request),
            CacheError::Digest {
                name,
                version,
                sha256,
            } => Self::Digest {
                name,
                version,
                sha256,
            },
            CacheError::Unpack { path, cause } => Self::Unpack { path, cause },
        }
    }
}

impl From<TreeError> for Error {
    fn from(error: TreeError) -> Self {
        match error {
            TreeError::Io(error) => error.into(),
            TreeError::Tool(error) => error.into(),
        }
    }
}

impl From<DebianError> for Error {
    fn from(error: DebianError) -> Self {
        match error {
            DebianError::Cache(error) => error.into(),
            DebianError::Io(error) => error.into(),
            DebianError::Tool(error) => error.into(),
            DebianError::BadName { kind, name } => Self::BadName { kind, name },
            DebianError::PathUnfitForApt(path) => Self::PathUnfitForApt(path),
        }
    }
}

impl From<KernelError> for Error {
    fn from(error: KernelError) -> Self {
        match error {
            KernelError::Debian(error) => error.into(),
            KernelError::Io(error) => error.into(),
            KernelError::Unusable(why) => Self::Kernel(why),
        }
    }
}

impl From<CondaError> for Error {
    fn from(error: CondaError) -> Self {
        match error {
            CondaError::Cache(error) => error.into(),
            CondaError::Io(error) => error.into(),
            own => Self::Conda(own),
        }
    }
}

impl From<OciError> for Error {
    fn from(error: OciError) -> Self {
        match error {
            OciError::Cache(error) => error.into(),
            OciError::Io(error) => error.into(),
            own => Self::Oci(own),
        }
    }
}

impl From<EngineError> for Error {
    fn from(error: EngineError) -> Self {
        match error {
            EngineError::Cache(error) => error.into(),
            EngineError::Io(error) => error.into(),
            EngineError::Oci(error) => error.into(),
            own => Self::Engine(own),
        }
    }
}

impl From<RecipeError> for Error {
    fn from(error: RecipeError) -> Self {
        match error {
            RecipeError::Debian(error) => error.into(),
            RecipeError::Io(error) => error.into(),
            RecipeError::Tool(error) => error.into(),
            own => Self::Recipe(own),
        }
    }
}

impl From<TarballError> for Error {
    fn from(error: TarballError) -> Self {
        match error {
            TarballError::Cache(error) => error.into(),
            TarballError::Io(error) => error.into(),
            TarballError::Tree(error) => error.into(),
            own => Self::Tarball(own),
        }
    }
}

impl From<StepsError> for Error {
    fn from(error: StepsError) -> Self {
        match error {
            StepsError::Cache(error) => error.into(),
            StepsError::Engine(error) => error.into(),
            StepsError::Io(error) => error.into(),
            own => Self::Steps(own),
        }
    }
}
