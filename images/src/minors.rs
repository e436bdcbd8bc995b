//! Turns a range of versions into one source for each minor version.

use std::collections::BTreeMap;

use crate::{Cache, Package, Platform, Result, Source, conda, digest, oci};

/// Each minor version, oldest first, with the source narrowed to it. The range is the first conda
/// spec, or an image's tag with a `*`. Any other source has none.
pub fn minors(cache: &Cache, source: &Source, platform: Platform) -> Result<Vec<(String, Source)>> {
    let within = |inner: &Source, wrap: &dyn Fn(Box<Source>) -> Source| {
        Ok(minors(cache, inner, platform)?
            .into_iter()
            .map(|(minor, inner)| (minor, wrap(inner.into())))
            .collect())
    };
    match source {
        Source::Conda { base, specs } => {
            let [range, ..] = specs.as_slice() else {
                return Ok(Vec::new());
            };
            let name = conda::name_in(range)?;
            let list = || {
                Ok(conda::history(cache, range, platform)?
                    .into_iter()
                    .map(|release| (release.version, name.clone()))
                    .collect())
            };
            let narrowed = |Package { version: minor, .. }| {
                let specs = [&specs[..], &[format!("{name}={minor}")]].concat();
                (
                    minor,
                    Source::Conda {
                        base: base.clone(),
                        specs,
                    },
                )
            };
            Ok(
                listed(cache, &format!("minors of conda {platform}: {range}"), list)?
                    .into_iter()
                    .map(narrowed)
                    .collect(),
            )
        }
        Source::Image(pattern) => {
            let with_tag = |image: String| {
                (
                    image.rsplit(':').next().unwrap_or_default().to_owned(),
                    image,
                )
            };
            let list = || {
                Ok(oci::matching(cache, pattern)?
                    .into_iter()
                    .map(with_tag)
                    .collect())
            };
            let narrowed = |Package { name, version, .. }| (version, Source::Image(name));
            Ok(listed(cache, &format!("minors of image: {pattern}"), list)?
                .into_iter()
                .map(narrowed)
                .collect())
        }
        Source::Run { base, steps } => within(base, &|base| Source::Run {
            base,
            steps: steps.clone(),
        }),
        _ => Ok(Vec::new()),
    }
}

/// `list` gives versions with a name for each, oldest first. The last of each minor version is kept, as a
/// package with no file, so that a lock can hold it.
fn listed(
    cache: &Cache,
    request: &str,
    list: impl Fn() -> Result<Vec<(String, String)>>,
) -> Result<Vec<Package>> {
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
