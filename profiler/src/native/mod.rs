//! Native stacks: what the sampler records for them, and their unwinding on any host.

mod recording;
#[cfg(feature = "inspect")]
mod unwinding;

pub use recording::{Interpreted, Recording, Sample};
#[cfg(feature = "inspect")]
pub use unwinding::{Mixed, Module, NativeFrame, Unwinder, Unwound, splice};
