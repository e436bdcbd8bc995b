//! Takes samples of live processes.

mod bind;
mod binding;
mod cached;
mod ebpf;
mod maps;
mod native;
mod snapshot;
mod stopping;
mod target;

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub use ebpf::{EbpfSampler, perf_needs_admin};
pub use maps::{Mapping, mappings};
pub use snapshot::Snapshot;
pub use stopping::{sample_by_stopping, while_traced};
pub use target::Target;

use crate::{Stack, frame::Walked};

/// One look at one thread. Ids are those of the process's own pid namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sample {
    pub pid: u32,
    pub tid: u32,
    /// What the interpreter's own accessor should return on this thread; `None` if the
    /// thread had no thread state.
    pub identity: Option<u64>,
    pub place: Place,
    pub stack: Stack,
}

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

/// A sample as either walker gives it.
struct RawSample {
    tid: u32,
    thread_state: u64,
    user_ip: u64,
    in_kernel: bool,
    in_gc: bool,
    walked: Walked,
}

#[derive(Debug, thiserror::Error)]
pub enum SamplerError {
    #[error("cannot read process {pid}: {source}")]
    Process { pid: u32, source: io::Error },
    #[error("process {pid} has not mapped {module}")]
    NotMapped { pid: u32, module: String },
    #[error("cannot reach the thread state by {way}: {why}")]
    Way {
        way: &'static str,
        why: &'static str,
    },
    #[error("the kernel's verifier refused {program}:\n{log}")]
    Refused { program: &'static str, log: String },
    #[error("eBPF sampling is not available: {0}")]
    Unavailable(String),
    #[error("cannot stop thread {tid} with ptrace: {source}")]
    Stop { tid: u32, source: io::Error },
}
