//! The keys by which the matrix or an adapter describes a subject.

use std::{collections::BTreeMap, path::PathBuf, sync::LazyLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::Mode;

use super::{conventions::Lack, formats::OutputFormat};
use crate::{
    judge::Clock,
    languages::NamedLanguage,
    nearest,
    values::{ByArch, Keyword, Name, Refusal},
};

pub(super) static ADAPTERS: LazyLock<IndexMap<Name, SubjectEntry>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("adapters.yaml")).expect("the adapters are a constant")
});

/// The adapters of release 0.1.0. A stored matrix counts on these for any entry of their name.
const FIRST_ADAPTERS: [&str; 3] = ["py-spy", "rbspy", "austin"];

/// Another profiler. A key that it lacks comes from its adapter.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a profiler: a map with `command`, `format` and `runtimes`"
)]
#[schemars(rename = "Entry")]
pub(super) struct SubjectEntry {
    /// An adapter, such as `py-spy`; by default the one with this profiler's name.
    pub adapter: Option<Name>,
    /// With `false`, it runs only where `--profiler` or a profile names it.
    pub by_default: Option<bool>,
    pub runtimes: Option<Vec<Keyword<NamedLanguage>>>,
    /// The releases of the interpreter that it claims, such as `>=3.9,<3.15`, or for each runtime
    /// `cpython <3.15; perl <5.44`.
    pub releases: Option<String>,

    pub binary: Option<ByArch<PathBuf>>,
    pub pip: Option<Vec<String>>,
    /// Whether its wheels hold a program that needs no interpreter.
    pub standalone: Option<bool>,
    /// A program that `go install` builds, as `MODULE@VERSION`.
    pub go: Option<String>,
    /// Packages of Debian.
    pub packages: Option<Vec<Name>>,
    /// A folder that is copied into the guest.
    pub files: Option<String>,
    /// The file among its wheels, packages or files that `{profiler}` stands for.
    pub program: Option<Name>,

    pub mode: Option<Keyword<Mode>>,
    pub command: Option<String>,
    /// Whether the command takes one snapshot, and so is run again and again.
    pub repeat: Option<bool>,
    pub exit_codes: Option<Vec<u8>>,
    /// The flags that the interpreter gets.
    pub flags: Option<Vec<String>>,
    /// The variables that the interpreter gets.
    pub env: Option<BTreeMap<String, String>>,
    pub version: Option<String>,
    pub offsets: Option<String>,
    pub ready: Option<String>,
    pub stop: Option<String>,
    /// The least memory that its guest needs, in MiB.
    pub memory: Option<u32>,
    pub seconds: Option<u32>,
    /// How many seconds a whole-system profiler gets to find a workload, before it is judged.
    pub warm_up: Option<u32>,

    /// A command in the guest that prints the profile, from `{output}`.
    pub export: Option<String>,
    /// A command on the host that reads the profile, and prints it in `format`.
    pub convert: Option<String>,
    pub format: Option<Keyword<OutputFormat>>,
    /// What the profiler is not expected to give.
    pub lacks: Option<Vec<Keyword<Lack>>>,
    /// Whether it claims the native frames among the interpreter's.
    pub native_frames: Option<bool>,
    /// Globs of the frames that are not judged, such as `__init__ (__init__:0)`.
    pub ignore_frames: Option<Vec<String>>,
    /// Whether it samples by processor time or, as by default, by the time that passes.
    pub clock: Option<Keyword<Clock>>,
    /// How many of the innermost frames it keeps of a deeper stack.
    pub max_frames: Option<usize>,
}

impl SubjectEntry {
    /// The adapter that the entry names, or else the one of its own name, or else an empty one. An
    /// entry that has all it needs may be older than an adapter of its name, and then takes none.
    pub fn adapter(&self, name: &str) -> Result<Self, Refusal> {
        let Some(asked) = self.adapter.as_deref() else {
            let is_whole =
                self.command.is_some() && self.format.is_some() && self.runtimes.is_some();
            let adapter = ADAPTERS
                .get(name)
                .filter(|_| !is_whole || FIRST_ADAPTERS.contains(&name));
            return Ok(adapter.cloned().unwrap_or_default());
        };
        ADAPTERS.get(asked).cloned().ok_or_else(|| {
            let advice = nearest::advice(asked, ADAPTERS.keys().map(|name| &**name));
            Refusal::of_key("adapter", format!("unknown adapter `{asked}`; {advice}"))
        })
    }
}
