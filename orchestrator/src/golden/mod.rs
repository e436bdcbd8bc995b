//! Goldens: what they hold, and where they are kept.

mod content;
mod store;

pub use content::{Golden, Stacks, fold};
pub use store::{KERNELS, Store};
