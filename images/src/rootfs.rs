//! From a source to a root filesystem.

use std::path::Path;

use crate::cache::Cache;
use crate::debian::{self, Archive, Selection};
use crate::error::{IoContext, Result};
use crate::source::{Debian, Package, Platform, Source};
use crate::tree::Tree;
use crate::{conda, engine, oci, recipe};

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
    /// The environment that programs in `tree` expect. Of two values for one name, the later holds.
    pub env: Vec<(String, String)>,
}

pub fn rootfs(cache: &Cache, source: &Source, platform: Platform) -> Result<Rootfs> {
    match source {
        Source::Debian(source) => of_debian(cache, source, platform),
        Source::Conda { base, specs } => {
            conda::add(cache, of_debian(cache, base, platform)?, specs, platform)
        }
        Source::Recipe { suite, name } => recipe::rootfs(cache, suite, name, platform),
        Source::Image(reference) => oci::pull(cache, reference, platform),
        Source::EngineImage(name) => engine::sources::image(cache, name, platform),
        Source::ImageFile(path) => oci::from_path(cache, path, platform),
        Source::Run { base, steps } => {
            engine::sources::after_steps(cache, rootfs(cache, base, platform)?, steps, platform)
        }
        Source::Path { base, folder, at } => {
            let base = base
                .as_ref()
                .map(|base| rootfs(cache, base, platform))
                .transpose()?;
            of_folder(cache, base, folder, at.as_deref())
        }
    }
}

/// Resolves a source and sees that its packages are in the cache, and builds nothing.
pub fn fetch(cache: &Cache, source: &Source, platform: Platform) -> Result<()> {
    let mut cache = cache.clone();
    cache.fetch_only = true;
    rootfs(&cache, source, platform).map(drop)
}

pub(crate) fn of_debian(cache: &Cache, source: &Debian, platform: Platform) -> Result<Rootfs> {
    let Debian {
        suite,
        packages,
        debug_packages,
    } = source;
    let archive = Archive::new(cache, suite, platform)?;
    let wanted = packages.iter().map(String::as_str).chain(DEBIAN_BASE);
    let packages = archive.fetch(Selection::WithDependencies, wanted)?;
    let debug = if debug_packages.is_empty() {
        None
    } else {
        let packages =
            archive.fetch(Selection::Alone, debug_packages.iter().map(String::as_str))?;
        Some(debian::tree(cache, &packages)?)
    };
    Ok(Rootfs {
        tree: debian::tree(cache, &packages)?,
        debug,
        packages,
        env: plain_env(),
    })
}

fn plain_env() -> Vec<(String, String)> {
    [("PATH", DEBIAN_PATH), ("LANG", "C.UTF-8")]
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

fn of_folder(
    cache: &Cache,
    base: Option<Rootfs>,
    folder: &Path,
    at: Option<&Path>,
) -> Result<Rootfs> {
    let folder = folder
        .read_dir()
        .and_then(|_| folder.canonicalize())
        .doing("read the folder", folder)?;
    let at = at.unwrap_or(if folder.join("usr").is_dir() {
        Path::new("/")
    } else {
        &folder
    });
    let empty = || {
        Tree::cached(cache, "empty".into(), |_| Ok(())).map(|tree| Rootfs {
            tree,
            debug: None,
            packages: Vec::new(),
            env: plain_env(),
        })
    };
    let mut rootfs = base.map_or_else(empty, Ok)?;
    rootfs.tree = rootfs.tree.overlaid(cache, &Tree::at(&folder), at)?;
    for (variable, part) in [("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")]
        .into_iter()
        .filter(|_| at != Path::new("/"))
    {
        let others = rootfs
            .env
            .iter()
            .rfind(|(name, _)| name == variable)
            .map(|(_, list)| format!(":{list}"));
        rootfs.env.push((
            variable.into(),
            format!("{}{}", at.join(part).display(), others.unwrap_or_default()),
        ));
    }
    Ok(rootfs)
}
