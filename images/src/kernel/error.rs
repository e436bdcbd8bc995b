//! What can go wrong with a kernel.

use crate::debian::DebianError;
use crate::io_error::IoError;

pub(super) type Result<T, E = KernelError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum KernelError {
    #[error("this kernel cannot be used: {0}; choose another kernel")]
    Unusable(String),

    #[error(transparent)]
    Debian(#[from] DebianError),

    #[error(transparent)]
    Io(#[from] IoError),
}
