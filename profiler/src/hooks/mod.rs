//! Hooks in prologues: whether a function's first instructions can be moved aside for a jump, and
//! the patch that does it.

#[cfg(feature = "inspect")]
mod aarch64;
#[cfg(feature = "inspect")]
mod analysis;
mod patch;
#[cfg(feature = "inspect")]
mod relocation;
#[cfg(feature = "inspect")]
mod x86_64;

pub use patch::{Code, Patch, Places};
#[cfg(feature = "inspect")]
pub use {analysis::analyse, relocation::Obstacle};
