//! Keeps package archives by their digest, and unpacks them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::{panic, thread};

use super::channel::Channel;
use super::error::{CondaError, Result};
use crate::cache::{Cache, CacheError};
use crate::package::Package;
use crate::tree::Unpacker;
use crate::{compression, digest};

const KIND: &str = "conda";
const FILE: &str = "package";
const EXTENSIONS: [&str; 2] = ["conda", "tar.bz2"];
const PARALLEL_DOWNLOADS: usize = 4;
const MAX_SEARCHED_BYTES: u64 = 1 << 30;

pub(super) fn path(cache: &Cache, package: &Package) -> PathBuf {
    cache.used(KIND, &package.sha256).join(FILE)
}

/// Sees that each package is in the cache.
pub(super) fn fetch(channel: &Channel, cache: &Cache, packages: &[Package]) -> Result<()> {
    let missing = Vec::from_iter(
        packages
            .iter()
            .filter(|package| !path(cache, package).exists()),
    );
    let Some(first) = missing.first() else {
        return Ok(());
    };
    refuse_offline(channel, cache, first)?;
    tracing::info!(
        "downloading {} packages from conda-forge {}",
        missing.len(),
        channel.subdir
    );
    let store = |package: &&Package| {
        let stem = stem(package)?;
        cache.entry(KIND, &package.sha256, |folder| {
            download(channel, package, &stem, &folder.join(FILE))
        })?;
        Ok(())
    };
    thread::scope(|scope| {
        let shares = missing.chunks(missing.len().div_ceil(PARALLEL_DOWNLOADS));
        let workers =
            Vec::from_iter(shares.map(|share| scope.spawn(|| share.iter().try_for_each(store))));
        workers.into_iter().try_for_each(|worker| {
            worker
                .join()
                .unwrap_or_else(|why| panic::resume_unwind(why))
        })
    })
}

/// Returns `NAME-VERSION-BUILD`. The parts can come from a lock file, and must not lead out of the
/// channel.
fn stem(
    Package {
        name,
        version,
        sha256,
    }: &Package,
) -> Result<String, CondaError> {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "._-+!".contains(letter);
    let is_digest = sha256.len() == 64 && sha256.bytes().all(|digit| digit.is_ascii_hexdigit());
    if let Some((version, build)) = version.split_once('=') {
        let stem = format!("{name}-{version}-{build}");
        if is_digest && stem.chars().all(plain) {
            return Ok(stem);
        }
    }
    Err(CondaError::BadPackage {
        name: name.clone(),
        version: version.clone(),
    })
}

/// A package does not say which subdir and format it has, so its digest decides among them.
fn download(channel: &Channel, package: &Package, stem: &str, path: &Path) -> Result<()> {
    let mut served = false;
    for extension in EXTENSIONS {
        for subdir in channel.subdirs() {
            if channel.download(&format!("{subdir}/{stem}.{extension}"), path)? {
                if digest::of_file(path)? == package.sha256 {
                    return Ok(());
                }
                served = true;
            }
        }
    }
    let Package {
        name,
        version,
        sha256,
    } = package.clone();
    if served {
        return Err(CacheError::Digest {
            name,
            version,
            sha256,
        }
        .into());
    }
    Err(CondaError::Gone {
        name,
        version,
        subdir: channel.subdir,
    })
}

/// Unpacks the package's files and its `info` folder. Links are followed with `prefix` as `/`.
pub(super) fn unpack(cache: &Cache, package: &Package, prefix: &Path) -> Result<()> {
    let path = cache.checked(KIND, &package.sha256, FILE)?;
    unpack_file(&path, prefix, &|_| true).map_err(|cause| CacheError::Unpack { path, cause })?;
    Ok(())
}

/// Lends the package's archive to `unpack`. One that the cache lacks does not stay in it.
pub(super) fn unpack_with(
    channel: &Channel,
    cache: &Cache,
    package: &Package,
    unpack: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<()> {
    let unpack =
        |path: PathBuf| unpack(&path).map_err(|cause| CacheError::Unpack { path, cause }.into());
    if path(cache, package).exists() {
        return unpack(cache.checked(KIND, &package.sha256, FILE)?);
    }
    refuse_offline(channel, cache, package)?;
    cache.lock(KIND, &package.sha256)?.with_scratch(|folder| {
        download(channel, package, &stem(package)?, &folder.join(FILE))?;
        unpack(folder.join(FILE))
    })
}

fn refuse_offline(channel: &Channel, cache: &Cache, package: &Package) -> Result<(), CacheError> {
    if cache.is_offline() {
        let Package { name, version, .. } = package;
        let what = format!("{name}={version} from conda-forge {}", channel.subdir);
        return Err(CacheError::Offline { what });
    }
    Ok(())
}

/// Unpacks only the files that are `wanted`.
pub(super) fn unpack_file(
    path: &Path,
    prefix: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> io::Result<()> {
    read_tars(path, &["pkg-", "info-"], &mut |stream| {
        Unpacker::new(prefix).unpack(stream, |name, _| Ok(wanted(name)))
    })
}

/// Gives the first regular file that is `wanted`, and decompresses nothing after it.
pub(super) fn first_file(
    path: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> io::Result<Option<Vec<u8>>> {
    let mut found = None;
    read_tars(path, &["pkg-"], &mut |stream| {
        let mut tar = tar::Archive::new(stream.take(MAX_SEARCHED_BYTES));
        // Raw entries have no long names, which would be read into memory whatever their size.
        for entry in tar.entries()?.raw(true) {
            let mut entry = entry?;
            if entry.header().entry_type().is_file() && wanted(&entry.path()?) {
                return entry.read_to_end(found.insert(Vec::new())).map(drop);
            }
        }
        Ok(())
    })?;
    Ok(found)
}

/// A `.tar.bz2` is one tar stream. A `.conda` has several, and `parts` says how their names start.
fn read_tars(
    path: &Path,
    parts: &[&str],
    read: &mut dyn FnMut(&mut dyn Read) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    if file.fill_buf()?.starts_with(b"BZh") {
        return read(&mut bzip2::bufread::MultiBzDecoder::new(file));
    }
    let mut zip = zip::ZipArchive::new(file)?;
    for part in parts {
        let name = zip
            .file_names()
            .find(|name| name.starts_with(part) && name.ends_with(".tar.zst"));
        let name = name
            .ok_or_else(|| io::Error::other(format!("it has no {part}*.tar.zst")))?
            .to_owned();
        let part = BufReader::with_capacity(1 << 16, zip.by_name(&name)?);
        read(&mut compression::reader(part)?)?;
    }
    Ok(())
}
