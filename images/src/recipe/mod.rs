//! The `recipe` source: interpreters that are compiled on the host from a Debian suite's packages,
//! with a pinned toolchain.

mod build;
mod error;
mod table;
#[cfg(test)]
mod tests;
mod toolchain;

use std::path::{Path, PathBuf};

use self::build::Build;
pub use self::error::RecipeError;
use self::error::Result;
pub use self::table::names;
use self::table::{HEADERS, RECIPES};
use self::toolchain::Toolchain;
use crate::cache::Cache;
use crate::debian::{self, Archive, Debian, Selection, Suite};
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::tree::Tree;

pub(crate) fn rootfs(
    cache: &Cache,
    suite: &Suite,
    name: &str,
    platform: Platform,
) -> Result<Rootfs> {
    let recipe = RECIPES.iter().find(|recipe| recipe.name == name);
    let recipe = recipe.ok_or_else(|| RecipeError::Unknown(name.to_owned()))?;
    let fetch = |platform, selection, names: &[&str]| match names {
        [] => Ok(Vec::new()),
        _ => Archive::new(cache, suite, platform)?.fetch(selection, names.iter().copied()),
    };
    let sources = fetch(platform, Selection::Upstream, recipe.sources)?;
    let target = fetch(platform, Selection::Alone, recipe.target)?;
    let toolchain = Toolchain::choose(cache, suite, platform, recipe.tools)?;
    for host in toolchain.other_hosts_to_lock(cache) {
        toolchain::fetch(cache, suite, host, platform, recipe.tools)?;
        fetch(host, Selection::WithDependencies, recipe.host)?;
    }
    let build = Build {
        recipe,
        sources,
        target,
        host: fetch(toolchain.host, Selection::WithDependencies, recipe.host)?,
        installed: None,
        toolchain,
    };

    let run = |tree: &Path| build.run(cache, tree);
    let mut rootfs = if recipe.base.is_empty() {
        Rootfs::of(Tree::cached(cache, build.key(), run)?)
    } else {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let packages = owned(recipe.base);
        let debug_packages = owned(recipe.debug);
        let base = debian::rootfs(
            cache,
            &Debian {
                suite: suite.clone(),
                packages,
                debug_packages,
            },
            platform,
        )?;
        Rootfs {
            tree: base.tree.extended(cache, &build.key(), run)?,
            ..base
        }
    };
    // The host's packages are left out, so that the list is the same on a host of either
    // architecture.
    rootfs
        .packages
        .extend(build.sources.into_iter().chain(build.target));
    rootfs.packages.sort();
    rootfs.packages.dedup();
    Ok(rootfs)
}

/// Where an interpreter's headers are, with those of its libc.
pub(crate) struct Headers {
    pub target: Vec<Package>,
    pub sources: Vec<Package>,
    pub installed: Option<Tree>,
}

pub(crate) fn compile_headers(
    cache: &Cache,
    suite: &Suite,
    headers: Headers,
    platform: Platform,
) -> Result<PathBuf> {
    let toolchain = Toolchain::choose(cache, suite, platform, &[])?;
    for host in toolchain.other_hosts_to_lock(cache) {
        toolchain::fetch(cache, suite, host, platform, &[])?;
    }
    let build = Build {
        recipe: &HEADERS,
        sources: headers.sources,
        target: headers.target,
        host: Vec::new(),
        installed: headers.installed,
        toolchain,
    };
    let compiled = Tree::cached(cache, build.key(), |tree| build.run(cache, tree))?;
    Ok(compiled.root().join("headers"))
}
