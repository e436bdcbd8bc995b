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
    let rootfs = match base {
        Some(base) => base,
        None => empty(cache)?,
    };
    rootfs.with_installed(cache, &Tree::by_content(cache, &folder)?, at)
}

fn empty(cache: &Cache) -> Result<Rootfs, TreeError> {
    Tree::cached(cache, "empty".into(), |_| Ok(())).map(Rootfs::of)
}
