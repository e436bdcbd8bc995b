//! The matrix file: what is tested. `docs/matrix.md` describes each key.

mod cell;
mod select;
mod validate;
mod word;

use std::path::{Path, PathBuf};

pub use cell::{Cell, Venue};
use indexmap::IndexMap;
pub use select::{Selection, Selectors};
use serde::{Deserialize, de::IgnoredAny};
use stackproof_profiler::{Arch, Runtime};
use word::Keyword;
pub use word::Name;

use crate::{
    verdict::FailOn,
    yaml::{self, Document},
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// Required here, and checked by [`Document::parse`].
    #[serde(rename = "version")]
    _version: IgnoredAny,
    #[serde(default = "default_golden")]
    pub golden: PathBuf,
    #[serde(default)]
    pub timeouts: Timeouts,
    #[serde(default)]
    profiles: IndexMap<Name, Profile>,
    #[serde(default)]
    kernels: IndexMap<Name, Kernel>,
    #[serde(default)]
    defaults: Defaults,
    distros: IndexMap<Name, Distro>,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a map with `boot` and `workload`")]
pub struct Timeouts {
    pub boot: u32,
    pub workload: u32,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a profile: a map with keys such as `distros`")]
struct Profile {
    distros: Option<Vec<Name>>,
    builds: Option<Vec<Name>>,
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<Backend>>>,
    kernels: Option<Vec<Name>>,
    workloads: Option<Vec<Name>>,
    fail_on: Option<Keyword<FailOn>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a kernel, such as `{ debian: trixie }`")]
pub struct Kernel {
    pub debian: Name,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `arch`, `backends` and `kernels`")]
struct Defaults {
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<Backend>>>,
    kernels: Option<Vec<Name>>,
}

// The three axes are repeated, because `flatten` would lose the line of an error.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a distro: a map with `debian` and `builds`")]
struct Distro {
    debian: Name,
    builds: IndexMap<Name, Build>,
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<Backend>>>,
    kernels: Option<Vec<Name>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a build: a map with `runtime`, `packages` and `command`")]
struct Build {
    runtime: Keyword<Runtime>,
    packages: Vec<Name>,
    #[serde(default)]
    debug_packages: Vec<Name>,
    command: String,
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<Backend>>>,
    kernels: Option<Vec<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Qemu,
    Static,
    Auto,
}

impl Backend {
    const fn name(self) -> &'static str {
        match self {
            Self::Qemu => "qemu",
            Self::Static => "static",
            Self::Auto => "auto",
        }
    }
}

impl Default for Timeouts {
    fn default() -> Self {
        Self { boot: 120, workload: 180 }
    }
}

fn default_golden() -> PathBuf {
    "golden".into()
}

impl Matrix {
    pub fn load(path: &Path) -> Result<Self, yaml::Error> {
        let mut matrix = Self::parse(&Document::read(path)?)?;
        matrix.golden = path.parent().unwrap_or(path).join(&matrix.golden);
        Ok(matrix)
    }

    fn parse(document: &Document) -> Result<Self, yaml::Error> {
        let matrix = document.parse()?;
        validate::check(&matrix).map_err(|flaw| document.error_at(&flaw.place, flaw.message))?;
        Ok(matrix)
    }

    fn builds(&self) -> impl Iterator<Item = Listed<'_>> {
        self.distros.iter().flat_map(move |(distro_name, distro)| {
            let defaults = &self.defaults;
            distro.builds.iter().map(move |(name, build)| Listed {
                defaults,
                distro_name,
                distro,
                name,
                build,
            })
        })
    }
}

/// A build with all that it inherits.
struct Listed<'a> {
    defaults: &'a Defaults,
    distro_name: &'a Name,
    distro: &'a Distro,
    name: &'a Name,
    build: &'a Build,
}

impl Listed<'_> {
    fn arch(&self) -> Vec<Arch> {
        let listed = self.build.arch.as_ref().or(self.distro.arch.as_ref()).or(self.defaults.arch.as_ref());
        listed.map_or(Arch::ALL.to_vec(), |listed| values(listed))
    }

    fn backends(&self) -> Vec<Backend> {
        let listed = self.build.backends.as_ref().or(self.distro.backends.as_ref());
        listed.or(self.defaults.backends.as_ref()).map_or(vec![Backend::Qemu], |listed| values(listed))
    }

    fn kernels(&self) -> Option<&[Name]> {
        self.build.kernels.as_deref().or(self.distro.kernels.as_deref()).or(self.defaults.kernels.as_deref())
    }
}

fn values<T: Copy>(keywords: &[Keyword<T>]) -> Vec<T> {
    keywords.iter().map(|keyword| keyword.0).collect()
}
