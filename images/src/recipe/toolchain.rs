//! The host's programs that compile for one platform.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::time::Duration;

use super::error::{RecipeError, Result};
use crate::platform::Platform;
use crate::tool::{Job, ToolError, find_tool};

#[derive(Debug)]
pub(super) struct Toolchain {
    pub host: Platform,
    pub target: Platform,
    /// Where the user's `PATH` has each program, since a build does not get that `PATH`.
    pub programs: Vec<(&'static str, PathBuf)>,
    /// What the compiler and the linker say that they are.
    pub version: String,
}

impl Toolchain {
    pub(super) fn find(target: Platform, tools: &[&'static str]) -> Result<Self> {
        let host = host()?;
        let [compiler, linker] = match target {
            _ if target == host => ["gcc", "ld"],
            Platform::Amd64 => ["x86_64-linux-gnu-gcc", "x86_64-linux-gnu-ld"],
            Platform::Arm64 => ["aarch64-linux-gnu-gcc", "aarch64-linux-gnu-ld"],
        };
        let mut programs = Vec::new();
        for name in [compiler, linker, "gcc", "make"]
            .into_iter()
            .chain(tools.iter().copied())
        {
            programs.push((name, find_tool(name).ok_or(ToolError::Missing(name))?));
        }
        programs.sort();
        programs.dedup();
        let versions = [compiler, linker]
            .into_iter()
            .chain(tools.iter().copied())
            .map(version);
        Ok(Self {
            host,
            target,
            programs,
            version: versions.collect::<Result<Vec<_>>>()?.join("\n"),
        })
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

/// Returns the architecture's name as compilers and `uname` use it.
pub(super) fn machine(platform: Platform) -> &'static str {
    match platform {
        Platform::Amd64 => "x86_64",
        Platform::Arm64 => "aarch64",
    }
}

pub(super) fn host() -> Result<Platform, RecipeError> {
    [Platform::Amd64, Platform::Arm64]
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
