//! The matrix's keys, as they are written.

use std::{collections::BTreeMap, path::PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};
use stackproof_guest::Workload;
use stackproof_profiler::Arch;

use super::{backend_choice::BackendChoice, build::BuildEntry, kernel::KernelEntry, known::Known};
use crate::{
    backend::qemu::DEFAULT_MEMORY,
    program::ProgramEntry,
    subject::SubjectEntries,
    values::{Keyword, Name},
    verdict::FailOn,
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// The version is required here, and the reader of the document checks it.
    #[serde(rename = "version")]
    #[schemars(
        with = "u32",
        range(min = 1, max = 1),
        description = "The format's version."
    )]
    pub(super) _version: IgnoredAny,
    #[serde(default = "default_golden")]
    pub golden: PathBuf,
    #[serde(default)]
    pub timeouts: Timeouts,
    /// The memory of each VM, in MiB.
    #[serde(default = "default_memory")]
    pub memory: u32,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Profile>")]
    pub(super) profiles: IndexMap<Name, Profile>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, KernelEntry>")]
    pub(super) kernels: IndexMap<Name, KernelEntry>,
    #[serde(default)]
    pub(super) defaults: Defaults,
    #[schemars(with = "BTreeMap<String, DistroEntry>")]
    pub(super) distros: IndexMap<Name, DistroEntry>,
    #[serde(default)]
    pub(super) profilers: SubjectEntries,
    #[serde(default)]
    pub watch: Vec<String>,
    #[serde(default)]
    pub known: Vec<Known>,
    /// The user's own workloads. Their paths start at the matrix's folder.
    #[serde(default, rename = "workloads")]
    pub(super) workload_files: Vec<PathBuf>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, ProgramEntry>")]
    pub(super) programs: IndexMap<Name, ProgramEntry>,
    #[serde(skip)]
    pub(super) own_workloads: BTreeMap<String, Vec<Workload>>,
    /// Where the matrix's paths start.
    #[serde(skip)]
    pub(super) folder: PathBuf,
}

/// How long a guest may take, in seconds.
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
pub(super) struct Profile {
    pub(super) distros: Option<Vec<Name>>,
    pub(super) builds: Option<Vec<Name>>,
    /// Globs of cell ids.
    pub(super) cells: Option<Vec<String>>,
    pub(super) arch: Option<Vec<Keyword<Arch>>>,
    pub(super) backends: Option<Vec<Keyword<BackendChoice>>>,
    pub(super) kernels: Option<Vec<Name>>,
    pub(super) workloads: Option<Vec<Name>>,
    pub(super) profilers: Option<Vec<Name>>,
    pub(super) fail_on: Option<Keyword<FailOn>>,
    /// Globs of the cells that are green without a golden, even with `--latest` or `--locked`.
    #[serde(default)]
    pub(super) may_be_new: Vec<String>,
    #[serde(default)]
    pub(super) latest: bool,
    /// A qualification is locked, and no cell may be missing from it.
    #[serde(default)]
    pub(super) qualify: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a map with `arch`, `backends` and `kernels`"
)]
pub(super) struct Defaults {
    pub(super) arch: Option<Vec<Keyword<Arch>>>,
    pub(super) backends: Option<Vec<Keyword<BackendChoice>>>,
    pub(super) kernels: Option<Vec<Name>>,
}

// The three axes are repeated, because `flatten` would lose the line of an error.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a distro: a map with `debian` and `builds`"
)]
#[schemars(rename = "Distro")]
pub(super) struct DistroEntry {
    pub(super) debian: Option<Name>,
    pub(super) mirror: Option<String>,
    pub(super) keyring: Option<PathBuf>,
    #[schemars(with = "BTreeMap<String, BuildEntry>")]
    pub(super) builds: IndexMap<Name, BuildEntry>,
    pub(super) arch: Option<Vec<Keyword<Arch>>>,
    pub(super) backends: Option<Vec<Keyword<BackendChoice>>>,
    pub(super) kernels: Option<Vec<Name>>,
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
