//! From a source to a root filesystem.

use crate::cache::Cache;
use crate::debian::{self, Archive, Selection};
use crate::error::Result;
use crate::source::{Debian, Package, Platform, Source};
use crate::tree::Tree;
use crate::{conda, recipe};

/// Without these there is no `/lib` and no `sh`, yet no package has to depend on them.
const DEBIAN_BASE: [&str; 2] = [debian::BASE_FILES, "dash"];
const DEBIAN_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Debug)]
pub struct Rootfs {
    pub tree: Tree,
    /// The debug packages' own files. They are evidence for the host, and never reach the guest.
    pub debug: Option<Tree>,
    /// What is in `tree`, by name.
    pub packages: Vec<Package>,
    /// The environment that programs in `tree` expect.
    pub env: Vec<(String, String)>,
}

pub fn rootfs(cache: &Cache, source: &Source, platform: Platform) -> Result<Rootfs> {
    match source {
        Source::Debian(source) => of_debian(cache, source, platform),
        Source::Conda { base, specs } => {
            conda::add(cache, of_debian(cache, base, platform)?, specs, platform)
        }
        Source::Recipe { suite, name } => recipe::rootfs(cache, suite, name, platform),
    }
}

pub(crate) fn of_debian(cache: &Cache, source: &Debian, platform: Platform) -> Result<Rootfs> {
    let Debian { suite, packages, debug_packages } = source;
    let archive = Archive::new(cache, suite, platform)?;
    let wanted = packages.iter().map(String::as_str).chain(DEBIAN_BASE);
    let packages = archive.fetch(Selection::WithDependencies, wanted)?;
    let debug = if debug_packages.is_empty() {
        None
    } else {
        let packages = archive.fetch(Selection::Alone, debug_packages.iter().map(String::as_str))?;
        Some(debian::tree(cache, &packages)?)
    };
    let env = [("PATH", DEBIAN_PATH), ("LANG", "C.UTF-8")].map(|(name, value)| (name.into(), value.into()));
    Ok(Rootfs { tree: debian::tree(cache, &packages)?, debug, packages, env: env.into() })
}
