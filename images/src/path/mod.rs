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

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::os::unix::fs::{FileExt, MetadataExt};
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_folder_is_copied_again_only_when_its_contents_change_and_keeps_its_holes() {
        const SIZE: u64 = 8 << 20;
        let host = tempfile::tempdir().unwrap();
        let cache = Cache::open(&host.path().join("cache"), true).unwrap();
        let folder = host.path().join("folder");
        fs::create_dir(&folder).unwrap();
        let file = File::create(folder.join("sparse")).unwrap();
        file.set_len(SIZE).unwrap();
        let copy = || {
            let copied = rootfs(&cache, None, &folder, Some(Path::new("/"))).unwrap();
            copied.tree.root().join("sparse")
        };

        let first = copy();
        let (length, blocks) = first.metadata().map(|it| (it.len(), it.blocks())).unwrap();
        assert_eq!((length, blocks), (SIZE, 0));
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert_eq!(copy(), first);
        file.write_all_at(b"!", 5).unwrap();
        assert_eq!(fs::read(copy()).unwrap()[5], b'!');
    }
}
