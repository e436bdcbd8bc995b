//! The releases that a spec stands for, oldest first.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use stackproof_images::{Cache, Debian, Source, conda, oci};
use stackproof_profiler::Arch;

use super::release::{Origin, Release, command_of};
use crate::{backend::host::platform, languages, verdict::Untested};

pub const SPECS: &str = "\
Specs:
  'conda:python>=3.14,<3.15'        each final release's ordinary build
  'conda:python>=3.14.0a0 *_cp314t' a build or a pre-release, if the spec names one
  debian:ruby@bullseye,trixie       a package, whose command has its name, in each suite
  'image:ruby:3.4.*-slim'           each tag in which the * is a number; or tags with commas
  PATH                              a file that `inspect` takes";

/// A file that exists is never taken for a spec.
pub fn is_a_spec(word: &Path) -> bool {
    let text = word.to_string_lossy();
    !word.exists()
        && ["conda:", "debian:", "image:"]
            .iter()
            .any(|it| text.starts_with(it))
}

pub fn of_specs(cache: &Cache, specs: &[String], arch: Arch) -> Result<Vec<Release>> {
    let lists = specs.iter().map(|spec| of_spec(cache, spec, arch));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

pub fn of_spec(cache: &Cache, spec: &str, arch: Arch) -> Result<Vec<Release>> {
    let untested = |error: stackproof_images::Error| match error {
        stackproof_images::Error::Conda(bad @ conda::CondaError::BadSpec { .. }) => {
            anyhow::Error::from(bad)
        }
        other => Untested(other.to_string()).into(),
    };
    let found: Vec<_> = match spec.split_once(':') {
        Some(("conda", range)) => {
            let history = conda::history(cache, range, platform(arch))
                .map_err(|error| untested(error.into()))?
                .into_iter();
            history
                .map(|release| Release {
                    label: release.version,
                    origin: Origin::Conda(release.package),
                })
                .collect()
        }
        Some(("debian", rest)) => {
            let (package, suites) = rest
                .split_once('@')
                .with_context(|| format!("`{spec}` names no suite\n{SPECS}"))?;
            let origin = |suite| {
                Origin::Tree(
                    Source::Debian(Debian::of(suite, &[package])),
                    command_of(package),
                )
            };
            suites
                .split(',')
                .map(|suite| Release {
                    label: suite.into(),
                    origin: origin(suite),
                })
                .collect()
        }
        Some(("image", rest)) => {
            let (repository, tags) = rest
                .rsplit_once(':')
                .with_context(|| format!("`{spec}` names no tag\n{SPECS}"))?;
            let named = || {
                tags.split(',')
                    .map(|tag| format!("{repository}:{tag}"))
                    .collect()
            };
            let images = if tags.contains('*') {
                oci::matching(cache, rest).map_err(|error| untested(error.into()))?
            } else {
                named()
            };
            let command = languages::guess(repository)
                .command
                .clone()
                .unwrap_or_default();
            let release = |image: String| Release {
                label: image[repository.len() + 1..].into(),
                origin: Origin::Tree(Source::Image(image), command.clone()),
            };
            images.into_iter().map(release).collect()
        }
        _ if Path::new(spec).exists() => vec![Release::of_file(spec.as_ref())],
        _ => bail!("`{spec}` is neither a file nor a spec\n{SPECS}"),
    };
    ensure!(
        !found.is_empty(),
        Untested(format!("no release matches `{spec}` on {arch}"))
    );
    Ok(found)
}
