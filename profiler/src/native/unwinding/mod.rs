//! The part that reads binaries, which the agent leaves out.

mod hop;
mod module;
mod run_ahead;
mod signal;
mod signing;
mod splice;
mod table;
mod unwinder;

pub use module::Module;
pub use splice::{Mixed, splice};
pub use unwinder::{NativeFrame, Unwinder, Unwound};

use super::{Interpreted, Recording, Sample};
