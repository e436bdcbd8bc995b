//! What `/proc` says of a process.

use std::{fs, io};

use anyhow::{Context, Result, anyhow};
use stackproof_profiler::sampler::{Mapping, SamplerError, mappings, process_folder};

/// Tells a user how to be let into a process's memory.
pub(super) fn how_to_get_access() -> &'static str {
    let yama = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match yama.trim() {
        "" | "0" => "run as the process's owner, or as root",
        "1" => {
            "run as root, or start the program with `record -- COMMAND`, since Yama lets a user read only its own children"
        }
        _ => "run as root, since Yama lets no other user read a process",
    }
}

/// The files whose code the process has mapped. One that has ended has none.
pub(super) fn code_files(pid: u32) -> Result<Vec<Mapping>> {
    let mut mapped = match mappings(pid) {
        Err(_) if !is_alive(pid) => Vec::new(),
        mapped => mapped
            .with_context(|| format!("cannot read process {pid}"))
            .map_err(|error| advised(error, how_to_get_access()))?,
    };
    mapped.retain(|mapping| mapping.executable && mapping.path.is_absolute());
    mapped.dedup_by(|next, first| next.path == first.path);
    Ok(mapped)
}

/// A process that has ended has no memory, even before its parent has waited for it.
pub fn is_alive(pid: u32) -> bool {
    fs::read(process_folder(pid).join("statm")).is_ok_and(|pages| !pages.starts_with(b"0 "))
}

pub(super) fn name(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/comm"))
        .unwrap_or_default()
        .trim_end()
        .to_owned()
}

/// Advice on privileges is of no use to root, nor for an error that has another cause.
pub(super) fn advised(error: anyhow::Error, advice: &'static str) -> anyhow::Error {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    let is_denied = causes.any(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
    // This error's own message already has its cause.
    let error = match error.downcast::<SamplerError>() {
        Ok(error) => anyhow!("{error}"),
        Err(other) => other,
    };
    if is_denied && !is_root() {
        error.context(advice)
    } else {
        error
    }
}

pub(super) fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
