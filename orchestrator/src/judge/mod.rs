//! Evidence and goldens in, verdict out. Nothing here reads a file or a clock.
//!
//! Every profiler's output reaches the judge as [`Sample`]s, with the [`Rules`] that say what the
//! profiler claims to give. `parked` and `churning` hold them against a workload's truth, and the
//! result is a [`Check`] that keeps its numbers. `own_profiler` adds what only stackproof's own
//! profiler can be asked: its ways to the thread state, and its facts.

mod check;
mod churning;
mod counts;
mod crossings;
mod facts;
mod fault;
mod findings;
mod golden;
mod graded;
mod hooks;
mod identity;
mod judgement;
mod known;
mod lines;
mod offsets;
mod own_profiler;
mod parked;
mod program;
mod proof;
mod rules;
mod sample;
mod unsteady;
mod view;
mod weights;
mod workload;

pub use check::{Check, CheckName, SampleCounts};
pub use findings::{Findings, GuestRun, ProvenFact};
pub use golden::{Change, Reach, compare, differing, shown, values};
pub use identity::{ExpectedGuest, judge_identity};
pub use judgement::{Goldens, Judgement, judge};
pub use known::{Waiver, allows_a_golden, apply_waivers};
pub use offsets::{TrueOffsets, judge_offsets, true_offsets};
pub use own_profiler::{Unwound, judge_capture, judge_own_programs, truth_of_snapshots};
pub use program::ProgramSamples;
pub use proof::Proof;
pub use rules::{Clock, Precision, Rules, Thresholds};
pub use sample::{NativeFrame, Sample};
pub use view::{Aspect, View, WrongFlame};
pub use workload::SampleSet;
