//! Native code in a cell: C workloads, C between an interpreter's frames, and hooks.

pub mod hooks;
mod scene;
pub mod survey;

pub use scene::Scene;
