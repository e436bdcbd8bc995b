//! What can go wrong while a tree is copied or packed.

use crate::io_error::IoError;
use crate::tool::ToolError;

pub(super) type Result<T, E = TreeError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error(transparent)]
    Io(#[from] IoError),

    #[error(transparent)]
    Tool(#[from] ToolError),
}
