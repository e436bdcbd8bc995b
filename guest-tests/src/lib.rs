//! What the orchestrator and the agent in a guest share: the form of languages and workloads, and
//! what the two say to each other.

mod core_file;
mod evidence;
mod job;
mod language;
mod program;
mod snapshots;
pub mod steps;
mod subject;
mod truth;
mod turn;
pub mod wire;
mod workload;

pub use core_file::CoreFile;
pub use evidence::{
    Counted, Evidence, GuestIdentity, Hooked, Outcome, Sampled, Tally, WayProfile, WaySamples,
    WorkloadRun,
};
pub use job::Job;
pub use language::{FrameConventions, Language, ProgramSupport, Reader};
pub use program::{
    Call, FrameIndex, HOLD_FUNCTION, HOOK_FOLDER, Hold, MIN_HOLDS, Program, ProgramRun,
    ProgramTally, ProgramTurn, TurnSamples, Witnessed,
};
pub use snapshots::SNAPSHOTS_PER_CHURN;
pub use subject::{
    Mode, REPEATS_PER_CHURN, REPEATS_PER_PARK, SUBJECT_HERTZ, SubjectCommands, SubjectOutput,
    Window,
};
pub use truth::{
    Calls, Crossing, FunctionLines, SAMPLES_PER_CHURN, SAMPLES_PER_PLACE, SAMPLES_PER_THREAD,
    SAMPLES_PER_WEIGHING, Shares, Thread, Truth,
};
pub use turn::{Clocks, REST, Stretches, Turn};
pub use workload::{BRIDGE, GUEST_FOLDER, Sampling, Script, Workload};

/// Tells one interpreter's file from another. It is chosen to be quick under emulation.
pub fn hash(bytes: &[u8]) -> u64 {
    twox_hash::XxHash64::oneshot(0, bytes)
}
