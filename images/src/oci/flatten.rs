//! Applies an image's layers to one tree, as the OCI image spec's "Layer" chapter says.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tar::EntryType;

use super::error::{Result, unusable};
use super::manifest::{Config, Sha256Hex, check_layers};
use crate::cache::Cache;
use crate::tree::{Tree, Unpacker, place};
use crate::{compression, digest};

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &str = ".wh..wh..opq";
/// Real archives are padded to a record of 10 KiB.
const MAX_PADDING: u64 = 16 << 20;

/// `open` is called only if the cache has no tree of these layers, from whichever source.
pub(super) fn tree<L, R: Read>(
    cache: &Cache,
    image: &str,
    config: &Config,
    layers: &[L],
    mut open: impl FnMut(&L) -> Result<R>,
) -> Result<Tree> {
    let diff_ids = config.diff_ids();
    check_layers(image, layers.len())?;
    if layers.len() != diff_ids.len() {
        return Err(unusable(
            image,
            "its manifest and its config differ in the number of layers",
        ));
    }
    let key = digest::key(
        ["layers"]
            .into_iter()
            .chain(diff_ids.iter().map(Sha256Hex::hex)),
    );
    Tree::cached(cache, key, |root| {
        let mut unpacker = Unpacker::new(root);
        for (number, (layer, diff_id)) in (1..).zip(layers.iter().zip(diff_ids)) {
            let blob = BufReader::with_capacity(1 << 16, open(layer)?);
            let found = compression::concatenated(blob).and_then(|stream| {
                let mut stream = Hashing(stream, Sha256::new());
                let mut layer = Layer {
                    root,
                    own: HashSet::new(),
                    postponed: Vec::new(),
                };
                unpacker.unpack(&mut stream, |name, kind| layer.prepare(name, kind))?;
                layer
                    .postponed
                    .iter()
                    .try_for_each(|name| layer.white_out(name))?;
                io::copy(&mut stream.by_ref().take(MAX_PADDING), &mut io::sink())?;
                Ok(Sha256Hex::finish(stream.1))
            });
            let found =
                found.map_err(|error| unusable(image, format!("layer {number}: {error}")))?;
            diff_id.check(&found, image, &format!("the content of layer {number}"))?;
        }
        Ok(())
    })
}

struct Hashing<R>(R, Sha256);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|&length| self.1.update(&buffer[..length]))
    }
}

struct Layer<'a> {
    root: &'a Path,
    /// What this layer wrote, and the folders above. Its own whiteouts never hide these.
    own: HashSet<PathBuf>,
    /// Whiteouts behind a link, which a later entry may yet replace with a folder.
    postponed: Vec<PathBuf>,
}

impl Layer<'_> {
    fn prepare(&mut self, name: &Path, kind: EntryType) -> io::Result<bool> {
        if kind.is_pax_global_extensions() {
            return Ok(false);
        }
        let Some(file) = name.file_name() else {
            return Ok(true);
        };
        if file.as_bytes().starts_with(WHITEOUT) {
            if self.links_above(name).next().is_some() {
                self.postponed.push(name.to_owned());
            } else {
                self.white_out(name)?;
            }
            return Ok(false);
        }
        let path = place(self.root, name)?;
        // Two folders merge. In every other case the old file goes, even a link to a folder.
        if !(kind.is_dir() && is_folder(&path)) {
            remove(&path)?;
        }
        for path in path.ancestors() {
            if !self.own.insert(path.to_owned()) {
                break;
            }
        }
        Ok(true)
    }

    fn links_above(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let folders = name
            .ancestors()
            .skip(1)
            .filter_map(|folder| place(self.root, folder).ok());
        folders.filter(|path| path.is_symlink())
    }

    fn white_out(&self, name: &Path) -> io::Result<()> {
        // The whiteout's folder was removed when this layer put a link there.
        if self.links_above(name).any(|link| self.own.contains(&link)) {
            return Ok(());
        }
        let marker = match place(self.root, name) {
            Err(error) if error.kind() == ErrorKind::NotADirectory => return Ok(()),
            other => other?,
        };
        let Some((folder, file)) = marker.parent().zip(marker.file_name()) else {
            return Ok(());
        };
        match file.as_bytes().strip_prefix(WHITEOUT).unwrap_or_default() {
            _ if file == OPAQUE => self.hide(children(folder)?),
            b"" | b"." | b".." => Err(io::Error::other("the whiteout names no file")),
            hidden => self.hide(vec![folder.join(OsStr::from_bytes(hidden))]),
        }
    }

    /// Removes what lower layers left at these paths.
    fn hide(&self, mut paths: Vec<PathBuf>) -> io::Result<()> {
        while let Some(path) = paths.pop() {
            if self.own.contains(&path) {
                paths.extend(children(&path)?);
            } else {
                remove(&path)?;
            }
        }
        Ok(())
    }
}

/// A link to a folder does not count: the host would follow it out of the tree.
fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_dir())
}

fn children(path: &Path) -> io::Result<Vec<PathBuf>> {
    if is_folder(path) {
        fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect()
    } else {
        Ok(Vec::new())
    }
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = if is_folder(path) {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    };
    match removed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(())
        }
        other => other,
    }
}
