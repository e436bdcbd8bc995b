//! A build as the matrix writes it, and the source that this comes to.

use std::{collections::BTreeMap, path::PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::Workload;
use stackproof_images::{Debian, Source, Suite, oci};
use stackproof_profiler::{Arch, Runtime};

use super::{Backend, Distro, Listed, Name, by_arch::ByArch, word::Keyword};
use crate::{native::hooks::MAX_HOOKS, nearest};

/// What a program from outside Debian expects of its system: glibc, and what was once a part of it.
pub const LIBC: [&str; 2] = ["libc6", "libcrypt1"];

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a build: a map with `runtime`, `packages` and `command`")]
pub(super) struct Build {
    pub runtime: Keyword<Runtime>,
    command: String,
    packages: Option<Vec<Name>>,
    debug_packages: Option<Vec<Name>>,
    conda: Option<ByArch<Vec<String>>>,
    recipe: Option<Name>,
    image: Option<String>,
    run: Option<Vec<String>>,
    path: Option<ByArch<PathBuf>>,
    at: Option<PathBuf>,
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
    pub backends: Option<Vec<Keyword<Backend>>>,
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
        let Build { command, strip, library, env, .. } = self.build;
        if command.is_empty() || command.contains(|c: char| c.is_whitespace() || c.is_control()) {
            let message = format!(
                "{command:?} is not a command; give the interpreter's name or path, with no arguments"
            );
            return Err((Some("command"), message));
        }
        let Build { each, conda, image, .. } = self.build;
        if each.is_some() && conda.is_none() && !image.as_ref().is_some_and(|image| image.contains('*')) {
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
        let Build { runtime, strip, hooks, workloads, .. } = self.build;
        let is_native = runtime.0 == Runtime::Native;
        let refusals = [
            (
                "strip",
                is_native && *strip,
                "a native program's frames are named by its symbols; remove it".into(),
            ),
            ("hooks", is_native && !hooks.is_empty(), "hooks are proven in an interpreter; remove it".into()),
            ("hooks", hooks.len() > MAX_HOOKS, format!("name at most {MAX_HOOKS} functions")),
            (
                "workloads",
                !is_native && workloads.is_some(),
                "it is for a native program; files go under `workloads` at the top".into(),
            ),
            (
                "workloads",
                workloads
                    .iter()
                    .any(|names| names.is_empty() || names.iter().any(|name| **name == *Workload::HOOKS)),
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
        all.retain(|workload| workload.name != Workload::HOOKS || hooked && !self.build.hooks.is_empty());
        let named = |name: &Name| Workload { name: name.to_string(), source: String::new() };
        self.build.workloads.as_ref().map_or(all, |names| names.iter().map(named).collect())
    }

    /// With `each: minor`, its name is followed by a version.
    pub(super) fn is_named(&self, name: &str) -> bool {
        let is_version = |rest: &str| {
            rest.split_once('.')
                .is_some_and(|parts| <[_; 2]>::from(parts).iter().all(|part| part.parse::<u32>().is_ok()))
        };
        name.strip_prefix(&**self.name)
            .is_some_and(|rest| rest.is_empty() || self.build.each.is_some() && is_version(rest))
    }

    /// Equal for builds that share a root filesystem, wherever the matrix lies.
    pub(super) fn source_key(&self, arch: Arch) -> String {
        let source = Listed { folder: "".as_ref(), ..*self }.source(arch).ok();
        format!("{arch} {source:?}")
    }

    fn suite(&self) -> Result<Option<Suite>, Refusal> {
        let Distro { debian, mirror, keyring, .. } = self.distro;
        // It becomes a word of a line for apt, where brackets hold options.
        let is_url = |url: &String| {
            ["http://", "https://", "file:"].iter().any(|scheme| url.starts_with(scheme))
                && !url.contains(|c: char| c.is_whitespace() || "[]".contains(c))
        };
        if !mirror.as_ref().is_none_or(is_url) {
            return Err((
                None,
                "its distro's `mirror` is not one `http://`, `https://` or `file:` URL".into(),
            ));
        }
        let keyring = keyring.as_ref().map(|keyring| self.folder.join(keyring));
        Ok(debian.as_ref().map(|name| Suite { name: name.to_string(), mirror: mirror.clone(), keyring }))
    }

    /// The packages or the image, then the `run:` steps, then the user's own files.
    fn source(&self, arch: Arch) -> Result<Source, Refusal> {
        if let Some(source) = &self.build.source {
            return Ok(source.clone());
        }
        let Build { run, path, at, .. } = self.build;
        let base = match (self.base(arch)?, run) {
            (Some(base), Some(steps)) => {
                Some(Source::Run { base: base.into(), steps: filled("run", steps)? })
            }
            (None, Some(_)) => return Err((Some("run"), "`run` needs an `image` to run in".into())),
            (base, None) => base,
        };
        if at
            .as_ref()
            .is_some_and(|at| path.is_none() || !at.is_absolute() || at.iter().any(|part| part == ".."))
        {
            return Err((Some("at"), "`at` is the absolute path in the guest where `path` goes".into()));
        }
        match for_arch("path", path, arch)? {
            Some(path) => {
                Ok(Source::Path { base: base.map(Box::new), folder: self.folder.join(path), at: at.clone() })
            }
            None => {
                base.ok_or((None, "a build needs `packages`, `conda`, `recipe`, `image` or `path`".into()))
            }
        }
    }

    fn base(&self, arch: Arch) -> Result<Option<Source>, Refusal> {
        let Build { packages, debug_packages, conda, recipe, image, path, .. } = self.build;
        let has_packages = packages.is_some() || debug_packages.is_some() || conda.is_some();
        if [has_packages, recipe.is_some(), image.is_some()].iter().filter(|&&has| has).count() > 1 {
            let key = if recipe.is_some() { "recipe" } else { "image" };
            return Err((Some(key), "it brings its own packages; remove the other source".into()));
        }
        if let Some(image) = image {
            return self.image(image).map(Some);
        }
        let Some(suite) = self.suite()? else {
            let needs_suite = has_packages || recipe.is_some();
            return if needs_suite {
                Err((None, "its distro needs a suite, such as `debian: trixie`".into()))
            } else {
                Ok(None)
            };
        };
        if let Some(name) = recipe {
            return known_recipe(suite, name).map(Some);
        }
        let names = |names: &[Name]| names.iter().map(Name::to_string).collect::<Vec<_>>();
        let listed = packages.as_deref().map(|packages| filled("packages", &names(packages))).transpose()?;
        let mut base = Debian {
            suite,
            packages: listed.unwrap_or_default(),
            debug_packages: names(debug_packages.as_deref().unwrap_or_default()),
        };
        if conda.is_some() || path.is_some() {
            base.packages.extend(LIBC.map(String::from));
        }
        Ok(match for_arch("conda", conda, arch)? {
            Some(specs) => Some(Source::Conda { base, specs: filled("conda", specs)? }),
            None => (!base.packages.is_empty()).then_some(Source::Debian(base)),
        })
    }

    fn image(&self, image: &str) -> Result<Source, Refusal> {
        if image.starts_with(['.', '/']) {
            return Ok(Source::ImageFile(self.folder.join(image)));
        }
        let in_engine = image.strip_prefix("docker-daemon:");
        oci::check_reference(
            &in_engine.unwrap_or(image).replace("*", if self.build.each.is_some() { "0" } else { "*" }),
        )
        .map_err(|error| (Some("image"), error.to_string()))?;
        Ok(in_engine.map_or_else(|| Source::Image(image.into()), |name| Source::EngineImage(name.into())))
    }
}

fn for_arch<'a, T: Clone>(
    key: &'static str,
    values: &'a Option<ByArch<T>>,
    arch: Arch,
) -> Result<Option<&'a T>, Refusal> {
    let missing = || (Some(key), format!("there is nothing for {arch}; add it, or set `arch`"));
    values.as_ref().map(|values| values.get(arch).ok_or_else(missing)).transpose()
}

fn filled(key: &'static str, list: &[String]) -> Result<Vec<String>, Refusal> {
    if list.is_empty() {
        Err((Some(key), "the list is empty; name at least one".into()))
    } else {
        Ok(list.into())
    }
}

fn known_recipe(suite: Suite, name: &str) -> Result<Source, Refusal> {
    if stackproof_images::recipe::names().any(|known| known == name) {
        return Ok(Source::Recipe { suite, name: name.into() });
    }
    let advice = nearest::advice(name, stackproof_images::recipe::names().map(|name| -> &str { name }));
    Err((Some("recipe"), format!("unknown recipe `{name}`; {advice}")))
}
