//! Native stacks: what the sampler records for them, and their unwinding on any host.

#[cfg(feature = "inspect")]
mod hop;
#[cfg(feature = "inspect")]
mod module;
mod recording;
#[cfg(feature = "inspect")]
mod run_ahead;
#[cfg(feature = "inspect")]
mod signal;
#[cfg(feature = "inspect")]
mod signing;
#[cfg(feature = "inspect")]
mod splice;
#[cfg(feature = "inspect")]
mod table;
#[cfg(feature = "inspect")]
mod unwinder;

pub use recording::{Interpreted, Recording, Sample};
#[cfg(feature = "inspect")]
pub use {
    module::Module,
    splice::{Mixed, splice},
    unwinder::{NativeFrame, Unwinder, Unwound},
};
