//! Why a process could not be sampled.

use std::io;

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
