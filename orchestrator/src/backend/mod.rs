//! Starts a guest, gives its agent a job and brings back the evidence.

pub mod agents;
mod console;
pub mod docker;
mod fault;
pub mod host;
pub mod qemu;
mod session;
pub mod terminal;

use std::{fs::File, path::Path, time::Duration};

pub use fault::InjectedFault;
use stackproof_guest::{Evidence, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// For the agent's first word, and again for it to enter the root filesystem.
    pub boot: Duration,
    /// For each workload. It should be well over the job's `patience`.
    pub workload: Duration,
}

/// A job on its way through a guest.
pub struct GuestJob<'a> {
    pub job: &'a Job,
    pub deadlines: Deadlines,
    pub progress: &'a dyn Fn(&str),
    /// As far as the guest has got.
    pub evidence: Option<Evidence>,
}

/// The guest could not do its job, which says nothing of the profiler.
#[derive(Debug, thiserror::Error)]
#[error("{reason}{}", quoted(.console))]
pub struct GuestError {
    pub reason: String,
    /// The last lines of the console.
    pub console: String,
}

fn create_log(path: &Path) -> Result<File, GuestError> {
    File::create(path).map_err(|error| {
        GuestError::before_start(format!("cannot create {}: {error}", path.display()))
    })
}

impl GuestError {
    fn before_start(reason: String) -> Self {
        Self {
            reason,
            console: String::new(),
        }
    }
}

fn quoted(console: &str) -> String {
    let lines: String = console
        .lines()
        .map(|line| format!("\n  | {line}"))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\nthe end of the console:{lines}")
    }
}
