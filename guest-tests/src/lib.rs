//! What the orchestrator and the agent in a guest share: the workloads, and what they say to each other.

mod evidence;
mod external;
mod job;
mod truth;
pub mod wire;
mod workload;

pub use evidence::{
    Counted, Evidence, Guest, Hooked, Outcome, Profile, Run, Sampled, Samples, Tally,
};
pub use external::{External, Output};
pub use job::Job;
pub use truth::{Calls, Crossing, SAMPLES_PER_CHURN, SAMPLES_PER_THREAD, Thread, Truth};
pub use workload::Workload;

/// Tells one interpreter's file from another. It is chosen to be quick under emulation.
pub fn hash(bytes: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, bytes)
}
