//! Unwinds recorded samples. This reads binaries, so the agent leaves it out.

mod by_code;
mod by_eh_frame;
mod by_pdata;
mod module;
mod signal;
mod splice;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod unwinder;

pub use module::Module;
pub use splice::{Mixed, splice};
pub use unwinder::{NativeFrame, Unwinder, Unwound};
