//! A program as the matrix writes it, and what its keys come to.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use include_dir::{Dir, include_dir};
use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_guest::{Language, ProgramSupport};
use stackproof_images::{Suite, pip::Requirements};

use crate::{
    additions::{Folder, check_requirements},
    languages::NamedLanguage,
    values::{Keyword, Name, Refusal, check_env},
};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../guest-tests/programs");

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a program: a map with `runtime`, `files` and `arguments`"
)]
#[schemars(rename = "Program")]
pub struct ProgramEntry {
    pub runtime: Keyword<NamedLanguage>,
    /// The folder that is copied into the guest, and is the working folder there.
    files: Option<String>,
    /// What follows the interpreter on the command line.
    arguments: Vec<String>,
    /// The command that gives a server its work.
    drive: Option<String>,
    #[serde(default)]
    pip: Vec<String>,
    requirements: Option<PathBuf>,
    /// Packages of the distro's Debian suite.
    #[serde(default)]
    packages: Vec<Name>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Unless `--workload` names the program, it runs only under these profiles.
    pub profiles: Option<Vec<Name>>,
    /// Unless `--workload` names the program, it runs only in the cells that these globs match.
    pub cells: Option<Vec<String>>,
}

/// A program as one build runs it.
#[derive(Clone, Debug)]
pub struct ProgramSetup {
    pub(super) name: String,
    pub(super) language: &'static Language,
    pub(super) support: &'static ProgramSupport,
    /// A program without files is a part of its build.
    pub(super) files: Option<Folder>,
    pub(super) arguments: Vec<String>,
    pub(super) driver: Option<Vec<String>>,
    pub(super) wheels: Requirements,
    pub(super) packages: Vec<String>,
    /// Where `packages` come from.
    pub(super) suite: Option<Suite>,
    pub(super) env: BTreeMap<String, String>,
}

impl ProgramEntry {
    pub fn language(&self) -> &'static Language {
        self.runtime.0.0
    }

    /// `folder` is where the entry's paths start.
    pub fn setup(
        &self,
        name: &str,
        folder: &Path,
        suite: Option<Suite>,
    ) -> Result<ProgramSetup, Refusal> {
        let language = self.language();
        let support = language.programs.as_ref().ok_or_else(|| {
            let message = format!("`{}` runs no programs; choose another", language.name);
            Refusal::of_key("runtime", message)
        })?;
        if self.arguments.is_empty() || self.arguments.iter().any(|word| word.contains('\0')) {
            let message = "give the words that follow the interpreter, such as a script's name";
            return Err(Refusal::of_key("arguments", message));
        }
        check_env(&self.env)?;
        let files = self.files.as_deref();
        Ok(ProgramSetup {
            name: name.into(),
            language,
            support,
            files: files
                .map(|text| Folder::named(text, folder, &BUILT_IN))
                .transpose()?,
            arguments: self.arguments.clone(),
            driver: self.driver()?,
            wheels: self.wheels(folder, support)?,
            packages: self.packages.iter().map(Name::to_string).collect(),
            suite,
            env: self.env.clone(),
        })
    }

    pub fn requirements(&self) -> Option<&Path> {
        self.requirements.as_deref()
    }

    fn driver(&self) -> Result<Option<Vec<String>>, Refusal> {
        match self.drive.as_deref().map(shlex::split) {
            None => Ok(None),
            Some(Some(words)) if !words.is_empty() => Ok(Some(words)),
            Some(_) => Err(Refusal::of_key(
                "drive",
                "it is empty, or has a quote that is not closed",
            )),
        }
    }

    fn wheels(&self, folder: &Path, support: &ProgramSupport) -> Result<Requirements, Refusal> {
        let wheels = Requirements {
            listed: self.pip.clone(),
            file: self.requirements.as_ref().map(|file| folder.join(file)),
            floats: false,
        };
        if !wheels.is_empty() && support.wheels_variable.is_none() {
            return Err(Refusal::of_entry(format!(
                "pip has nothing for `{}`; use `packages`, or put the dependencies among its files",
                self.language().name
            )));
        }
        check_requirements(&self.pip)?;
        Ok(wheels)
    }
}
