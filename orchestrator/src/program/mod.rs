//! Programs: applications that run unmodified as workloads.
//!
//! `entry` reads how the matrix describes one, and `packing` adds its files and its dependencies to
//! a guest. The agent runs it, and `judge::program` holds each profiler against its two truths.

mod entry;
mod packing;

pub use entry::{ProgramEntry, ProgramSetup};
pub use packing::{fetch, pack};
