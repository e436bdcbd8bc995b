//! The source that a build's keys come to.

use stackproof_images::{Debian, Source, Suite, tarball::Location};
use stackproof_profiler::Arch;

use super::{build::BuildEntry, file::DistroEntry, image::image_source, listed::Listed};
use crate::{
    nearest,
    values::{ByArch, Name, Refusal},
};

/// A program from outside Debian expects these: glibc, and what was once a part of it.
pub const LIBC: [&str; 2] = ["libc6", "libcrypt1"];
const NO_SUITE: &str = "its distro needs a suite, such as `debian: trixie`";

impl Listed<'_> {
    pub(super) fn suite(&self) -> Result<Option<Suite>, Refusal> {
        let DistroEntry {
            debian,
            mirror,
            keyring,
            ..
        } = self.distro;
        // The URL becomes a word of a line for apt, where brackets hold options.
        let is_url = |url: &String| {
            ["http://", "https://", "file:"]
                .iter()
                .any(|scheme| url.starts_with(scheme))
                && !url.contains(|c: char| c.is_whitespace() || "[]".contains(c))
        };
        if !mirror.as_ref().is_none_or(is_url) {
            return Err(Refusal::of_entry(
                "its distro's `mirror` is not one `http://`, `https://` or `file:` URL",
            ));
        }
        let keyring = keyring.as_ref().map(|keyring| self.folder.join(keyring));
        Ok(debian.as_ref().map(|name| Suite {
            name: name.to_string(),
            mirror: mirror.clone(),
            keyring,
        }))
    }

    /// The packages or the image, then the `run:` steps, then the user's own files.
    pub(super) fn source(&self, arch: Arch) -> Result<Source, Refusal> {
        if let Some(source) = &self.build.source {
            return Ok(source.clone());
        }
        let base = match (self.base(arch)?, &self.build.run) {
            (Some(base), Some(steps)) => Some(Source::Run {
                base: base.into(),
                steps: filled("run", steps)?,
            }),
            (None, Some(_)) => {
                return Err(Refusal::of_key("run", "`run` needs an `image` to run in"));
            }
            (base, None) => base,
        };
        self.with_own_files(base, arch)?.ok_or(Refusal::of_entry(
            "a build needs `packages`, `conda`, `recipe`, `image`, `archive` or `path`",
        ))
    }

    /// Puts the build's `archive` or its `path` on `base`.
    fn with_own_files(&self, base: Option<Source>, arch: Arch) -> Result<Option<Source>, Refusal> {
        let archive = for_arch("archive", &self.build.archive, arch)?;
        let path = for_arch("path", &self.build.path, arch)?;
        let at = for_arch("at", &self.build.at, arch)?.cloned();
        let has_files = archive.is_some() || path.is_some();
        if at
            .as_ref()
            .is_some_and(|at| !has_files || !at.is_absolute() || at.iter().any(|part| part == ".."))
        {
            return Err(Refusal::of_key(
                "at",
                "`at` is the absolute path in the guest where `path` or `archive` goes",
            ));
        }
        let refusal = |why: &str| Refusal::of_key("archive", why);
        Ok(match (archive, path) {
            (Some(_), Some(_)) => return Err(refusal("a build has `archive` or `path`, not both")),
            (Some(archive), None) => Some(Source::Archive {
                location: Location::parse(archive.trim(), self.folder).map_err(|why| refusal(&why))?,
                base: base.map(Box::new).ok_or_else(|| {
                    refusal("it needs a libc: give the distro `debian: trixie`, or the build an `image`")
                })?,
                at,
            }),
            (None, Some(path)) => Some(Source::Path {
                base: base.map(Box::new),
                folder: self.folder.join(path),
                at,
            }),
            (None, None) => base,
        })
    }

    fn on_older_glibc(&self, arch: Arch) -> Result<Source, Refusal> {
        let build = self.build;
        let refusal = |why: &str| Refusal::of_key("glibc", why);
        if build.packages.is_some() || build.debug_packages.is_some() || build.each.is_some() {
            return Err(refusal(
                "it cannot go with `packages`, `debug_packages` or `each`",
            ));
        }
        let specs = for_arch("conda", &build.conda, arch)?;
        let specs = specs.ok_or_else(|| refusal("it is for a build with `conda`"))?;
        Ok(Source::CondaOnGlibc {
            suite: self.suite()?.ok_or(Refusal::of_entry(NO_SUITE))?,
            glibc: build.glibc.as_deref().unwrap_or_default().into(),
            specs: filled("conda", specs)?,
        })
    }

    fn base(&self, arch: Arch) -> Result<Option<Source>, Refusal> {
        let BuildEntry {
            packages,
            debug_packages,
            conda,
            recipe,
            image,
            archive,
            path,
            ..
        } = self.build;
        let has_packages = packages.is_some() || debug_packages.is_some() || conda.is_some();
        if [has_packages, recipe.is_some(), image.is_some()]
            .iter()
            .filter(|&&has| has)
            .count()
            > 1
        {
            let key = if recipe.is_some() { "recipe" } else { "image" };
            return Err(Refusal::of_key(
                key,
                "it brings its own packages; remove the other source",
            ));
        }
        if self.build.glibc.is_some() {
            return self.on_older_glibc(arch).map(Some);
        }
        if let Some(image) = image {
            let source = image_source(image, self.folder, self.build.each.is_some());
            return source
                .map(Some)
                .map_err(|why| Refusal::of_key("image", why));
        }
        let Some(suite) = self.suite()? else {
            let needs_suite = has_packages || recipe.is_some();
            return if needs_suite {
                Err(Refusal::of_entry(NO_SUITE))
            } else {
                Ok(None)
            };
        };
        if let Some(name) = recipe {
            return known_recipe(suite, name).map(Some);
        }
        let names = |names: &[Name]| names.iter().map(Name::to_string).collect::<Vec<_>>();
        let listed = packages
            .as_deref()
            .map(|packages| filled("packages", &names(packages)))
            .transpose()?;
        let mut base = Debian {
            suite,
            packages: listed.unwrap_or_default(),
            debug_packages: names(debug_packages.as_deref().unwrap_or_default()),
        };
        if conda.is_some() || archive.is_some() || path.is_some() {
            base.packages.extend(LIBC.map(String::from));
        }
        Ok(match for_arch("conda", conda, arch)? {
            Some(specs) => Some(Source::Conda {
                base,
                specs: filled("conda", specs)?,
            }),
            None => (!base.packages.is_empty()).then_some(Source::Debian(base)),
        })
    }
}

fn for_arch<'a, T: Clone>(
    key: &'static str,
    values: &'a Option<ByArch<T>>,
    arch: Arch,
) -> Result<Option<&'a T>, Refusal> {
    let missing = || {
        Refusal::of_key(
            key,
            format!("there is nothing for {arch}; add it, or set `arch`"),
        )
    };
    values
        .as_ref()
        .map(|values| values.get(arch).ok_or_else(missing))
        .transpose()
}

fn filled(key: &'static str, list: &[String]) -> Result<Vec<String>, Refusal> {
    if list.is_empty() {
        Err(Refusal::of_key(key, "the list is empty; name at least one"))
    } else {
        Ok(list.into())
    }
}

fn known_recipe(suite: Suite, name: &str) -> Result<Source, Refusal> {
    if stackproof_images::recipe::names().any(|known| known == name) {
        return Ok(Source::Recipe {
            suite,
            name: name.into(),
        });
    }
    let advice = nearest::advice(
        name,
        stackproof_images::recipe::names().map(|name| -> &str { name }),
    );
    Err(Refusal::of_key(
        "recipe",
        format!("unknown recipe `{name}`; {advice}"),
    ))
}
