//! Somebody else's profiler: as the matrix or an adapter describes it, and as a cell runs it.

use std::{
    collections::BTreeMap,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::External;
use stackproof_images::find_tool;
use stackproof_profiler::{Arch, Runtime, inspect};

use super::{Matrix, Name, build::Refusal, by_arch::ByArch, values, word::Keyword};
use crate::{formats::Input, nearest, results::OUR_PROFILER};

const DEFAULT_SECONDS: u32 = 3;

static ADAPTERS: LazyLock<IndexMap<Name, Entry>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("adapters.yaml")).expect("the adapters are a constant")
});

/// Another profiler. A key that it lacks comes from its adapter.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a profiler: a map with `command`, `format` and `runtimes`"
)]
pub(super) struct Entry {
    /// `py-spy`, `rbspy` or `austin`; by default the one with this profiler's name.
    adapter: Option<Name>,
    binary: Option<ByArch<PathBuf>>,
    command: Option<String>,
    format: Option<Keyword<Input>>,
    runtimes: Option<Vec<Keyword<Runtime>>>,
    /// What it is not expected to give.
    lacks: Option<Vec<Keyword<Lack>>>,
    /// The innermost frames that it keeps of a deeper stack.
    max_frames: Option<usize>,
    version: Option<String>,
    offsets: Option<String>,
    ready: Option<String>,
    stop: Option<String>,
    /// The guest's, in MiB.
    memory: Option<u32>,
    seconds: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lack {
    Lines,
    CFrames,
    ThreadNames,
}

#[derive(Clone, Debug)]
pub struct Profiler {
    /// Its `program` is filled in when its files are placed in a guest.
    pub external: External,
    pub command: String,
    pub binaries: BTreeMap<Arch, PathBuf>,
    pub format: Input,
    pub runtimes: Vec<Runtime>,
    pub lacks: Vec<Lack>,
    pub max_frames: Option<usize>,
    pub memory: u32,
}

/// The profilers of a run.
#[derive(Debug, Default)]
pub(super) struct Choice {
    pub own: bool,
    pub others: Vec<Arc<Profiler>>,
}

impl Entry {
    pub(super) fn resolve(&self, name: &str, folder: &Path) -> Result<Profiler, Refusal> {
        let adapter = ADAPTERS.get(self.adapter.as_deref().unwrap_or(name));
        if let (Some(asked), None) = (&self.adapter, adapter) {
            return Err((
                Some("adapter"),
                format!(
                    "unknown adapter `{asked}`; {}",
                    nearest::advice(asked, ADAPTERS.keys().map(|name| &**name))
                ),
            ));
        }
        let base = adapter.cloned().unwrap_or_default();
        let needs = |key: &str| (None, format!("it needs `{key}`, or an `adapter`"));
        let command = self
            .command
            .clone()
            .or(base.command)
            .ok_or_else(|| needs("command"))?;
        let step =
            |key, line: &Option<String>| line.as_deref().map(|line| words(key, line)).transpose();
        let within = |key, value: Option<u32>, default, most| match value.unwrap_or(default) {
            value if (1..=most).contains(&value) => Ok(value),
            _ => Err((Some(key), format!("expected a number from 1 to {most}"))),
        };
        let binary = |arch| Some((arch, folder.join(self.binary.as_ref()?.get(arch)?)));
        Ok(Profiler {
            external: External {
                name: name.into(),
                program: Vec::new(),
                command: words("command", &command)?,
                version: words(
                    "version",
                    self.version.as_deref().unwrap_or("{profiler} --version"),
                )?,
                offsets: step("offsets", &self.offsets)?,
                ready: step("ready", &self.ready)?,
                stop: step("stop", &self.stop)?,
                seconds: within("seconds", self.seconds, DEFAULT_SECONDS, 600)?,
            },
            command,
            binaries: Arch::ALL.into_iter().filter_map(binary).collect(),
            format: self
                .format
                .or(base.format)
                .ok_or_else(|| needs("format"))?
                .0,
            runtimes: values(
                self.runtimes
                    .as_ref()
                    .or(base.runtimes.as_ref())
                    .ok_or_else(|| needs("runtimes"))?,
            ),
            lacks: values(
                self.lacks
                    .as_deref()
                    .or(base.lacks.as_deref())
                    .unwrap_or_default(),
            ),
            max_frames: self.max_frames,
            memory: within("memory", self.memory, 1, 65_536)?,
        })
    }
}

/// Splits as a shell would, though none runs it.
fn words(key: &'static str, line: &str) -> Result<Vec<String>, Refusal> {
    let braced = line
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_unknown = |name: &&str| {
        !name.is_empty()
            && name.bytes().all(|letter| letter.is_ascii_lowercase())
            && !External::PLACEHOLDERS.contains(name)
    };
    if let Some(name) = { braced }.find(is_unknown) {
        return Err((
            Some(key),
            format!(
                "unknown placeholder `{{{name}}}`; {}",
                nearest::advice(name, External::PLACEHOLDERS)
            ),
        ));
    }
    shlex::split(line).filter(|words| !words.is_empty()).ok_or((
        Some(key),
        "it is empty, or has a quote that is not closed".into(),
    ))
}

impl Matrix {
    pub(super) fn profiler_names(&self) -> impl Iterator<Item = &str> {
        self.profilers
            .keys()
            .chain(ADAPTERS.keys())
            .map(|name| &**name)
            .chain([OUR_PROFILER])
    }

    /// Each of `asked` is `NAME` or `NAME=PATH`. With none, they are stackproof's own and the matrix's.
    pub(super) fn choose(&self, asked: &[String]) -> Result<Choice, String> {
        let all: Vec<_> = [OUR_PROFILER]
            .into_iter()
            .chain(self.profilers.keys().map(|name| &**name))
            .map(String::from)
            .collect();
        let (mut own, mut others) = (false, IndexMap::new());
        for word in if asked.is_empty() { &all } else { asked } {
            let (name, path) = word
                .split_once('=')
                .map_or((word.as_str(), None), |(name, path)| {
                    (name, Some(Path::new(path)))
                });
            if !self.profiler_names().any(|known| known == name) {
                return Err(format!(
                    "there is no profiler `{name}`; {}",
                    nearest::advice(name, self.profiler_names())
                ));
            }
            own |= name == OUR_PROFILER;
            if name != OUR_PROFILER {
                let resolved = self
                    .profilers
                    .get(name)
                    .cloned()
                    .unwrap_or_default()
                    .resolve(name, &self.folder)
                    .map_err(|(_, why)| why)?;
                let profiler = others.entry(name).or_insert(resolved);
                let on_path = || find_tool(name).filter(|_| profiler.binaries.is_empty());
                if let Some(path) = path.map(PathBuf::from).or_else(on_path) {
                    profiler.binaries.insert(arch_of(&path)?, path);
                }
            }
        }
        Ok(Choice {
            own,
            others: others.into_values().map(Arc::new).collect(),
        })
    }
}

fn arch_of(path: &Path) -> Result<Arch, String> {
    let mut start = Vec::new();
    let read = path
        .is_file()
        .then(|| std::fs::File::open(path)?.take(256).read_to_end(&mut start));
    read.unwrap_or(Err(std::io::ErrorKind::NotFound.into()))
        .map_err(|error| format!("cannot read the profiler {}: {error}", path.display()))?;
    inspect::arch_of(&start).map_err(|error| format!("{} {error}", path.display()))
}
