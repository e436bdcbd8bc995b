//! The matrix file: what is tested. `docs/matrix.md` describes each key.

mod build;
mod by_arch;
mod cell;
mod expand;
mod kernel;
mod profiler;
mod schema;
mod select;
mod shard;
mod source;
mod validate;
mod word;
mod workloads;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use build::Build;
pub use build::Setup;
pub use cell::{Backend, Cell};
use indexmap::IndexMap;
use kernel::Kernel;
pub use profiler::{Lack, Profiler};
use schemars::JsonSchema;
pub use select::{Minors, Selection, Selectors};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::json;
pub use shard::Shard;
pub use source::LIBC;
use stackproof_guest::Workload;
use stackproof_images::Source;
use stackproof_profiler::{Arch, Runtime};
use word::Keyword;
pub use word::Name;

use crate::{
    verdict::FailOn,
    yaml::{self, Document},
};

pub const DEFAULT_MEMORY: u32 = 512;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// Required here, and checked by [`Document::parse`].
    #[serde(rename = "version")]
    #[schemars(
        with = "u32",
        range(min = 1, max = 1),
        description = "The format's version."
    )]
    _version: IgnoredAny,
    #[serde(default = "default_golden")]
    pub golden: PathBuf,
    #[serde(default)]
    pub timeouts: Timeouts,
    /// Of each VM, in MiB.
    #[serde(default = "default_memory")]
    pub memory: u32,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Profile>")]
    profiles: IndexMap<Name, Profile>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Kernel>")]
    kernels: IndexMap<Name, Kernel>,
    #[serde(default)]
    defaults: Defaults,
    #[schemars(with = "BTreeMap<String, Distro>")]
    distros: IndexMap<Name, Distro>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, profiler::Entry>")]
    profilers: IndexMap<Name, profiler::Entry>,
    #[serde(default)]
    watch: Vec<String>,
    #[serde(default)]
    pub known: Vec<Known>,
    /// The user's own, relative to the matrix.
    #[serde(default, rename = "workloads")]
    workload_files: Vec<PathBuf>,
    #[serde(skip)]
    own_workloads: Vec<(Runtime, Workload)>,
    /// Where its paths start.
    #[serde(skip)]
    folder: PathBuf,
}

/// In seconds.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    default,
    expecting = "a map with `boot` and `workload`"
)]
pub struct Timeouts {
    pub boot: u32,
    pub workload: u32,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a profile: a map with keys such as `distros`"
)]
struct Profile {
    distros: Option<Vec<Name>>,
    builds: Option<Vec<Name>>,
    /// Globs of cell ids.
    cells: Option<Vec<String>>,
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<BackendChoice>>>,
    kernels: Option<Vec<Name>>,
    workloads: Option<Vec<Name>>,
    profilers: Option<Vec<Name>>,
    fail_on: Option<Keyword<FailOn>>,
    #[serde(default)]
    latest: bool,
    /// Locked, and no cell may be missing.
    #[serde(default)]
    qualify: bool,
}

/// A failure that is expected.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `cell`, `check` and `reason`"
)]
pub struct Known {
    /// Globs, as is `check`.
    pub cell: String,
    pub check: String,
    pub reason: String,
    /// Without one, it is stackproof's own.
    pub profiler: Option<Name>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `arch`, `backends` and `kernels`"
)]
struct Defaults {
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<BackendChoice>>>,
    kernels: Option<Vec<Name>>,
}

// The three axes are repeated, because `flatten` would lose the line of an error.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a distro: a map with `debian` and `builds`"
)]
struct Distro {
    debian: Option<Name>,
    mirror: Option<String>,
    keyring: Option<PathBuf>,
    #[schemars(with = "BTreeMap<String, Build>")]
    builds: IndexMap<Name, Build>,
    arch: Option<Vec<Keyword<Arch>>>,
    backends: Option<Vec<Keyword<BackendChoice>>>,
    kernels: Option<Vec<Name>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BackendChoice {
    Qemu,
    Docker,
    Static,
    Auto,
}

impl BackendChoice {
    const fn name(self) -> &'static str {
        match self {
            Self::Qemu => "qemu",
            Self::Docker => "docker",
            Self::Static => "static",
            Self::Auto => "auto",
        }
    }
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            boot: 120,
            workload: 180,
        }
    }
}

const fn default_memory() -> u32 {
    DEFAULT_MEMORY
}

fn default_golden() -> PathBuf {
    "golden".into()
}

