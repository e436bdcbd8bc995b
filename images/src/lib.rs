//! Turns sources into root filesystems and kernels, without root, and caches them.
//!
//! Everything here blocks. Only a recipe runs on the host what it has fetched.

pub mod bundle;
mod cache;
mod compression;
pub mod conda;
mod debian;
mod digest;
pub mod ending;
pub mod engine;
mod error;
mod kernel;
mod minors;
pub mod oci;
pub mod recipe;
mod resolution;
mod rootfs;
mod source;
mod tls;
mod tool;
mod tree;

pub use cache::Cache;
pub use error::{Error, Result};
pub use kernel::{Kernel, kernel, unpack_kernel};
pub use minors::minors;
pub use resolution::{Journal, Pins, Policy, changes};
pub use rootfs::{Rootfs, fetch, rootfs};
pub use source::{Debian, KernelSource, Package, Platform, Source, Suite};
pub use tool::find_tool;
pub use tree::Tree;
