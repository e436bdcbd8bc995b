//! Unpacks an untrusted tar stream over a tree.
//!
//! The `tar` crate's own unpacker follows links as the host sees them, and so refuses the absolute
//! links that root filesystems are full of. Here they lead to the tree's own root.

use std::cell::Cell;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use tar::{Archive, Entry, EntryType};

use super::resolve::{Missing, on_host, resolve};
use super::sparse;

const MAX_BYTES: u64 = 32 << 30;
const MAX_ENTRIES: u64 = 2_000_000;
/// The `tar` crate reads long names and PAX records into memory, whatever their size.
const MAX_HEADERS: u64 = 1 << 20;

/// Owners, set-id bits and device nodes are left out, since they need root or would endanger the
/// host.
pub(crate) fn unpack_tar(stream: impl Read, root: &Path) -> io::Result<()> {
    Unpacker::new(root).unpack(stream, |_, _| Ok(true))
}

/// Unpacks streams over one tree. Its limits hold for all of them together.
#[derive(Debug)]
pub(crate) struct Unpacker<'a> {
    root: &'a Path,
    bytes: u64,
    entries: u64,
}

impl<'a> Unpacker<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self {
            root,
            bytes: 0,
            entries: 0,
        }
    }

    /// `prepare` sees each entry first. It may clear the entry's place, or return `false` to skip
    /// the entry.
    pub(crate) fn unpack(
        &mut self,
        stream: impl Read,
        mut prepare: impl FnMut(&Path, EntryType) -> io::Result<bool>,
    ) -> io::Result<()> {
        let bytes_left = Cell::new(MAX_HEADERS);
        for entry in Archive::new(Limited {
            stream,
            bytes_left: &bytes_left,
        })
        .entries()?
        {
            let mut entry = entry?;
            let name = entry.path()?.into_owned();
            bytes_left.set(u64::MAX);
            crate::ending::stop_here_if_ending();
            let mut unpack = || {
                self.check(&name, entry.size())?;
                if prepare(&name, entry.header().entry_type())? {
                    unpack_entry(&mut entry, &name, self.root)?;
                }
                Ok(())
            };
            unpack().map_err(|error: io::Error| {
                io::Error::new(error.kind(), format!("entry {name:?}: {error}"))
            })?;
            io::copy(&mut entry, &mut io::sink())?;
            bytes_left.set(MAX_HEADERS);
        }
        Ok(())
    }

    /// Adds one file that comes from no tar stream. Everybody can run it.
    pub(crate) fn add_file(
        &mut self,
        name: &Path,
        size: u64,
        content: impl Read,
    ) -> io::Result<()> {
        self.check(name, size)?;
        let mut file = File::create_new(vacate(&place(self.root, name)?)?)?;
        sparse::copy(content, &mut file)?;
        file.set_permissions(Permissions::from_mode(0o755))
    }

    fn check(&mut self, name: &Path, size: u64) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        self.entries += 1;
        if self.bytes > MAX_BYTES {
            Err(io::Error::other(format!(
                "it unpacks to more than the limit of {} GiB",
                MAX_BYTES >> 30
            )))
        } else if self.entries > MAX_ENTRIES {
            Err(io::Error::other(format!(
                "there are more entries than the limit of {MAX_ENTRIES}"
            )))
        } else if name
            .components()
            .any(|component| component == Component::ParentDir)
        {
            Err(io::Error::other("its name has a `..`"))
        } else {
            Ok(())
        }
    }
}

/// A reader that fails once it has given more than `bytes_left`.
struct Limited<'a, R> {
    stream: R,
    bytes_left: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        let left = self.bytes_left.get().checked_sub(length as u64);
        self.bytes_left.set(
            left.ok_or_else(|| io::Error::other("an entry's headers pass the limit of 1 MiB"))?,
        );
        Ok(length)
    }
}

fn unpack_entry(entry: &mut Entry<'_, impl Read>, name: &Path, root: &Path) -> io::Result<()> {
    let link_target = || {
        entry
            .link_name()?
            .ok_or_else(|| io::Error::other("the link has no target"))
    };
    match entry.header().entry_type() {
        EntryType::Directory => {
            // As with dpkg, a link that stands in for the folder stays.
            let path = on_host(root, &resolve(root, name, Missing::IsKept)?);
            fs::create_dir_all(&path)?;
            // We must be able to fill it and to delete it, and nobody else may.
            fs::set_permissions(
                &path,
                Permissions::from_mode(entry.header().mode()? & 0o755 | 0o700),
            )
        }
        EntryType::Symlink => {
            let path = place(root, name)?;
            // As with dpkg, a link never takes the place of a folder that other packages have
            // filled.
            if path.symlink_metadata().is_ok_and(|old| old.is_dir())
                && fs::remove_dir(&path).is_err()
            {
                return Ok(());
            }
            symlink(link_target()?, vacate(&path)?)
        }
        EntryType::Link => {
            fs::hard_link(place(root, &link_target()?)?, vacate(&place(root, name)?)?)
        }
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            write_file(entry, vacate(&place(root, name)?)?)
        }
        _ => Ok(()),
    }
}

