//! Reads the files of a saved image by name, from a folder or from a tar file in place.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Take};
use std::path::{Component, Path, PathBuf};

use tar::{Archive, EntryType};

use crate::compression::{self, Compression};
use crate::tree::Tree;

const MAX_ARCHIVE: u64 = 32 << 30;
const MAX_MEMBERS: usize = 100_000;

pub(super) enum Saved {
    Folder(Tree),
    /// Each member's offset and size.
    Tar(File, HashMap<PathBuf, (u64, u64)>),
}

impl Saved {
    /// A compressed file is expanded into a nameless one in `scratch`, since it must be read out of
    /// order.
    pub(super) fn open(path: &Path, scratch: &Path) -> io::Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder(Tree::at(path)));
        }
        let mut file = File::open(path)?;
        let mut input = BufReader::with_capacity(1 << 16, file.try_clone()?);
        if Compression::of(input.fill_buf()?).is_some() {
            file = tempfile::tempfile_in(scratch)?;
            if io::copy(
                &mut compression::concatenated(input)?.take(MAX_ARCHIVE + 1),
                &mut file,
            )? > MAX_ARCHIVE
            {
                return Err(io::Error::other(format!(
                    "it expands past the limit of {} GiB",
                    MAX_ARCHIVE >> 30
                )));
            }
        }
        file.rewind()?;
        let members = members(&file)?;
        Ok(Self::Tar(file, members))
    }

    /// Members share one position, so only the latest may be read.
    pub(super) fn member(&self, name: &str) -> io::Result<Take<File>> {
        match self {
            Self::Folder(tree) => {
                let path = tree.host_path(Path::new(name))?;
                let metadata = path.metadata()?;
                if !metadata.is_file() {
                    return Err(io::Error::other("it is not a regular file"));
                }
                Ok(File::open(path)?.take(metadata.len()))
            }
            Self::Tar(file, members) => {
                let &(offset, size) = members
                    .get(&normal(Path::new(name)))
                    .ok_or(ErrorKind::NotFound)?;
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(offset))?;
                Ok(file.take(size))
            }
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.member(name).is_ok()
    }
}

fn members(file: &File) -> io::Result<HashMap<PathBuf, (u64, u64)>> {
    let mut members = HashMap::new();
    let mut links = Vec::new();
    // The crate's message quotes the bytes that it could not read.
    let not_tar = |_| io::Error::other("it is not a whole tar file");
    for (count, entry) in Archive::new(file).entries_with_seek()?.enumerate() {
        if count == MAX_MEMBERS {
            return Err(io::Error::other(format!(
                "it has more files than the limit of {MAX_MEMBERS}"
            )));
        }
        let entry = entry.map_err(not_tar)?;
        let name = normal(&entry.path()?);
        match (entry.header().entry_type(), entry.link_name()?) {
            (EntryType::Regular, _) => {
                _ = members.insert(name, (entry.raw_file_position(), entry.size()))
            }
            // The classic format stores a repeated layer as a link to the first.
            (EntryType::Symlink, Some(target)) => {
                links.push((normal(&name.with_file_name(&*target)), name))
            }
            (EntryType::Link, Some(target)) => links.push((normal(&target), name)),
            _ => {}
        }
    }
    for (target, name) in links {
        if let Some(&extent) = members.get(&target) {
            members.insert(name, extent);
        }
    }
    Ok(members)
}

fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => _ = normal.pop(),
            _ => {}
        }
    }
    normal
}
