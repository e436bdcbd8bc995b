//! Keeps the files that steps left, as one compressed tar file that `cache export` can carry.
//!
//! An entry is `steps/KEY/SHA256.tar.zst`. The key says what ran and what it installed, and the
//! file's name is the digest of its content.

use std::fs::{self, File};
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};

use super::error::Result;
use crate::cache::{Cache, CacheError};
use crate::io_error::{IoContext, IoError};
use crate::tree::{Tree, unpack_tar};
use crate::{compression, digest};

pub(crate) const KIND: &str = "steps";
const ENDING: &str = ".tar.zst";
const QUICKEST_LEVEL: i32 = 1;

pub(crate) fn digest_in_name(file_name: &str) -> Option<&str> {
    file_name.strip_suffix(ENDING)
}

/// Has `write` make a tar file, and lends that to `then` under its final name.
pub(super) fn with_draft<T>(
    cache: &Cache,
    request: &str,
    write: impl FnOnce(&mut (dyn Write + Send)) -> Result<()>,
    then: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    cache.lock("builds", request)?.with_scratch(|folder| {
        let path = folder.join("draft");
        let mut tar = File::create(&path)
            .and_then(|file| zstd::Encoder::new(file, QUICKEST_LEVEL))
            .doing("create", &path)?;
        write(&mut tar)?;
        tar.finish().doing("write", &path)?;
        let named = folder.join(digest::of_file(&path)? + ENDING);
        fs::rename(&path, &named).doing("create", &named)?;
        then(&named)
    })
}

/// Replaces an earlier result, since steps may fetch more than packages.
pub(super) fn keep(cache: &Cache, key: &str, draft: &Path) -> Result<(), IoError> {
    cache.lock(KIND, key)?.fill(|folder| {
        let name = draft.file_name().unwrap_or_default();
        fs::rename(draft, folder.join(name)).doing("move", draft)
    })
}

pub(super) fn find(cache: &Cache, key: &str) -> Option<PathBuf> {
    let file = fs::read_dir(cache.used(KIND, key)).ok()?.next()?.ok()?;
    Some(file.path())
}

pub(super) fn unpacked(cache: &Cache, file: &Path) -> Result<Tree> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    Tree::cached(cache, digest::key([KIND, &name]), |root| {
        if Some(digest::of_file(file)?.as_str()) != digest_in_name(&name) {
            fs::remove_file(file).doing("remove", file)?;
            return Err(CacheError::Damaged(file.into()).into());
        }
        let unpack = || {
            unpack_tar(
                compression::reader(BufReader::new(File::open(file)?))?,
                root,
            )
        };
        let path = file.into();
        Ok(unpack().map_err(|cause| CacheError::Unpack { path, cause })?)
    })
}
