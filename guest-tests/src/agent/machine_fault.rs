//! An error that is the machine's, and that says nothing of any profiler.

/// The agent gives up on its job at such an error, which makes the cell an `error` and no `fail`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MachineFault(pub String);

impl MachineFault {
    pub fn too_slow(what: &str) -> Self {
        Self(format!(
            "{what}; this machine is slow or busy, so raise `timeouts.workload` or lower -j"
        ))
    }
}
