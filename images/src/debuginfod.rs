//! Fetches debug files by their build ids, from the servers in `DEBUGINFOD_URLS`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::cache::Cache;
use crate::download::{Download, Downloader};
use crate::error::Result;
use crate::io_error::IoContext;
use crate::mutex::held;
use crate::rootfs::Rootfs;
use crate::tree::Tree;

const KIND: &str = "debuginfo";

/// The variable may also hold words such as `ima:enforcing`, which are for another client.
pub fn servers() -> Vec<String> {
    let variable = env::var("DEBUGINFOD_URLS").unwrap_or_default();
    let urls = variable
        .split_whitespace()
        .filter(|word| word.starts_with("http"));
    urls.map(|url| url.trim_end_matches('/').into()).collect()
}

/// Adds the file with this id to the debug tree, where a debugger would look for it. Tells whether
/// it could be had; if not, the cache's journal says why.
pub fn add(cache: &Cache, rootfs: &mut Rootfs, build_id: &[u8]) -> Result<bool> {
    let id = hex::encode(build_id);
    let Some((first, rest)) = id.split_at_checked(2) else {
        return Ok(false);
    };
    let name = PathBuf::from(format!("usr/lib/debug/.build-id/{first}/{rest}.debug"));
    if cache.existing(KIND, &id).is_none() && !download(cache, &id, &name)? {
        return Ok(false);
    }
    let fetched = Tree::at(cache.used(KIND, &id));
    rootfs.debug = Some(match &rootfs.debug {
        Some(earlier) => earlier.overlaid(cache, &fetched, Path::new("/"))?,
        None => fetched,
    });
    Ok(true)
}

/// Makes a cache entry that has the file at `name`.
fn download(cache: &Cache, id: &str, name: &Path) -> Result<bool> {
    if cache.is_offline() {
        cache.note("debuginfod was not asked for DWARF, because of --offline".into());
        return Ok(false);
    }
    let slot = cache.lock(KIND, &format!("download-{id}"))?;
    slot.with_scratch(|scratch| {
        let file = scratch.join("file");
        for server in servers() {
            let earlier_silence = held(&cache.silent_hosts).get(&server).cloned();
            let url = format!("{server}/buildid/{id}/debuginfo");
            let outcome = match earlier_silence {
                Some(cause) => Download::Failed(cause),
                None => Downloader::default().download(&url, &file)?,
            };
            match outcome {
                Download::Saved => return keep(cache, id, &file, name).map(|()| true),
                Download::Missing => {}
                Download::Failed(cause) => {
                    cache.note(format!(
                        "a server of DEBUGINFOD_URLS cannot be used: {cause}"
                    ));
                    held(&cache.silent_hosts).insert(server, cause);
                }
            }
        }
        cache.note(format!("debuginfod gave no DWARF for the build id {id}"));
        Ok(false)
    })
}

fn keep(cache: &Cache, id: &str, file: &Path, name: &Path) -> Result<()> {
    cache.entry(KIND, id, |folder| {
        let path = folder.join(name);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)
            .and_then(|()| fs::rename(file, &path))
            .doing("write", &path)
    })?;
    Ok(())
}

/// Forgets a file that turned out not to be what was asked for.
pub fn discard(cache: &Cache, build_id: &[u8]) -> Result<()> {
    let id = hex::encode(build_id);
    cache.note(format!(
        "what debuginfod gave for the build id {id} is another file, and was not used"
    ));
    Ok(cache.discard(KIND, &id)?)
}
