//! The `recipe` source: interpreters that are compiled on the host from a Debian suite's packages.

mod build;
mod table;
#[cfg(test)]
mod tests;
mod toolchain;

use std::env::consts::ARCH;
use std::path::Path;

use self::build::Build;
use self::table::RECIPES;
use self::toolchain::Toolchain;
use crate::debian::{Archive, Selection};
use crate::rootfs::of_debian;
use crate::{Cache, Debian, Platform, Result, Rootfs, Suite, Tree};

const ENV: [(&str, &str); 2] = [
    (
        "PATH",
        "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    ),
    ("LANG", "C.UTF-8"),
];

#[derive(Debug, thiserror::Error)]
pub enum RecipeError {
    #[error("there is no recipe {0:?}; choose one of {all}", all = Vec::from_iter(names()).join(", "))]
    Unknown(String),

    #[error("recipes cannot be built on {ARCH}; use an x86_64 or aarch64 host")]
    Host,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    RECIPES.iter().map(|recipe| recipe.name)
}

pub(crate) fn rootfs(
    cache: &Cache,
    suite: &Suite,
    name: &str,
    platform: Platform,
) -> Result<Rootfs> {
    let recipe = RECIPES.iter().find(|recipe| recipe.name == name);
    let recipe = recipe.ok_or_else(|| RecipeError::Unknown(name.to_owned()))?;
    // A wrong suite is reported first, since no tool would mend it.
    Archive::new(cache, suite, platform)?;
    let toolchain = Toolchain::find(platform, recipe.tools)?;
    let fetch = |platform, selection, names: &[&str]| match names {
        [] => Ok(Vec::new()),
        _ => Archive::new(cache, suite, platform)?.fetch(selection, names.iter().copied()),
    };
    let build = Build {
        recipe,
        sources: fetch(platform, Selection::Upstream, recipe.sources)?,
        target: fetch(platform, Selection::Alone, recipe.target)?,
        host: fetch(toolchain.host, Selection::WithDependencies, recipe.host)?,
        toolchain,
    };

    let run = |tree: &Path| build.run(cache, tree);
    let mut rootfs = if recipe.base.is_empty() {
        let env = ENV.map(|(name, value)| (name.into(), value.into())).into();
        Rootfs {
            tree: Tree::cached(cache, build.key(), run)?,
            debug: None,
            packages: Vec::new(),
            env,
        }
    } else {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let (packages, debug_packages) = (owned(recipe.base), owned(recipe.debug));
        let base = of_debian(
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
    // The host's packages are left out, so that the list is the same on a host of either architecture.
    rootfs
        .packages
        .extend(build.sources.into_iter().chain(build.target));
    rootfs.packages.sort();
    rootfs.packages.dedup();
    Ok(rootfs)
}