/// Returns the host's path for `name` itself: links are followed in its folders, but not in its
/// last part. The result is always inside `root`, and never `root` itself.
pub(crate) fn place(root: &Path, name: &Path) -> io::Result<PathBuf> {
    let (folder, file) = name
        .parent()
        .zip(name.file_name())
        .ok_or_else(|| io::Error::other("no file is named"))?;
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
    let mut file = File::create_new(path)?;
    if sparse::copy(&mut *entry, &mut file)? != entry.size() {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    // mke2fs runs without root, and has to read the file.
    file.set_permissions(Permissions::from_mode(
        entry.header().mode()? & 0o755 | 0o400,
    ))?;
    let modified = SystemTime::UNIX_EPOCH
        .checked_add(Duration::from_secs(entry.header().mtime().unwrap_or(0)));
    file.set_modified(modified.unwrap_or(SystemTime::UNIX_EPOCH))
}

#[cfg(test)]
mod tests {
    use tar::EntryType::{Char, Directory, Link, Regular, Symlink};
    use tempfile::TempDir;

    use super::*;

    /// Each entry is a kind, a name, and contents or a target. Names go in unchecked.
    fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for &(kind, name, text) in entries {
            let (contents, target) = if kind == Regular {
                (text, "")
            } else {
                ("", text)
            };
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(kind);
            header.set_mode(0o6177);
            header.set_size(contents.len() as u64);
            header.set_cksum();
            builder.append(&header, contents.as_bytes()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    /// Holds an empty `root` and a file named `victim`.
    struct Host(TempDir);

    impl Host {
        fn new() -> Self {
            let host = Self(tempfile::tempdir_in("/tmp").unwrap());
            fs::create_dir(host.path("root")).unwrap();
            fs::write(host.path("victim"), "intact").unwrap();
            host
        }

        fn path(&self, name: &str) -> String {
            self.0.path().join(name).to_str().unwrap().to_owned()
        }

        /// Also checks that nothing outside `root` changed.
        fn unpack(&self, entries: &[(EntryType, &str, &str)]) -> io::Result<()> {
            let result = unpack_tar(&tar(entries)[..], Path::new(&self.path("root")));
            assert_eq!(fs::read(self.path("victim")).unwrap(), b"intact");
            assert_eq!(fs::read_dir(&self.0).unwrap().count(), 2);
            result
        }
    }

    #[test]
    fn refuses_a_name_that_climbs() {
        let error = Host::new()
            .unpack(&[(Regular, "a/../../victim", "x")])
            .unwrap_err();
        assert!(error.to_string().contains("has a `..`"), "{error}");
    }

    #[test]
    fn absolute_names_and_links_lead_into_the_tree() {
        let host = Host::new();
        let folder = host.path("");
        let victim = host.path("victim");
        let entries = [
            (Regular, victim.as_str(), "by name"),
            (Symlink, "absolute", &folder),
            (Regular, "absolute/new", "by link"),
            (Symlink, "up", "missing/../.."),
            (Directory, "up/folder", ""),
            (Regular, "up/victim", "by climbing"),
        ];
        host.unpack(&entries).unwrap();
        assert_eq!(
            fs::read(host.path(&format!("root{victim}"))).unwrap(),
            b"by name"
        );
        assert_eq!(
            fs::read(host.path(&format!("root{folder}new"))).unwrap(),
            b"by link"
        );
        assert_eq!(fs::read(host.path("root/victim")).unwrap(), b"by climbing");
    }

    #[test]
    fn a_file_replaces_a_link_and_does_not_write_through_it() {
        let host = Host::new();
        let entries = [
            (Symlink, "a", "../victim"),
            (Link, "b", "a"),
            (Regular, "a", "1"),
            (Regular, "b", "2"),
        ];
        host.unpack(&entries).unwrap();
        assert_eq!(fs::read(host.path("root/a")).unwrap(), b"1");
        assert_eq!(fs::read(host.path("root/b")).unwrap(), b"2");
    }

    #[test]
    fn a_hard_link_reaches_only_files_of_the_tree() {
        let host = Host::new();
        for target in ["../victim", &host.path("victim"), "up/victim"] {
            let error = host
                .unpack(&[(Symlink, "up", ".."), (Link, "hard", target)])
                .unwrap_err();
            assert_eq!(error.kind(), ErrorKind::NotFound, "{target}");
        }
        host.unpack(&[(Regular, "./file", "same"), (Link, "./hard", "./file")])
            .unwrap();
        assert_eq!(fs::read(host.path("root/hard")).unwrap(), b"same");
    }

    #[test]
    fn the_root_cannot_become_a_link() {
        for name in [".", "/", "./"] {
            assert!(
                Host::new().unpack(&[(Symlink, name, "..")]).is_err(),
                "{name}"
            );
        }
    }

    #[test]
    fn drops_devices_and_dangerous_modes() {
        let host = Host::new();
        host.unpack(&[
            (Directory, "bin", ""),
            (Regular, "bin/su", ""),
            (Char, "device", ""),
        ])
        .unwrap();
        let mode = |name| {
            fs::metadata(host.path(name))
                .map(|file| file.permissions().mode() & 0o7777)
                .ok()
        };
        assert_eq!(
            ["root/bin", "root/bin/su", "root/device"].map(mode),
            [Some(0o755), Some(0o555), None]
        );
    }

    #[test]
    fn refuses_a_stream_that_ends_inside_a_file() {
        let host = Host::new();
        let bytes = tar(&[(Regular, "file", "contents")]);
        let error = unpack_tar(&bytes[..512 + 4], Path::new(&host.path("root"))).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnexpectedEof);
    }
}
