//! A guest's files in a folder of the host.

mod disk;
mod error;
mod folder;
mod key;
mod pack;
mod resolve;
pub(crate) mod sparse;
mod unpack;

use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{io, process, thread};

use walkdir::WalkDir;

use self::error::Result;
pub use self::error::TreeError;
use self::resolve::{Missing, on_host, resolve};
pub(crate) use self::unpack::{Unpacker, place, unpack_tar};
use crate::cache::Cache;
use crate::digest;
use crate::io_error::{IoContext, IoError};

#[derive(Clone, Debug)]
pub struct Tree {
    root: PathBuf,
    key: OnceLock<String>,
}

impl Tree {
    /// A folder that is not the cache's own. Nothing is read yet.
    pub fn at(path: impl AsRef<Path>) -> Self {
        Self {
            root: path.as_ref().to_owned(),
            key: OnceLock::new(),
        }
    }

    /// A folder of the user's, whose key is made of its contents. They are read again only after
    /// some file has been touched.
    pub(crate) fn by_content(cache: &Cache, folder: &Path) -> Result<Self, IoError> {
        const FILE: &str = "key";
        let entry = cache.entry("folders", &key::of_folder(folder), |entry| {
            fs::write(entry.join(FILE), key::of_contents(folder)?).doing("write in", entry)
        })?;
        let key = fs::read_to_string(entry.join(FILE)).doing("read in", &entry)?;
        Ok(Self {
            root: folder.to_owned(),
            key: key.into(),
        })
    }

    pub(crate) fn cached<E: From<IoError>>(
        cache: &Cache,
        key: String,
        build: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<Self, E> {
        let root = if cache.fetch_only {
            cache.path("trees", &key)
        } else {
            cache.entry("trees", &key, build)?
        };
        Ok(Self {
            root,
            key: key.into(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns a key that differs when the contents do. For [`Tree::at`], the first call reads
    /// every file's metadata.
    pub fn key(&self) -> &str {
        self.key.get_or_init(|| key::of_folder(&self.root))
    }

    /// Returns the absolute path, free of links, that the guest would find. The file must exist.
    pub fn canonical(&self, guest_path: &Path) -> io::Result<PathBuf> {
        resolve(&self.root, guest_path, Missing::Fails)
    }

    /// Returns where the host finds a guest's file. The path is always inside the tree.
    pub fn host_path(&self, guest_path: &Path) -> io::Result<PathBuf> {
        Ok(on_host(&self.root, &self.canonical(guest_path)?))
    }

    /// Makes a copy in which these guest paths have other contents. Links are followed and modes
    /// kept; a new file is executable.
    pub fn replacing(&self, cache: &Cache, files: &[(PathBuf, Vec<u8>)]) -> Result<Self> {
        let changes = files
            .iter()
            .flat_map(|(path, bytes)| [path.as_os_str().as_bytes(), bytes]);
        self.extended(cache, &digest::key(changes), |root| {
            for (path, bytes) in files {
                replace(root, path, bytes).doing("replace", path)?;
            }
            Ok(())
        })
    }

    /// Makes a copy and lets `change` work on it. `key` must cover all that `change` does. The copy
    /// shares files with the original, so `change` may replace a file but not write to one.
    pub(crate) fn extended<E: From<IoError>>(
        &self,
        cache: &Cache,
        key: &str,
        change: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<Self, E> {
        Self::cached(cache, digest::key([self.key(), key]), |root| {
            // Only the cache's own files are sure not to change under a hard link.
            self.copy_to(root, self.root.starts_with(cache.root()))?;
            change(root)
        })
    }

    /// Makes an ext4 image of the tree, for mounting read-only.
    pub fn disk(&self, cache: &Cache) -> Result<PathBuf> {
        const FILE: &str = "disk.ext4";
        Ok(cache
            .entry("disks", self.key(), |folder| {
                disk::make(&self.root, &folder.join(FILE), disk::TO_READ)
            })?
            .join(FILE))
    }

    /// Lends `work` an ext4 image of the tree that it may write to, and then removes the image.
    pub fn with_writable_disk<T>(&self, cache: &Cache, work: impl FnOnce(&Path) -> T) -> Result<T> {
        // Several guests may start from one tree at a time.
        let owner = format!("{:?} {}", thread::current().id(), process::id());
        cache.lock("builds", &owner)?.with_scratch(|folder| {
            let image = folder.join("disk.ext4");
            disk::make(&self.root, &image, disk::TO_INSTALL)?;
            Ok(work(&image))
        })
    }

    /// Writes the tree to an unnamed tar file, and adds `programs` at its top.
    pub fn tar(&self, cache: &Cache, programs: &[(&str, &[u8])]) -> Result<File, IoError> {
        self.pack(cache, Path::new(""), programs)
    }

    /// Makes a copy with another tree's files at the guest path `at`.
    pub fn overlaid(&self, cache: &Cache, other: &Self, at: &Path) -> Result<Self> {
        self.extended(
            cache,
            &digest::key([other.key().as_bytes(), at.as_os_str().as_bytes()]),
            |root| {
                let tar = other.pack(cache, at.strip_prefix("/").unwrap_or(at), &[])?;
                Ok(unpack_tar(io::BufReader::new(tar), root).doing("copy", &other.root)?)
            },
        )
    }

    fn pack(
        &self,
        cache: &Cache,
        prefix: &Path,
        programs: &[(&str, &[u8])],
    ) -> Result<File, IoError> {
        let file = tempfile::tempfile_in(cache.root()).doing("write in", cache.root())?;
        pack::pack(&self.root, prefix, programs, file).doing("copy", &self.root)
    }

    fn copy_to(&self, root: &Path, share_files: bool) -> Result<(), IoError> {
        for entry in WalkDir::new(&self.root).min_depth(1) {
            let entry = entry.doing("list", &self.root)?;
            let from = entry.path();
            let kind = entry.file_type();
            let to = root.join(
                from.strip_prefix(&self.root)
                    .map_err(io::Error::other)
                    .doing("copy", from)?,
            );
            if kind.is_dir() {
                fs::create_dir(&to).doing("create", &to)?;
            } else if kind.is_symlink() {
                fs::read_link(from)
                    .and_then(|target| symlink(target, &to))
                    .doing("copy", from)?;
            } else if kind.is_file() {
                let is_linked = share_files && fs::hard_link(from, &to).is_ok();
                if !is_linked {
                    fs::copy(from, &to).doing("copy", from)?;
                }
            }
        }
        Ok(())
    }
}

fn replace(root: &Path, guest_path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = on_host(root, &resolve(root, guest_path, Missing::IsKept)?);
    let mut permissions = Permissions::from_mode(0o755);
    if let Ok(old) = path.metadata() {
        permissions = old.permissions();
        // Writing in place would change the original too, through the hard link.
        fs::remove_file(&path)?;
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(&path, bytes)?;
    fs::set_permissions(&path, permissions)
}
