//! One release, and how its files are had.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stackproof_images::{Cache, Debian, Package, Source, Supplier, Tree, conda, headers};
use stackproof_profiler::{
    Arch,
    inspect::{Loaded, blank_unread_dwarf, holds_interpreter},
};

use crate::{
    backend::host::platform,
    languages,
    matrix::LIBC,
    survey::{
        command_on_host,
        file::{Located, Surroundings, Uninspectable},
    },
    verdict::Untested,
};

/// conda's releases run on this suite's libc, and are compiled against its headers.
const SUITE: &str = "trixie";

#[derive(Clone, Debug)]
pub struct Release {
    pub label: String,
    pub(super) origin: Origin,
}

#[derive(Clone, Debug)]
pub(super) enum Origin {
    Conda(Package),
    /// A whole root filesystem, with the interpreter's command.
    Tree(Source, String),
    File(PathBuf),
}

impl Release {
    pub fn of_file(path: &Path) -> Self {
        Self {
            label: path.display().to_string(),
            origin: Origin::File(path.into()),
        }
    }

    /// What a guest of the release is made of, and the interpreter's command.
    pub fn source(&self) -> Option<(Source, String)> {
        match &self.origin {
            Origin::File(_) => None,
            Origin::Tree(source, command) => Some((source.clone(), command.clone())),
            Origin::Conda(Package { name, version, .. }) => {
                let base = Debian::of(SUITE, &LIBC);
                let specs = vec![format!("{name}={version}")];
                Some((Source::Conda { base, specs }, command_of(name)))
            }
        }
    }

    /// Of a conda release it fetches one package, and keeps one file.
    pub(super) fn locate(&self, cache: &Cache, arch: Arch) -> Result<Located> {
        match &self.origin {
            Origin::File(path) => Located::at(path),
            Origin::Conda(package) => Ok(Located {
                module: Loaded {
                    path: format!("{}={}", package.name, package.version).into(),
                    bytes: interpreter_of(cache, package, arch)?,
                },
                surroundings: Surroundings::default(),
            }),
            Origin::Tree(source, command) => {
                let rootfs = stackproof_images::rootfs(cache, source, platform(arch))
                    .map_err(|error| Untested(error.to_string()))?;
                let file = command_on_host(&rootfs, command);
                Located::at(&file.with_context(|| format!("it has no command `{command}`"))?)
            }
        }
    }

    /// Compiles its headers. A file and an image come with none.
    pub(super) fn headers(&self, cache: &Cache, arch: Arch) -> Result<Option<PathBuf>> {
        Ok(match &self.origin {
            Origin::File(_) => None,
            Origin::Conda(package) => headers::of_conda(
                cache,
                &SUITE.into(),
                std::slice::from_ref(package),
                platform(arch),
            )?,
            Origin::Tree(source, _) => {
                let supplier = Supplier {
                    headers: headers::Wanted::Yes,
                    ..Supplier::plain(cache)
                };
                supplier.rootfs(source, platform(arch))?.headers
            }
        })
    }
}

/// A package's command has its name, unless its language has a table of those that do not.
pub(super) fn command_of(package: &str) -> String {
    let mut languages = languages::all().iter();
    let listed = languages.find_map(|language| language.commands_of_packages.get(package));
    listed.map_or(package, String::as_str).into()
}

fn interpreter_of(cache: &Cache, package: &Package, arch: Arch) -> Result<Vec<u8>> {
    let name = command_of(&package.name);
    let pick = |tree: &Tree| {
        let command = tree.host_path(&Path::new("/bin").join(&name));
        let command = command.with_context(|| format!("it has no command `{name}`"))?;
        let mut bytes = Located::at(&command)?.module.bytes;
        blank_unread_dwarf(&mut bytes);
        anyhow::Ok(bytes)
    };
    let platform = platform(arch);
    let found = conda::interpreter_of(cache, package, &name, platform, holds_interpreter, pick);
    found.map_err(|error| match error.is::<Uninspectable>() {
        true => error,
        false => Untested(format!("{error:#}")).into(),
    })
}
