//! Why a binary's facts could not be found.

use crate::{elf::ElfError, extract::ExtractError, kernel::KernelError, runtime::READERS};

/// Each message completes the sentence "FILE …".
#[derive(Debug, thiserror::Error)]
pub enum InspectError {
    #[error(transparent)]
    Elf(#[from] ElfError),
    #[error("is a kernel, but {0}")]
    Kernel(#[from] KernelError),
    #[error(
        "is a program or library that holds no {} or libc; an interpreter has to export its C API",
        known_interpreters()
    )]
    NoInterpreter,
    #[error(
        "holds no interpreter, and {0}, which it loads, was not found; give the library itself"
    )]
    LibraryMissing(String),
    #[error(
        "holds a statically linked {0}, which exports no functions to decode facts from; \
         use a build that is linked dynamically"
    )]
    Static(&'static str),
    #[error(
        "holds {0}, but does not export its C API, from which facts are decoded; \
         link it with -rdynamic, or against the shared library"
    )]
    Unexported(&'static str),
    #[error(
        "holds only the debug information of {0}, and no code; give the binary that it belongs to"
    )]
    DebugOnly(&'static str),
    #[error("holds {0}, of which stackproof reads the facts but not the stacks")]
    Unread(&'static str),
    /// The release is older than any that its reader supports.
    #[error(transparent)]
    TooOld(ExtractError),
    #[error(transparent)]
    Extract(ExtractError),
}

impl From<ExtractError> for InspectError {
    fn from(error: ExtractError) -> Self {
        match error {
            ExtractError::TooOld { .. } => Self::TooOld(error),
            _ => Self::Extract(error),
        }
    }
}

impl InspectError {
    /// The file is not one that has facts, as opposed to one whose facts could not be found.
    pub fn is_wrong_file(&self) -> bool {
        matches!(
            self,
            Self::Elf(_)
                | Self::NoInterpreter
                | Self::LibraryMissing(_)
                | Self::Static(_)
                | Self::Unexported(_)
                | Self::DebugOnly(_)
                | Self::Unread(_)
        )
    }
}

fn known_interpreters() -> String {
    Vec::from_iter(READERS.iter().map(|reader| reader.description.title)).join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_with_no_interpreter_is_told_which_ones_are_read() {
        let message = InspectError::NoInterpreter.to_string();
        for reader in READERS {
            assert!(message.contains(reader.description.title), "{message}");
        }
    }
}
