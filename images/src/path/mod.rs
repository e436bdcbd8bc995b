//! The `path` source: a folder of the host, alone or on top of another source.

use std::path::Path;

use crate::cache::Cache;
use crate::io_error::IoContext;
use crate::rootfs::Rootfs;
use crate::tree::{Tree, TreeError};

pub(crate) fn rootfs(
    cache: &Cache,
    base: Option<Rootfs>,
    folder: &Path,
    at: Option<&Path>,
) -> Result<Rootfs, TreeError> {
    let folder = folder
        .read_dir()
        .and_then(|_| folder.canonicalize())
        .doing("read the folder", folder)?;
    let at = match at {
        Some(at) => at,
        None if folder.join("usr").is_dir() => Path::new("/"),
        None => &folder,
    };
    let mut rootfs = match base {
        Some(base) => base,
        None => empty(cache)?,
    };
    rootfs.tree = rootfs.tree.overlaid(cache, &Tree::at(&folder), at)?;
    if at != Path::new("/") {
        prepend(&mut rootfs.env, "PATH", &at.join("bin"));
        prepend(&mut rootfs.env, "LD_LIBRARY_PATH", &at.join("lib"));
    }
    Ok(rootfs)
}

fn empty(cache: &Cache) -> Result<Rootfs, TreeError> {
    Tree::cached(cache, "empty".into(), |_| Ok(())).map(Rootfs::of)
}

/// Puts `folder` first in the search path that `variable` holds.
fn prepend(env: &mut Vec<(String, String)>, variable: &str, folder: &Path) {
    let value = match env.iter().rfind(|(name, _)| name == variable) {
        Some((_, others)) => format!("{}:{others}", folder.display()),
        None => folder.display().to_string(),
    };
    env.push((variable.into(), value));
}
