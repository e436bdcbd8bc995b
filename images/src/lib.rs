//! Turns sources into root filesystems and kernels, without root, and caches them.
//!
//! Only a recipe runs on the host what it has fetched. All functions block, except those that
//! speak to the Docker engine.
//!
//! Imports point one way, from the top of this list to its bottom:
//!
//! 1. `source` dispatches to the sources, and `error` gathers their errors. `minors`, `bundle`
//!    and `headers` also work across sources.
//! 2. Each source has a folder: `conda`, `debian`, `engine`, `kernel`, `oci`, `path`, `pip`,
//!    `recipe`, `steps` and `tarball`. `debuginfod` adds DWARF to any of them, and `go` builds profilers.
//! 3. `rootfs` and `tree` hold a guest's files, and `cache` keeps them.
//! 4. The remaining modules know nothing of the cache.

pub mod bundle;
mod cache;
mod compression;
pub mod conda;
mod debian;
pub mod debuginfod;
mod digest;
mod docker_config;
mod download;
pub mod ending;
pub mod engine;
mod error;
pub mod go;
pub mod headers;
mod http;
mod io_error;
mod kernel;
mod minors;
mod mutex;
pub mod oci;
mod package;
mod path;
pub mod pip;
mod platform;
pub mod recipe;
mod rootfs;
mod source;
pub mod steps;
pub mod tarball;
mod tool;
mod tree;
mod version;

pub use cache::{Cache, CacheError, Journal, Pins, Policy, changes};
pub use debian::{Debian, DebianError, Suite, drop_apt_indexes};
pub use error::{Error, Result};
pub use io_error::IoError;
pub use kernel::{Kernel, KernelError, unpack_kernel};
pub use minors::minors;
pub use package::Package;
pub use platform::Platform;
pub use rootfs::Rootfs;
pub use source::{KernelSource, Source, Supplier, fetch, kernel, kernel_for_steps, rootfs};
pub use tool::{ToolError, find_tool};
pub use tree::{Tree, TreeError};
