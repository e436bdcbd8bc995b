//! A build as the matrix writes it, and how its interpreter starts.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::Workload;
use stackproof_images::Source;
use stackproof_profiler::{Arch, Runtime};

use super::{BackendChoice, Listed, Name, by_arch::ByArch, word::Keyword};
use crate::native::hooks::MAX_HOOKS;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a build: a map with `runtime`, `packages` and `command`"
)]
pub(super) struct Build {
    pub runtime: Keyword<Runtime>,
    command: String,
    pub packages: Option<Vec<Name>>,
    pub debug_packages: Option<Vec<Name>>,
    pub conda: Option<ByArch<Vec<String>>>,
    pub recipe: Option<Name>,
    pub image: Option<String>,
    pub run: Option<Vec<String>>,
    pub path: Option<ByArch<PathBuf>>,
    pub at: Option<PathBuf>,
    #[serde(default)]
    strip: bool,
    pub each: Option<Keyword<Each>>,
    #[serde(default)]
    watch: Vec<String>,
    /// Functions whose prologue has to stay patchable.
    #[serde(default)]
    hooks: Vec<String>,
    /// Of a native program of the user's: the arguments that it is started with, one at a time.
    workloads: Option<Vec<Name>>,
    library: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// In place of all the keys that name one.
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

/// What a guest of the build holds, and how its interpreter starts.
#[derive(Clone, Debug)]
pub struct Setup {
    pub source: Source,
    pub command: String,
    /// The interpreter's file loses its symbols before anything but truth reads it.
    pub strip: bool,
    /// The interpreter's library, where the command loads it only once it runs.
    pub library: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub watch: Vec<String>,
    pub hooks: Vec<String>,
}

/// The key of a build that is wrong, or none if it is the build as a whole; and why.
pub(super) type Refusal = (Option<&'static str>, String);

impl Listed<'_> {
    pub(super) fn setup(&self, arch: Arch) -> Result<Setup, Refusal> {
        let Build {
            command,
            strip,
            library,
            env,
            ..
        } = self.build;
        if command.is_empty() || command.contains(|c: char| c.is_whitespace() || c.is_control()) {
            let message = format!(
                "{command:?} is not a command; give the interpreter's name or path, with no arguments"
            );
            return Err((Some("command"), message));
        }
        let Build {
            each, conda, image, ..
        } = self.build;
        if each.is_some()
            && conda.is_none()
            && !image.as_ref().is_some_and(|image| image.contains('*'))
        {
            return Err((
                Some("each"),
                "it needs a range in `conda`, or a `*` in the tag of an `image`".into(),
            ));
        }
        let is_unfit = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = env.iter().find(is_unfit) {
            return Err((
                Some("env"),
                format!("{name:?} cannot be set; a name has no `=`, and nothing has a NUL"),
            ));
        }
        self.check_native()?;
        Ok(Setup {
            source: self.source(arch)?,
            command: command.clone(),
            strip: *strip,
            library: library.clone(),
            env: env.clone(),
            hooks: self.build.hooks.clone(),
            watch: [self.watch, &self.build.watch].concat(),
        })
    }

    fn check_native(&self) -> Result<(), Refusal> {
        let Build {
            runtime,
            strip,
            hooks,
            workloads,
            ..
        } = self.build;
        let is_native = runtime.0 == Runtime::Native;
        let refusals = [
            (
                "strip",
                is_native && *strip,
                "a native program's frames are named by its symbols; remove it".into(),
            ),
            (
                "hooks",
                is_native && !hooks.is_empty(),
                "hooks are proven in an interpreter; remove it".into(),
            ),
            (
                "hooks",
                hooks.len() > MAX_HOOKS,
                format!("name at most {MAX_HOOKS} functions"),
            ),
            (
                "workloads",
                !is_native && workloads.is_some(),
                "it is for a native program; files go under `workloads` at the top".into(),
            ),
            (
                "workloads",
                workloads.iter().any(|names| {
                    names.is_empty() || names.iter().any(|name| **name == *Workload::HOOKS)
                }),
                "name at least one, and not `hooks`".into(),
            ),
        ];
        refusals
            .into_iter()
            .find(|(_, applies, _)| *applies)
            .map_or(Ok(()), |(key, _, why)| Err((Some(key), why)))
    }

    /// Of those that its runtime has. `hooked` is whether stackproof's own profiler runs.
    pub(super) fn workloads(&self, mut all: Vec<Workload>, hooked: bool) -> Vec<Workload> {
        all.retain(|workload| {
            workload.name != Workload::HOOKS || hooked && !self.build.hooks.is_empty()
        });
        let named = |name: &Name| Workload {
            name: name.to_string(),
            source: String::new(),
        };
        self.build
            .workloads
            .as_ref()
            .map_or(all, |names| names.iter().map(named).collect())
    }

    /// With `each: minor`, its name is followed by a version.
    pub(super) fn is_named(&self, name: &str) -> bool {
        let is_version = |rest: &str| {
            rest.split_once('.').is_some_and(|parts| {
                <[_; 2]>::from(parts)
                    .iter()
                    .all(|part| part.parse::<u32>().is_ok())
            })
        };
        name.strip_prefix(&**self.name)
            .is_some_and(|rest| rest.is_empty() || self.build.each.is_some() && is_version(rest))
    }
}
