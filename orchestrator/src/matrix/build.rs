//! A build as the matrix writes it.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_images::Source;
use stackproof_profiler::Arch;

use super::backend_choice::BackendChoice;
use crate::{
    languages::NamedLanguage,
    values::{ByArch, Keyword, Name},
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a build: a map with `runtime`, `packages` and `command`"
)]
#[schemars(rename = "Build")]
pub(super) struct BuildEntry {
    pub runtime: Keyword<NamedLanguage>,
    pub command: String,
    /// The words that stand between the command and each workload.
    #[serde(default)]
    pub flags: Vec<String>,
    pub packages: Option<Vec<Name>>,
    pub debug_packages: Option<Vec<Name>>,
    pub conda: Option<ByArch<Vec<String>>>,
    /// The release of glibc that `conda`'s packages run on, in place of the suite's.
    pub glibc: Option<Name>,
    pub recipe: Option<Name>,
    pub image: Option<String>,
    pub run: Option<Vec<String>>,
    /// The URL or the path of a tarball that holds an installed interpreter.
    pub archive: Option<ByArch<String>>,
    pub path: Option<ByArch<PathBuf>>,
    pub at: Option<ByArch<PathBuf>>,
    #[serde(default)]
    pub strip: bool,
    pub each: Option<Keyword<Each>>,
    /// Whether to compile the interpreter's own headers, as truth for a build without DWARF. By
    /// default they are compiled where a field is watched.
    pub headers: Option<bool>,
    #[serde(default)]
    pub watch: Vec<String>,
    /// Functions whose prologue has to stay patchable.
    #[serde(default)]
    pub hooks: Vec<String>,
    /// The arguments that a native program of the user's is started with, one at a time.
    pub workloads: Option<Vec<Name>>,
    pub library: Option<PathBuf>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// A source that stands in place of all the keys that name one.
    #[serde(skip)]
    pub source: Option<Source>,
    pub arch: Option<Vec<Keyword<Arch>>>,
    pub backends: Option<Vec<Keyword<BackendChoice>>>,
    pub kernels: Option<Vec<Name>>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Each {
    Minor,
}
