//! What the orchestrator and the agent in a guest share: the workloads, and what they say to each other.

mod evidence;
mod job;
pub mod wire;
mod workload;

pub use evidence::{Evidence, Guest, Parked, Profile, Run, Samples, Tally, Truth};
pub use job::{Job, SAMPLES_PER_THREAD};
pub use workload::Workload;

/// Tells one interpreter's file from another. It is chosen to be quick under emulation.
pub fn hash(bytes: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, bytes)
}
