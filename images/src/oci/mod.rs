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
pub(crate) mod tests;

use std::path::Path;

pub use self::error::OciError;
use self::error::Result;
pub(crate) use self::pull::parts;
use self::settings::Settings;
use crate::cache::Cache;
use crate::platform::Platform;
use crate::rootfs::Rootfs;

/// A reference is resolved once. After that, only what the cache lacks is fetched, by digest.
pub fn pull(cache: &Cache, reference: &str, platform: Platform) -> Result<Rootfs> {
    pull::image(cache, &Settings::from_env(), reference, platform)
}

/// Reads an OCI layout or a `docker save` file, which must hold exactly one image for `platform`.
pub fn from_path(cache: &Cache, path: &Path, platform: Platform) -> Result<Rootfs> {
    layout::image(cache, path, platform)
}

/// Returns a repository's tags, sorted as text. The registry is asked each time.
pub fn tags(cache: &Cache, repository: &str) -> Result<Vec<String>> {
    pull::tags(cache, &Settings::from_env(), repository)
}

/// Returns the images that `NAME:PATTERN` stands for, by version. Each `*` in the tag stands for a
/// whole number.
pub fn matching(cache: &Cache, pattern: &str) -> Result<Vec<String>> {
    let (repository, tag) = pattern
        .rsplit_once(':')
        .ok_or_else(|| error::unusable(pattern, "it has no tag"))?;
    let tags = tags(cache, repository)?
        .into_iter()
        .filter_map(|found| Some((numbers_in(&found, tag)?, found)));
    let sorted = std::collections::BTreeSet::from_iter(tags);
    Ok(sorted
        .into_iter()
        .map(|(_, tag)| format!("{repository}:{tag}"))
        .collect())
}

fn numbers_in(tag: &str, pattern: &str) -> Option<Vec<u64>> {
    let mut literals = pattern.split('*');
    let mut rest = tag.strip_prefix(literals.next()?)?;
    let mut numbers = Vec::new();
    for literal in literals {
        let (digits, after) = rest.split_at(
            rest.find(|letter: char| !letter.is_ascii_digit())
                .unwrap_or(rest.len()),
        );
        numbers.push(digits.parse().ok()?);
        rest = after.strip_prefix(literal)?;
    }
    if rest.is_empty() { Some(numbers) } else { None }
}

/// Checks only the syntax.
pub fn check_reference(reference: &str) -> Result<()> {
    settings::parse(reference).map(drop)
}
