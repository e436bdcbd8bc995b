//! Why a binary's facts could not be found.

use crate::{elf::ElfError, kernel::KernelError};

/// Each message completes the sentence "FILE …".
#[derive(Debug, thiserror::Error)]
pub enum InspectError {
    #[error(transparent)]
    Elf(#[from] ElfError),
    #[error("is a kernel, but {0}")]
    Kernel(#[from] KernelError),
    #[error(
        "is a program or library that holds no CPython, Ruby or libc; an interpreter has to export its C API"
    )]
    NoInterpreter,
    #[error(
        "holds no interpreter, and {0}, which it loads, was not found; give the library itself"
    )]
    LibraryMissing(String),
    #[error("is {found}, and the oldest that can be read is {oldest}")]
    TooOld { found: String, oldest: &'static str },
    #[error("does not export {symbol}, which {fact} is taken from")]
    NotExported {
        fact: &'static str,
        symbol: &'static str,
    },
    #[error("does not show {fact}: no path through {function} {expected}\n{listing}")]
    Undecoded {
        fact: &'static str,
        function: &'static str,
        expected: String,
        listing: String,
    },
    #[error("gives no usable {fact}: {why}")]
    Implausible { fact: &'static str, why: String },
    #[error("loads {libc}, which {source}")]
    Libc { libc: String, source: Box<Self> },
}

impl InspectError {
    /// The file is not one that has facts, as opposed to one whose facts could not be found.
    pub fn is_wrong_file(&self) -> bool {
        matches!(
            self,
            Self::Elf(_) | Self::NoInterpreter | Self::LibraryMissing(_)
        )
    }
}
