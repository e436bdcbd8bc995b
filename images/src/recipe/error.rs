//! What can go wrong with a recipe.

use std::env::consts::ARCH;

use super::table::names;
use crate::debian::DebianError;
use crate::io_error::IoError;
use crate::tool::ToolError;

pub(super) type Result<T, E = RecipeError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum RecipeError {
    #[error(
        "there is no recipe {0:?}; choose one of {all}",
        all = Vec::from_iter(names()).join(", ")
    )]
    Unknown(String),

    #[error("recipes cannot be built on {ARCH}; use an x86_64 or aarch64 host")]
    Host,

    #[error(transparent)]
    Debian(#[from] DebianError),

    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tool(#[from] ToolError),
}
