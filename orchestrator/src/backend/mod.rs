//! Starts a guest, gives its agent a job and brings back the evidence.

pub mod agents;
mod console;
pub mod docker;
mod error;
mod fault;
pub mod host;
mod job;
pub mod qemu;
mod session;
pub mod terminal;

pub use error::GuestError;
pub use fault::InjectedFault;
pub use job::{Deadlines, GuestJob};
