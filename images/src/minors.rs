//! Turns a range of versions into one source for each minor version.

use std::collections::BTreeMap;

use crate::cache::{Cache, FetchError};
use crate::debian::Debian;
use crate::error::Result;
use crate::package::Package;
use crate::platform::Platform;
use crate::source::Source;
use crate::{conda, digest, oci};

/// Returns each minor version, oldest first, with the source narrowed to it. The range is the first
/// conda spec, or an image's tag with a `*`. Any other source has none.
pub fn minors(cache: &Cache, source: &Source, platform: Platform) -> Result<Vec<(String, Source)>> {
    match source {
        Source::Conda { base, specs } => of_conda(cache, base, specs, platform),
        Source::Image(pattern) => of_image(cache, pattern),
        Source::Run { base, steps } => {
            let with_steps = |base| Source::Run {
                base: Box::new(base),
                steps: steps.clone(),
            };
            let bases = minors(cache, base, platform)?.into_iter();
            Ok(bases
                .map(|(minor, base)| (minor, with_steps(base)))
                .collect())
        }
        _ => Ok(Vec::new()),
    }
}

fn of_conda(
    cache: &Cache,
    base: &Debian,
    specs: &[String],
    platform: Platform,
) -> Result<Vec<(String, Source)>> {
    let Some(range) = specs.first() else {
        return Ok(Vec::new());
    };
    let name = conda::name_in(range)?;
    let list = || -> Result<_, conda::CondaError> {
        let releases = conda::history(cache, range, platform)?.into_iter();
        Ok(releases
            .map(|release| (release.version, name.clone()))
            .collect())
    };
    let narrowed = |Package { version: minor, .. }| {
        let specs = [specs, &[format!("{name}={minor}")]].concat();
        let base = base.clone();
        (minor, Source::Conda { base, specs })
    };
    let minors = listed(cache, &format!("minors of conda {platform}: {range}"), list)?;
    Ok(minors.into_iter().map(narrowed).collect())
}

fn of_image(cache: &Cache, pattern: &str) -> Result<Vec<(String, Source)>> {
    let with_tag = |image: String| {
        let tag = image.rsplit(':').next().unwrap_or_default().to_owned();
        (tag, image)
    };
    let list = || -> Result<_, oci::OciError> {
        let images = oci::matching(cache, pattern)?;
        Ok(images.into_iter().map(with_tag).collect())
    };
    let narrowed = |Package { name, version, .. }| (version, Source::Image(name));
    let minors = listed(cache, &format!("minors of image: {pattern}"), list)?;
    Ok(minors.into_iter().map(narrowed).collect())
}

/// `list` gives versions with a name for each, oldest first. The last of each minor version is
/// kept, as a package with no file, so that a lock can hold it.
fn listed<E: FetchError>(
    cache: &Cache,
    request: &str,
    list: impl Fn() -> Result<Vec<(String, String)>, E>,
) -> Result<Vec<Package>, E> {
    let resolve = || {
        let by_minor: BTreeMap<_, _> = list()?
            .into_iter()
            .filter_map(|(version, name)| Some((minor_of(&version)?, name)))
            .collect();
        let package = |((major, minor), name): ((u32, u32), String)| Package {
            name,
            version: format!("{major}.{minor}"),
            sha256: digest::NONE.into(),
        };
        Ok(by_minor.into_iter().map(package).collect())
    };
    cache.resolved(request, resolve, |_| Ok(()))
}

fn minor_of(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version
        .split(|letter: char| !letter.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok());
    numbers.next().zip(numbers.next())
}
