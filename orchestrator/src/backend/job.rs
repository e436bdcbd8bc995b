//! What a backend is given to run.

use std::time::Duration;

use stackproof_guest::{Evidence, Job};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Deadlines {
    /// The time that the agent has to answer, and again to enter the root filesystem.
    pub boot: Duration,
    /// The time that each workload has. It should be well over the job's `patience`.
    pub workload: Duration,
    /// The time that each program has, which is run several times.
    pub program: Duration,
}

/// A job, with its deadlines and what the guest has reported of it.
pub struct GuestJob<'a> {
    pub job: &'a Job,
    pub deadlines: Deadlines,
    pub progress: &'a dyn Fn(&str),
    /// The evidence that has arrived so far. It stays here if the guest breaks down.
    pub evidence: Option<Evidence>,
}
