//! The kinds of code that a sample can land in.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What the processor was running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    EvalLoop,
    Kernel,
    Vdso,
    /// Executable memory that no file backs.
    Jit,
    Native,
    /// Only an unwinder tells these three from other native code.
    Plt,
    Prologue,
    Epilogue,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::EvalLoop => "the eval loop",
            Self::Kernel => "the kernel",
            Self::Vdso => "the vDSO",
            Self::Jit => "JIT code",
            Self::Native => "native code",
            Self::Plt => "a PLT stub",
            Self::Prologue => "a prologue",
            Self::Epilogue => "an epilogue",
        })
    }
}
