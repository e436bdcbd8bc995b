//! Runs a recipe's scripts, in a folder and an environment of their own.

use std::num::NonZero;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, thread};

use super::error::Result;
use super::table::{Recipe, RecipeFile};
use super::toolchain::{Toolchain, machine};
use crate::cache::Cache;
use crate::ending::Unfinished;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tool::Job;
use crate::tree::Tree;
use crate::{debian, digest};

/// A build takes minutes, but all of them may share two cores with the guests.
const DEADLINE: Duration = Duration::from_mins(120);
/// This shell code runs the scripts that are its arguments. One stream keeps an error beside what
/// led to it.
const DRIVER: &str = r#"
exec 2>&1
set -Eeuo pipefail
trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: this failed: $BASH_COMMAND"' ERR
umask 022
for script; do source "$WORK/$script"; done
"#;
/// This script makes a pinned toolchain run from where it is unpacked.
const RELOCATION: RecipeFile = ("toolchain.sh", include_str!("../../recipes/toolchain.sh"));

#[derive(Debug)]
pub(super) struct Build<'a> {
    pub recipe: &'a Recipe,
    pub toolchain: Toolchain,
    pub sources: Vec<Package>,
    pub target: Vec<Package>,
    pub host: Vec<Package>,
    /// Files that come from no Debian package. The scripts find them in `installed`.
    pub installed: Option<Tree>,
}

impl Build<'_> {
    /// The key covers all that the result depends on, and nothing of any other recipe.
    pub(super) fn key(&self) -> String {
        let files = digest::key(self.files().flat_map(|(name, text)| [name, text]));
        let packages = self
            .inputs()
            .map(|(_, packages)| debian::contents_key(packages));
        let own = [
            DRIVER,
            &files,
            machine(self.toolchain.target),
            &self.toolchain.version,
        ];
        let inputs = packages.iter().map(String::as_str);
        let inputs = inputs.chain(self.installed.as_ref().map(Tree::key));
        digest::key(own.into_iter().chain(inputs))
    }

    pub(super) fn run(&self, cache: &Cache, tree: &Path) -> Result<()> {
        tracing::info!(
            "building the recipe {} for {}",
            self.recipe.name,
            self.toolchain.target
        );
        cache.lock("builds", &self.key())?.with_scratch(|scratch| {
            // The cache comes first, because it clears up after a killed run.
            let temporary = env::temp_dir();
            let temporary = temporary.canonicalize().unwrap_or_default();
            let parent = [scratch, &temporary].into_iter().find(|it| is_plain(it));
            let parent = parent.unwrap_or(Path::new("/tmp"));
            let work = tempfile::Builder::new()
                .prefix("stackproof-")
                .tempdir_in(parent);
            let work = work.doing("create a folder in", parent)?;
            let _unfinished = Unfinished::at(work.path());
            self.lay_out(cache, work.path())?;
            self.run_scripts(work.path(), tree)
        })
    }

    fn files(&self) -> impl Iterator<Item = RecipeFile> {
        let is_pinned = !self.toolchain.packages.is_empty();
        let relocation = is_pinned.then_some(RELOCATION);
        relocation
            .into_iter()
            .chain(self.recipe.files.iter().copied())
    }

    /// Returns each set of packages with the folder that it is unpacked in.
    fn inputs(&self) -> [(&'static str, &[Package]); 4] {
        [
            ("src", &self.sources),
            ("target", &self.target),
            ("host", &self.host),
            ("toolchain", &self.toolchain.packages),
        ]
    }

    fn lay_out(&self, cache: &Cache, work: &Path) -> Result<()> {
        let folder = |name| {
            let path = work.join(name);
            fs::create_dir(&path).doing("create", &path).map(|()| path)
        };
        for (name, packages) in self.inputs() {
            debian::unpack(cache, packages, &folder(name)?)?;
        }
        if let Some(tree) = &self.installed {
            symlink(tree.root(), work.join("installed")).doing("create a link in", work)?;
        }
        folder("tmp")?;
        let bin = folder("bin")?;
        for (name, program) in &self.toolchain.programs {
            symlink(program, bin.join(name)).doing("create a link in", &bin)?;
        }
        Ok(self.files().try_for_each(|(name, text)| {
            fs::write(work.join(without_folder(name)), text).doing("write in", work)
        })?)
    }

    fn run_scripts(&self, work: &Path, tree: &Path) -> Result<()> {
        let Self {
            recipe, toolchain, ..
        } = self;
        let job = Job {
            tool: "bash",
            task: format!("build the recipe {} for {}", recipe.name, toolchain.target),
            advice: "run `./dev setup`, and check the free space",
            deadline: DEADLINE,
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let scripts = self
            .files()
            .map(|(name, _)| without_folder(name))
            .filter(|name| name.ends_with(".sh"));
        job.run(|command| {
            command.env_clear().current_dir(work);
            command
                .env("WORK", work)
                .env("TREE", tree)
                .env("HOME", work)
                .env("TMPDIR", work.join("tmp"));
            command
                .env("ARCH", machine(toolchain.target))
                .env("HOST_ARCH", machine(toolchain.host));
            command
                .env("CROSS", toolchain.prefix())
                .env("MAKEFLAGS", format!("-s -j{cores}"));
            command.env("PATH", format!("{}/bin:/usr/bin:/bin", work.display()));
            command.envs([
                ("LC_ALL", "C"),
                ("TZ", "UTC"),
                ("SOURCE_DATE_EPOCH", "0"),
                ("CONFIG_SITE", "/dev/null"),
            ]);
            command
                .args(["--norc", "-c", DRIVER, recipe.name])
                .args(scripts)
        })?;
        Ok(())
    }
}

/// Tells whether autoconf, make and a `-Wl,` option can all take the path.
fn is_plain(path: &Path) -> bool {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-".contains(byte);
    path.is_absolute() && path.as_os_str().as_bytes().iter().all(plain)
}

fn without_folder(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, name)| name)
}