impl Matrix {
    pub fn load(path: &Path) -> Result<Self, yaml::Error> {
        Self::of(&Document::read(path)?, path)
    }

    /// The project's own, as if it lay at `path`.
    pub fn built_in(path: &Path) -> Result<Self, yaml::Error> {
        Self::of(
            &Document::new(path, include_str!("../../../matrix.yaml")),
            path,
        )
    }

    pub fn of(document: &Document, path: &Path) -> Result<Self, yaml::Error> {
        let mut matrix: Self = document.parse_leniently()?;
        let folder = path.parent().unwrap_or(path);
        let at_flaw = |flaw: validate::Flaw| document.error_at(&flaw.place, flaw.message);
        matrix.folder = folder.to_owned();
        matrix.golden = folder.join(&matrix.golden);
        matrix.own_workloads = workloads::read(folder, &matrix.workload_files).map_err(at_flaw)?;
        validate::check(&matrix).map_err(at_flaw)?;
        Ok(matrix)
    }

    /// The same profilers, workloads and timeouts, on one build: `history/NAME`, on Debian's stable kernel.
    pub fn with_only(self, name: &str, source: Source, command: &str) -> anyhow::Result<Self> {
        let runtime = if command.contains("ruby") {
            Runtime::Ruby
        } else {
            Runtime::Cpython
        };
        let builds =
            json!({ name: { "runtime": runtime, "command": command, "kernels": ["stable"] } });
        let (kernels, distros) = (
            json!({ "stable": { "debian": "trixie" } }),
            json!({ "history": { "builds": builds } }),
        );
        let text = json!({ "version": 1, "kernels": kernels, "distros": distros });
        let Self {
            kernels,
            mut distros,
            defaults,
            ..
        } = serde_json::from_value(text)?;
        distros
            .values_mut()
            .flat_map(|distro| distro.builds.values_mut())
            .for_each(|build| build.source = Some(source.clone()));
        Ok(Self {
            kernels,
            distros,
            defaults,
            known: Vec::new(),
            ..self
        })
    }

    /// The built-in ones, then the user's.
    pub fn workloads(&self, runtime: Runtime) -> Vec<Workload> {
        let own = self.own_workloads.iter().filter(|(of, _)| *of == runtime);
        Workload::built_in(runtime)
            .into_iter()
            .chain(own.map(|(_, workload)| workload.clone()))
            .collect()
    }

    /// Whether some cell, on some backend, would be compared with the golden `DISTRO/BUILD/ARCH.yaml`.
    pub fn uses_golden(&self, distro: &str, build: &str, arch: Arch) -> bool {
        if distro == crate::golden::KERNELS {
            return self
                .kernels
                .get(build)
                .is_some_and(|kernel| kernel.source(&self.folder, arch).is_some());
        }
        let mut listed = self
            .builds()
            .filter(|listed| **listed.distro_name == *distro && listed.arch().contains(&arch));
        listed.any(|listed| listed.is_named(build))
    }

    fn builds(&self) -> impl Iterator<Item = Listed<'_>> {
        self.distros.iter().flat_map(move |(distro_name, distro)| {
            let defaults = &self.defaults;
            distro.builds.iter().map(move |(name, build)| Listed {
                folder: &self.folder,
                watch: &self.watch,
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
    folder: &'a Path,
    watch: &'a [String],
    defaults: &'a Defaults,
    distro_name: &'a Name,
    distro: &'a Distro,
    name: &'a Name,
    build: &'a Build,
}

impl Listed<'_> {
    fn arch(&self) -> Vec<Arch> {
        let listed = self
            .build
            .arch
            .as_ref()
            .or(self.distro.arch.as_ref())
            .or(self.defaults.arch.as_ref());
        listed.map_or(Arch::ALL.to_vec(), |listed| values(listed))
    }

    fn backends(&self) -> Vec<BackendChoice> {
        let listed = self
            .build
            .backends
            .as_ref()
            .or(self.distro.backends.as_ref());
        listed
            .or(self.defaults.backends.as_ref())
            .map_or(vec![BackendChoice::Qemu], |listed| values(listed))
    }

    fn kernels(&self) -> Option<&[Name]> {
        self.build
            .kernels
            .as_deref()
            .or(self.distro.kernels.as_deref())
            .or(self.defaults.kernels.as_deref())
    }
}

fn values<T: Copy>(keywords: &[Keyword<T>]) -> Vec<T> {
    keywords.iter().map(|keyword| keyword.0).collect()
}
