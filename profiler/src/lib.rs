//! Reads Python and Ruby stacks from outside the process.
//!
//! A binary gives [`Facts`], facts give a [`Blueprint`], and a blueprint bound to a
//! live process gives the plan that drives the eBPF walker or its twin in Rust.

mod arch;
mod blob;
mod cpython;
mod fact;
mod frame;
pub mod hooks;
pub mod kernel;
mod memory;
pub mod native;
mod plan;
mod ruby;
mod runtime;
pub mod sampler;

#[cfg(feature = "inspect")]
mod elf;
#[cfg(feature = "inspect")]
mod eval;
#[cfg(feature = "inspect")]
pub mod inspect;

pub use arch::Arch;
pub use blob::Blob;
pub use fact::{Fact, Facts, Source, Value};
pub use frame::{Frame, MAX_FRAMES, Stack};
pub use memory::{Memory, ProcessMemory};
pub use plan::{Blueprint, Route, Way};
pub use runtime::Runtime;
