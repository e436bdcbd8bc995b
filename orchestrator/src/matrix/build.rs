//! A build as the matrix writes it, and the source that this comes to.

use std::{collections::BTreeMap, path::PathBuf};

use serde::Deserialize;
use stackproof_images::{Debian, Source};
use stackproof_profiler::{Arch, Runtime};

use super::{Backend, Listed, Name, by_arch::ByArch, word::Keyword};
use crate::nearest;

/// conda-forge's programs bring everything but what glibc is, or was, made of.
const CONDA_BASE: [&str; 2] = ["libc6", "libcrypt1"];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a build: a map with `runtime`, `packages` and `command`")]
pub(super) struct Build {
    pub runtime: Keyword<Runtime>,
    command: String,
    packages: Option<Vec<Name>>,
    debug_packages: Option<Vec<Name>>,
    conda: Option<ByArch<Vec<String>>>,
    recipe: Option<Name>,
    #[serde(default)]
    strip: bool,
    library: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    pub arch: Option<Vec<Keyword<Arch>>>,
    pub backends: Option<Vec<Keyword<Backend>>>,
    pub kernels: Option<Vec<Name>>,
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
        let is_unfit = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = env.iter().find(is_unfit) {
            return Err((
                Some("env"),
                format!("{name:?} cannot be set; a name has no `=`, and nothing has a NUL"),
            ));
        }
        Ok(Setup {
            source: self.source(arch)?,
            command: command.clone(),
            strip: *strip,
            library: library.clone(),
            env: env.clone(),
        })
    }

    fn source(&self, arch: Arch) -> Result<Source, Refusal> {
        let Build { packages, debug_packages, conda, recipe, .. } = self.build;
        let names = |names: &Option<Vec<Name>>| names.iter().flatten().map(ToString::to_string).collect();
        let suite = self.distro.debian.to_string();
        let mut base = Debian { suite, packages: names(packages), debug_packages: names(debug_packages) };
        let empty = |key| Err((Some(key), "the list is empty; name at least one".into()));
        let no_specs = || (Some("conda"), format!("there is no list for {arch}; add one, or set `arch`"));
        let conda = conda.as_ref().map(|specs| specs.get(arch).ok_or_else(no_specs)).transpose()?;
        match (conda, recipe) {
            (None, Some(name)) if packages.is_none() && debug_packages.is_none() => {
                known_recipe(base.suite, name)
            }
            (_, Some(_)) => {
                Err((Some("recipe"), "a recipe brings its own packages; remove the other source".into()))
            }
            (Some(specs), None) if specs.is_empty() => empty("conda"),
            (Some(specs), None) => {
                base.packages.extend(CONDA_BASE.map(String::from));
                Ok(Source::Conda { base, specs: specs.clone() })
            }
            (None, None) if packages.is_none() => {
                Err((None, "a build needs `packages`, `conda` or `recipe`".into()))
            }
            (None, None) if base.packages.is_empty() => empty("packages"),
            (None, None) => Ok(Source::Debian(base)),
        }
    }
}

fn known_recipe(suite: String, name: &str) -> Result<Source, Refusal> {
    if stackproof_images::recipe::names().any(|known| known == name) {
        return Ok(Source::Recipe { suite, name: name.into() });
    }
    let advice = nearest::advice(name, stackproof_images::recipe::names().map(|name| -> &str { name }));
    Err((Some("recipe"), format!("unknown recipe `{name}`; {advice}")))
}
