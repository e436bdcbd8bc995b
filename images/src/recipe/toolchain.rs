//! The programs that compile for one platform.
//!
//! They are Debian's packages, which the lock pins, so that every host makes the same code. Only a
//! lock of release 0.1.0 keeps the host's own, because its goldens were made with those.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::time::Duration;

use super::error::{RecipeError, Result};
use super::table::{Compiler, RECIPES};
use crate::cache::{Cache, Policy};
use crate::debian::{Archive, Selection, Suite};
use crate::package::Package;
use crate::platform::Platform;
use crate::tool::{Job, ToolError, find_tool};

/// The toolchain has a suite of its own. Another GCC would turn every recipe's golden `rebuilt`.
const SUITE: &str = "bookworm";
const HOSTS: [Platform; 2] = [Platform::Amd64, Platform::Arm64];

#[derive(Debug)]
pub(super) struct Toolchain {
    pub host: Platform,
    pub target: Platform,
    /// A pinned toolchain is made of these packages.
    pub packages: Vec<Package>,
    /// The host's own is made of these programs. A build does not get the user's `PATH`.
    pub programs: Vec<(&'static str, PathBuf)>,
    /// What the host's compiler and linker say that they are.
    pub version: String,
}

impl Toolchain {
    /// `suite` is the recipe's. `others` are the compilers that it needs beside GCC.
    pub(super) fn choose(
        cache: &Cache,
        suite: &Suite,
        target: Platform,
        others: &[Compiler],
    ) -> Result<Self> {
        let host_may_serve = others.iter().all(|other| other.command.is_some());
        if host_may_serve && is_locked_without_toolchain(cache, suite, target)? {
            return Self::of_host(target, others);
        }
        let host = host()?;
        Ok(Self {
            host,
            target,
            packages: fetch(cache, suite, host, target, others)?,
            programs: Vec::new(),
            version: String::new(),
        })
    }

    pub(super) fn of_host(target: Platform, others: &[Compiler]) -> Result<Self> {
        let host = host()?;
        let [compiler, linker] = match target {
            _ if target == host => ["gcc", "ld"],
            Platform::Amd64 => ["x86_64-linux-gnu-gcc", "x86_64-linux-gnu-ld"],
            Platform::Arm64 => ["aarch64-linux-gnu-gcc", "aarch64-linux-gnu-ld"],
        };
        let mut decisive = vec![compiler, linker];
        decisive.extend(others.iter().filter_map(|other| other.command));
        let mut programs = Vec::new();
        for &name in decisive.iter().chain(&["gcc", "make"]) {
            programs.push((name, find_tool(name).ok_or(ToolError::Missing(name))?));
        }
        programs.sort();
        programs.dedup();
        let versions: Result<Vec<_>> = decisive.into_iter().map(version).collect();
        Ok(Self {
            host,
            target,
            packages: Vec::new(),
            programs,
            version: versions?.join("\n"),
        })
    }

    /// Lists the other hosts that a lock which is being written has to serve too.
    pub(super) fn other_hosts_to_lock(&self, cache: &Cache) -> Vec<Platform> {
        let is_updating = cache.fetch_only && cache.policy() == Policy::Latest;
        if !is_updating || self.packages.is_empty() {
            return Vec::new();
        }
        HOSTS
            .into_iter()
            .filter(|&host| host != self.host)
            .collect()
    }

    /// Returns what comes before `gcc`, `ar` and the like.
    pub(super) fn prefix(&self) -> String {
        if self.target == self.host {
            String::new()
        } else {
            format!("{}-linux-gnu-", machine(self.target))
        }
    }
}

/// Fetches the packages with which `host` compiles for `target`.
pub(super) fn fetch(
    cache: &Cache,
    suite: &Suite,
    host: Platform,
    target: Platform,
    others: &[Compiler],
) -> Result<Vec<Package>> {
    // A build also compiles some programs that it then runs, so it needs the host's GCC and libc.
    let mut names = vec!["gcc", "libc6-dev", "make"];
    match target {
        _ if target == host => {}
        Platform::Amd64 => names.push("gcc-x86-64-linux-gnu"),
        Platform::Arm64 => names.push("gcc-aarch64-linux-gnu"),
    }
    names.extend(others.iter().map(|other| other.package));
    let suite = Suite {
        name: SUITE.into(),
        ..suite.clone()
    };
    let archive = Archive::new(cache, &suite, host)?.with_purpose(purpose(target));
    Ok(archive.fetch(Selection::WithDependencies, names)?)
}

fn purpose(target: Platform) -> String {
    format!("toolchain for {target}")
}

/// Tells whether the lock pins what some recipe builds against for `target`, and no toolchain.
fn is_locked_without_toolchain(cache: &Cache, suite: &Suite, target: Platform) -> Result<bool> {
    let archive = Archive::new(cache, suite, target)?;
    let is_of_a_recipe = |request: &str| {
        RECIPES.iter().any(|recipe| {
            let mut names = recipe.target.to_vec();
            names.sort_unstable();
            request == archive.request(Selection::Alone, &names)
        })
    };
    let is_a_toolchain = |request: &str| request.starts_with(&purpose(target));
    Ok(cache.locked_requests().any(is_of_a_recipe) && !cache.locked_requests().any(is_a_toolchain))
}

/// Returns the architecture's name as compilers and `uname` use it.
pub(super) fn machine(platform: Platform) -> &'static str {
    match platform {
        Platform::Amd64 => "x86_64",
        Platform::Arm64 => "aarch64",
    }
}

pub(super) fn host() -> Result<Platform, RecipeError> {
    HOSTS
        .into_iter()
        .find(|&it| machine(it) == ARCH)
        .ok_or(RecipeError::Host)
}

fn version(tool: &'static str) -> Result<String> {
    let job = Job {
        tool,
        task: "tell its version".into(),
        advice: "install it again",
        deadline: Duration::from_mins(1),
    };
    Ok(job
        .run(|command| command.arg("--version"))?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}
