//! Unpacks an untrusted tar stream over a tree.
//!
//! The `tar` crate's own unpacker follows links as the host sees them, and so refuses the absolute
//! links that root filesystems are full of. Here they lead to the tree's own root.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use tar::{Archive, Entry, EntryType};

use super::resolve::{Missing, on_host, resolve};

/// Owners, set-id bits and device nodes are left out, since they need root or would endanger the host.
pub(crate) fn unpack_tar(stream: impl Read, root: &Path) -> io::Result<()> {
    for entry in Archive::new(stream).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.into_owned();
        unpack_entry(&mut entry, &name, root)
            .map_err(|error| io::Error::new(error.kind(), format!("entry {name:?}: {error}")))?;
    }
    Ok(())
}

fn unpack_entry(entry: &mut Entry<'_, impl Read>, name: &Path, root: &Path) -> io::Result<()> {
    if name.components().any(|component| component == Component::ParentDir) {
        return Err(io::Error::other("its name has a `..`"));
    }
    let link_target = || entry.link_name()?.ok_or_else(|| io::Error::other("the link has no target"));
    match entry.header().entry_type() {
        EntryType::Directory => {
            // As with dpkg, a link that stands in for the folder stays.
            let path = on_host(root, &resolve(root, name, Missing::IsKept)?);
            fs::create_dir_all(&path)?;
            // We must be able to fill it and to delete it, and nobody else may.
            fs::set_permissions(&path, Permissions::from_mode(entry.header().mode()? & 0o755 | 0o700))
        }
        EntryType::Symlink => {
            let path = place(root, name)?;
            // As with dpkg, a link never takes the place of a folder that other packages have filled.
            if path.symlink_metadata().is_ok_and(|old| old.is_dir()) && fs::remove_dir(&path).is_err() {
                return Ok(());
            }
            symlink(link_target()?, vacate(&path)?)
        }
        EntryType::Link => fs::hard_link(place(root, &link_target()?)?, vacate(&place(root, name)?)?),
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            write_file(entry, vacate(&place(root, name)?)?)
        }
        _ => Ok(()),
    }
}

/// The host's path for `name` itself: links are followed in its folders, but not in its last part.
fn place(root: &Path, name: &Path) -> io::Result<PathBuf> {
    let (folder, file) =
        name.parent().zip(name.file_name()).ok_or_else(|| io::Error::other("no file is named"))?;
    Ok(on_host(root, &resolve(root, folder, Missing::IsKept)?).join(file))
}

/// Makes room for a new file, so that nothing is written through an old link.
fn vacate(path: &Path) -> io::Result<&Path> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), fs::create_dir_all)?
        }
        other => other?,
    }
    Ok(path)
}

fn write_file(entry: &mut Entry<'_, impl Read>, path: &Path) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, File::create_new(path)?);
    if io::copy(entry, &mut writer)? != entry.size() {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let file = writer.into_inner()?;
    // mke2fs has to read it, as whoever we are.
    file.set_permissions(Permissions::from_mode(entry.header().mode()? & 0o755 | 0o400))?;
    let modified =
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(entry.header().mtime().unwrap_or(0)));
    file.set_modified(modified.unwrap_or(SystemTime::UNIX_EPOCH))
}
