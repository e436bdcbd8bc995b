//! The releases that a spec stands for, oldest first, and their facts with no guest.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use stackproof_images::{Cache, Debian, Package, Source, conda, oci};
use stackproof_profiler::{Arch, Facts};

use crate::{backend::host::platform, languages, survey, verdict::Untested};

pub const SPECS: &str = "\
Specs:
  'conda:python>=3.14,<3.15'        each final release's ordinary build
  'conda:python>=3.14.0a0 *_cp314t' a build or a pre-release, if the spec names one
  debian:ruby@bullseye,trixie       a package, whose command has its name, in each suite
  'image:ruby:3.4.*-slim'           each tag in which the * is a number; or tags with commas
  PATH                              a file that `inspect` takes";

#[derive(Clone, Debug)]
pub struct Release {
    pub label: String,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    Conda(Package),
    /// A whole root filesystem, with the interpreter's command.
    Tree(Source, String),
    File(PathBuf),
}

pub fn releases(cache: &Cache, specs: &[String], arch: Arch) -> Result<Vec<Release>> {
    let lists = specs.iter().map(|spec| releases_of(cache, spec, arch));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

fn releases_of(cache: &Cache, spec: &str, arch: Arch) -> Result<Vec<Release>> {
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
                    package.into(),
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
        _ if Path::new(spec).exists() => {
            vec![Release {
                label: spec.into(),
                origin: Origin::File(spec.into()),
            }]
        }
        _ => bail!("`{spec}` is neither a file nor a spec\n{SPECS}"),
    };
    ensure!(
        !found.is_empty(),
        Untested(format!("no release matches `{spec}` on {arch}"))
    );
    Ok(found)
}

impl Release {
    /// What a guest of the release is made of, and the interpreter's command.
    pub fn source(&self) -> Option<(Source, String)> {
        match &self.origin {
            Origin::File(_) => None,
            Origin::Tree(source, command) => Some((source.clone(), command.clone())),
            Origin::Conda(Package { name, version, .. }) => {
                let base = Debian::of("trixie", &crate::matrix::LIBC);
                Some((
                    Source::Conda {
                        base,
                        specs: vec![format!("{name}={version}")],
                    },
                    name.clone(),
                ))
            }
        }
    }

    /// The interpreter's own version, and its facts. Of a conda release it fetches one package.
    pub fn inspect(&self, cache: &Cache, arch: Arch) -> Result<(Option<String>, Facts)> {
        let untested = |error: stackproof_images::Error| Untested(error.to_string());
        let file = match &self.origin {
            Origin::File(path) => path.clone(),
            Origin::Conda(package) => {
                let tree = conda::alone(cache, package, platform(arch))
                    .map_err(|error| untested(error.into()))?;
                tree.host_path(&Path::new("/bin").join(&package.name))?
            }
            Origin::Tree(source, command) => {
                let rootfs =
                    stackproof_images::rootfs(cache, source, platform(arch)).map_err(untested)?;
                survey::command_on_host(&rootfs, command)
                    .with_context(|| format!("it has no command `{command}`"))?
            }
        };
        let found = survey::file::inspect(&file)?.inspection;
        Ok((found.version, found.facts))
    }
}
