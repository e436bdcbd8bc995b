//! Reads an interpreter's stacks from outside its process.
//!
//! A binary gives [`Facts`], facts give a [`Blueprint`], and a blueprint bound to a live process
//! gives the plan that drives the eBPF walker, or the same walk in Rust.
//!
//! Each module imports only from the rows below its own:
//!
//! | modules | job |
//! |---|---|
//! | `inspect`, `sampler`, `hooks` | the entry points for files, processes and prologues |
//! | `blueprint`, `native` | what the sampler is given, and what it records for unwinding |
//! | `runtime` | the list of readers, with a folder for each |
//! | `extract` | the tools with which a reader finds its facts |
//! | `elf`, `kernel` | file formats |
//! | `eval` | the symbolic evaluator |
//! | the other files | plain types |

mod arch;
mod blob;
mod blueprint;
mod fact;
mod frame;
pub mod hooks;
pub mod kernel;
mod lock;
mod maps;
mod memory;
pub mod native;
mod place;
mod registers;
mod route;
mod runtime;
pub mod sampler;
mod way;

#[cfg(feature = "inspect")]
mod elf;
#[cfg(feature = "inspect")]
mod eval;
#[cfg(feature = "inspect")]
mod extract;
#[cfg(feature = "inspect")]
pub mod inspect;

pub use arch::Arch;
pub use blob::Blob;
pub use blueprint::Blueprint;
pub use fact::{Fact, Facts, Source, Value};
pub use frame::{Frame, MAX_FRAMES, Stack};
pub use memory::{Memory, ProcessMemory};
pub use route::Route;
pub use runtime::Runtime;
pub use way::Way;
