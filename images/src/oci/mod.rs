//! The `image` source: a container image, from a registry or a file, as one tree.

mod credentials;
mod error;
mod flatten;
mod layout;
mod manifest;
mod pull;
mod saved;
mod session;
mod settings;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use self::error::OciError;
use self::settings::Settings;
use crate::cache::Cache;
use crate::error::Result;
use crate::rootfs::Rootfs;
use crate::source::Platform;

/// A reference is resolved once. After that, only what the cache lacks is fetched, by digest.
pub fn pull(cache: &Cache, reference: &str, platform: Platform) -> Result<Rootfs> {
    pull::image(cache, &Settings::from_env(), reference, platform)
}

/// An OCI layout or a `docker save` file, which must hold exactly one image for `platform`.
pub fn from_path(cache: &Cache, path: &Path, platform: Platform) -> Result<Rootfs> {
    layout::image(cache, path, platform)
}

/// Sorted as text. The registry is asked each time.
pub fn tags(cache: &Cache, repository: &str) -> Result<Vec<String>> {
    pull::tags(cache, &Settings::from_env(), repository)
}

/// Checks only the syntax.
pub fn check_reference(reference: &str) -> Result<()> {
    settings::parse(reference).map(drop)
}
