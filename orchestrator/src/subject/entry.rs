//! A subject as the matrix or an adapter describes it.

use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::SubjectCommands;
use stackproof_profiler::Arch;

use super::{
    conventions::{Conventions, Lack},
    description::Subject,
    formats::OutputFormat,
};
use crate::{
    judge::Clock,
    languages::NamedLanguage,
    nearest,
    values::{ByArch, Keyword, Name, Refusal, unwrapped},
};

const DEFAULT_SECONDS: u32 = 3;
const DEFAULT_VERSION: &str = "{profiler} --version";

pub(super) static ADAPTERS: LazyLock<IndexMap<Name, SubjectEntry>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("adapters.yaml")).expect("the adapters are a constant")
});

/// Another profiler. A key that it lacks comes from its adapter.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a profiler: a map with `command`, `format` and `runtimes`"
)]
#[schemars(rename = "Entry")]
pub(super) struct SubjectEntry {
    /// `py-spy`, `rbspy` or `austin`; by default the one with this profiler's name.
    adapter: Option<Name>,
    binary: Option<ByArch<PathBuf>>,
    command: Option<String>,
    format: Option<Keyword<OutputFormat>>,
    runtimes: Option<Vec<Keyword<NamedLanguage>>>,
    /// What the profiler is not expected to give.
    lacks: Option<Vec<Keyword<Lack>>>,
    /// Whether it samples by processor time or, as by default, by the time that passes.
    clock: Option<Keyword<Clock>>,
    /// How many of the innermost frames it keeps of a deeper stack.
    max_frames: Option<usize>,
    version: Option<String>,
    offsets: Option<String>,
    ready: Option<String>,
    stop: Option<String>,
    /// The least memory that its guest needs, in MiB.
    memory: Option<u32>,
    seconds: Option<u32>,
}

impl SubjectEntry {
    /// `folder` is where the entry's paths start.
    pub fn resolve(&self, name: &str, folder: &Path) -> Result<Subject, Refusal> {
        let entry = self.clone().over(self.adapter(name)?);
        let needs = |key: &str| Refusal::of_entry(format!("it needs `{key}`, or an `adapter`"));
        let optional = |key, line: Option<String>| line.map(|line| words(key, &line)).transpose();
        let binary = |arch| Some((arch, folder.join(entry.binary.as_ref()?.get(arch)?)));
        let command_line = entry.command.ok_or_else(|| needs("command"))?;
        Ok(Subject {
            commands: SubjectCommands {
                name: name.into(),
                program: Vec::new(),
                loader_check: None,
                command: words("command", &command_line)?,
                version: words(
                    "version",
                    entry.version.as_deref().unwrap_or(DEFAULT_VERSION),
                )?,
                offsets: optional("offsets", entry.offsets)?,
                ready: optional("ready", entry.ready)?,
                stop: optional("stop", entry.stop)?,
                seconds: at_most("seconds", entry.seconds.unwrap_or(DEFAULT_SECONDS), 600)?,
            },
            command_line,
            binaries: Arch::ALL.into_iter().filter_map(binary).collect(),
            format: entry.format.ok_or_else(|| needs("format"))?.0,
            languages: unwrapped(&entry.runtimes.ok_or_else(|| needs("runtimes"))?)
                .into_iter()
                .map(|NamedLanguage(language)| language)
                .collect(),
            conventions: Conventions {
                lacks: unwrapped(&entry.lacks.unwrap_or_default()),
                max_frames: entry.max_frames,
                clock: entry.clock.map_or(Clock::Wall, |clock| clock.0),
            },
            memory: at_most("memory", entry.memory.unwrap_or(1), 65_536)?,
        })
    }

    /// The adapter that the entry names, or else the one of its own name, or else an empty one.
    fn adapter(&self, name: &str) -> Result<Self, Refusal> {
        let Some(asked) = self.adapter.as_deref() else {
            return Ok(ADAPTERS.get(name).cloned().unwrap_or_default());
        };
        ADAPTERS.get(asked).cloned().ok_or_else(|| {
            let advice = nearest::advice(asked, ADAPTERS.keys().map(|name| &**name));
            Refusal::of_key("adapter", format!("unknown adapter `{asked}`; {advice}"))
        })
    }

    fn over(self, adapter: Self) -> Self {
        Self {
            command: self.command.or(adapter.command),
            format: self.format.or(adapter.format),
            runtimes: self.runtimes.or(adapter.runtimes),
            lacks: self.lacks.or(adapter.lacks),
            clock: self.clock.or(adapter.clock),
            ..self
        }
    }
}

fn at_most(key: &'static str, value: u32, most: u32) -> Result<u32, Refusal> {
    if (1..=most).contains(&value) {
        Ok(value)
    } else {
        Err(Refusal::of_key(
            key,
            format!("expected a number from 1 to {most}"),
        ))
    }
}

/// Splits a command as a shell would, though none runs it.
fn words(key: &'static str, line: &str) -> Result<Vec<String>, Refusal> {
    let mut braced = line
        .split('{')
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_unknown = |name: &&str| {
        !name.is_empty()
            && name.bytes().all(|letter| letter.is_ascii_lowercase())
            && !SubjectCommands::PLACEHOLDERS.contains(name)
    };
    if let Some(name) = braced.find(is_unknown) {
        let advice = nearest::advice(name, SubjectCommands::PLACEHOLDERS);
        return Err(Refusal::of_key(
            key,
            format!("unknown placeholder `{{{name}}}`; {advice}"),
        ));
    }
    match shlex::split(line) {
        Some(words) if !words.is_empty() => Ok(words),
        _ => Err(Refusal::of_key(
            key,
            "it is empty, or has a quote that is not closed",
        )),
    }
}
