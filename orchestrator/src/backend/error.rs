//! The error that every backend gives.

/// The guest could not do its job, which says nothing of the profiler.
#[derive(Debug, thiserror::Error)]
#[error("{reason}{}", quoted(.console))]
pub struct GuestError {
    pub reason: String,
    /// The last lines of the console.
    pub console: String,
}

impl GuestError {
    pub(super) fn before_start(reason: String) -> Self {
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
