//! Adds a program's files and dependencies to a root filesystem, and says how it starts there.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use stackproof_guest::{GUEST_FOLDER, Program};
use stackproof_images::{Cache, Debian, Package, Platform, Source, Tree, pip};

use super::entry::ProgramSetup;
use crate::additions::Build;

#[derive(Debug)]
pub struct Packed {
    pub tree: Tree,
    pub program: Program,
    pub wheels: Vec<Package>,
}

/// What a program needs beside its own files.
#[derive(Debug, Default)]
struct Dependencies {
    packages: Option<Debian>,
    wheels: Vec<Package>,
}

/// Resolves a program's dependencies, and sees that they are in the cache.
pub fn fetch(
    cache: &Cache,
    program: &ProgramSetup,
    platform: Platform,
    build: impl FnOnce() -> Result<Build>,
) -> Result<()> {
    if let Some(packages) = program.dependencies(cache, build)?.packages {
        stackproof_images::fetch(cache, &Source::Debian(packages), platform)?;
    }
    Ok(())
}

/// `tree` is the build's, with what has been added to it so far. `results` is a folder of the host
/// that is no part of any program.
pub fn pack(
    cache: &Cache,
    program: &ProgramSetup,
    build: &Build,
    mut tree: Tree,
    results: &Path,
) -> Result<Packed> {
    let home = Path::new(GUEST_FOLDER).join("programs");
    let mut env = program.support.env.clone();
    env.extend(build.rootfs.env.iter().cloned());
    env.extend(program.env.clone());

    let Dependencies { packages, wheels } = program.dependencies(cache, || Ok(build.clone()))?;
    if let Some(packages) = packages {
        tree = build.with_packages_beneath(cache, &tree, packages)?;
    }
    if let Some(variable) = &program.support.wheels_variable
        && !wheels.is_empty()
    {
        let folder = Path::new(GUEST_FOLDER).join("wheels").join(&program.name);
        tree = pip::install(cache, &tree, &wheels, &folder)?;
        let value = program.before(&folder.to_string_lossy(), env.get(variable));
        env.insert(variable.clone(), value);
    }
    let mut working_folder = home.join(&program.name);
    match &program.files {
        Some(files) => tree = files.add_to(cache, &tree, &working_folder, results)?,
        None => working_folder = PathBuf::from(&build.rootfs.working_folder),
    }
    Ok(Packed {
        tree,
        program: program.in_guest(working_folder, env),
        wheels,
    })
}

impl ProgramSetup {
    /// Wheels have to fit the interpreter, so only a program that has some calls `build`.
    fn dependencies(
        &self,
        cache: &Cache,
        build: impl FnOnce() -> Result<Build>,
    ) -> Result<Dependencies> {
        let mut dependencies = Dependencies::default();
        let mut packages = self.packages.clone();
        if !self.wheels.is_empty() {
            let (wheels, libraries) =
                build()?.fetch_wheels(cache, &self.wheels, self.suite.as_ref())?;
            dependencies.wheels = wheels;
            packages.extend(libraries);
        }
        if !packages.is_empty() {
            let suite = self.suite.clone().context(
                "its `packages` come from a Debian suite, and this build is from none; \
                 install them with the build's `run` steps",
            )?;
            dependencies.packages = Some(Debian {
                suite,
                packages,
                debug_packages: Vec::new(),
            });
        }
        Ok(dependencies)
    }

    fn in_guest(&self, working_folder: PathBuf, env: BTreeMap<String, String>) -> Program {
        let hook_env = self.support.hook_env.iter();
        let hook_env =
            hook_env.map(|(name, item)| (name.clone(), self.before(item, env.get(name))));
        Program {
            arguments: self.arguments.clone(),
            driver: self.driver.clone(),
            working_folder,
            hook_env: hook_env.collect(),
            env,
            warm_env: self.support.warm_env.clone(),
            hook: self.language.script(&self.support.hook),
        }
    }

    /// The value of a variable that holds a list, with one more item at its start.
    fn before(&self, item: &str, others: Option<&String>) -> String {
        match others.filter(|others| !others.is_empty()) {
            Some(others) => format!("{item}{}{others}", self.support.separator),
            None => item.into(),
        }
    }
}
