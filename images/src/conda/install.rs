//! Lays packages out in a prefix. No link script runs, and nothing is compiled.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use rattler_conda_types::package::{FileMode, HasPrefix, PackageFile, PathsJson};

use super::error::Result;
use super::{archive, placeholder};
use crate::cache::{Cache, CacheError, remove_folder};
use crate::io_error::IoContext;
use crate::package::Package;
use crate::tree::Tree;

/// Where the guest finds the packages.
pub(super) const PREFIX: &str = "/opt/conda";

/// A file that holds the path of the prefix that it was built in.
struct FileWithPrefix {
    path: PathBuf,
    placeholder: String,
    mode: FileMode,
}

/// Installs at [`PREFIX`] in the guest's `root`.
pub(super) fn all(cache: &Cache, packages: &[Package], root: &Path) -> Result<()> {
    tracing::info!("unpacking {} conda packages", packages.len());
    let prefix = create_prefix(root).doing("create the conda prefix in", root)?;
    packages
        .iter()
        .try_for_each(|package| one(cache, package, &prefix))?;
    Ok(expose_pure_python(&prefix).doing("set up site-packages in", &prefix)?)
}

/// Installs in the host's folder `prefix`, for a guest that sees it at [`PREFIX`].
pub(super) fn one(cache: &Cache, package: &Package, prefix: &Path) -> Result<()> {
    archive::unpack(cache, package, prefix)?;
    let tree = Tree::at(prefix);
    files_with_prefix(&tree)
        .and_then(|files| files.iter().try_for_each(|file| relocate(&tree, file)))
        .map_err(|cause| CacheError::Unpack {
            path: archive::path(cache, package),
            cause,
        })?;
    Ok(remove_folder(&prefix.join("info"))?)
}

/// Creates one folder at a time, since a link in the base must not be followed as the host sees it.
fn create_prefix(root: &Path) -> io::Result<PathBuf> {
    let tree = Tree::at(root);
    let mut guest = PathBuf::new();
    let mut host = root.to_owned();
    for name in Path::new(PREFIX).iter().skip(1) {
        match fs::create_dir(host.join(name)) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => guest.push(name),
        }
        host = tree.host_path(&guest)?;
    }
    Ok(host)
}

fn files_with_prefix(tree: &Tree) -> io::Result<Vec<FileWithPrefix>> {
    if let Some(PathsJson { paths, .. }) = metadata(tree)? {
        let files = paths.into_iter().filter_map(|entry| {
            let prefix = entry.prefix_placeholder?;
            Some(FileWithPrefix {
                path: entry.relative_path,
                placeholder: prefix.placeholder,
                mode: prefix.file_mode,
            })
        });
        return Ok(files.collect());
    }
    // The oldest packages have only this list.
    let files = metadata::<HasPrefix>(tree)?
        .map(|list| list.files)
        .unwrap_or_default();
    Ok(Vec::from_iter(files.into_iter().map(|file| {
        FileWithPrefix {
            path: file.relative_path,
            placeholder: file.prefix.into_owned(),
            mode: file.file_mode,
        }
    })))
}

fn metadata<T: PackageFile>(tree: &Tree) -> io::Result<Option<T>> {
    match tree.host_path(T::package_path()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        path => T::from_str(&fs::read_to_string(path?)?).map(Some),
    }
}

fn relocate(tree: &Tree, file: &FileWithPrefix) -> io::Result<()> {
    let path = tree.host_path(&file.path)?;
    let old = path.metadata()?;
    let bytes = fs::read(&path)?;
    let bytes = placeholder::replace(&bytes, &file.placeholder, PREFIX, file.mode)
        .map_err(|cause| io::Error::other(format!("entry {:?}: {cause}", file.path)))?;
    // The file may be read-only, or share its contents through a hard link.
    fs::remove_file(&path)?;
    let mut new = File::create_new(&path)?;
    new.write_all(&bytes)?;
    new.set_permissions(old.permissions())?;
    new.set_modified(old.modified()?)
}

/// `noarch: python` packages unpack to `site-packages` at the top, where Python does not look.
fn expose_pure_python(prefix: &Path) -> io::Result<()> {
    let tree = Tree::at(prefix);
    if tree.host_path("site-packages".as_ref()).is_err() {
        return Ok(());
    }
    let Ok(lib) = tree.host_path("lib".as_ref()) else {
        return Ok(());
    };
    for entry in fs::read_dir(lib)? {
        let entry = entry?;
        // Links such as `python3.1` lead to the same folder again.
        if entry.file_type()?.is_dir()
            && let Ok(site) = tree.host_path(
                &Path::new("lib")
                    .join(entry.file_name())
                    .join("site-packages"),
            )
        {
            writeln!(
                File::create_new(site.join("conda-noarch.pth"))?,
                "{PREFIX}/site-packages"
            )?;
        }
    }
    Ok(())
}
