//! Starts a guest, gives its agent a job and brings back the evidence.

pub mod agents;
mod console;
mod fault;
pub mod qemu;
mod session;

use std::time::Duration;

pub use fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// For the agent's first word, and again for it to enter the root filesystem.
    pub boot: Duration,
    /// For each workload. It should be well over the job's `patience`.
    pub workload: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { boot: Duration::from_secs(120), workload: Duration::from_secs(180) }
    }
}

/// The guest could not do its job, which says nothing of the profiler.
#[derive(Debug, thiserror::Error)]
#[error("{reason}{}", quoted(.console))]
pub struct GuestError {
    pub reason: String,
    /// The last lines of the console.
    pub console: String,
}

impl GuestError {
    fn before_start(reason: String) -> Self {
        Self { reason, console: String::new() }
    }
}

fn quoted(console: &str) -> String {
    let lines: String = console.lines().map(|line| format!("\n  | {line}")).collect();
    if lines.is_empty() { lines } else { format!("\nthe end of the console:{lines}") }
}
