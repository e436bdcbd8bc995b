//! Exports all that a lock needs from the cache as one tar file, and imports it again. Such a
//! bundle keeps the lock usable after the archives have dropped its packages.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::cache::{Cache, Pins};
use crate::ending::Unfinished;
use crate::error::{Error, Result};
use crate::io_error::IoContext;
use crate::{digest, go, oci, steps};

/// The lock is the tar file's first member. It holds the format's version too.
const LOCK: &str = "matrix.lock";
const MAX_LOCK_BYTES: u64 = 64 << 20;
/// These cache entries are named by their one file's SHA-256. Each pair is the kind of entry and
/// that file's name.
const DOWNLOADS: [(&str, &str); 6] = [
    ("archives", "archive.tar"),
    ("debs", "package.deb"),
    ("debs", "upstream.tar"),
    ("conda", "package"),
    ("blobs", "blob"),
    ("wheels", "package.whl"),
];

/// Writes the files of `pins`, which are in the cache, and the text of their lock. Returns the
/// number of files.
pub fn export(cache: &Cache, pins: &Pins, lock: &str, path: &Path) -> Result<usize> {
    let downloads = pins.iter().filter(|(request, _)| !go::is_request(request));
    let mut digests: BTreeSet<_> = downloads
        .flat_map(|(_, packages)| packages)
        .map(|package| package.sha256.clone())
        .collect();
    digests.remove(digest::NONE);
    digests.extend(Vec::from_iter(
        digests
            .iter()
            .flat_map(|manifest| oci::parts(cache, manifest)),
    ));
    let folder = std::path::absolute(path).doing("create", path)?;
    let draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder.parent().unwrap_or(&folder))
        .doing("create", path)?;
    let _unfinished = Unfinished::at(draft.path());
    let mut tar = tar::Builder::new(BufWriter::new(draft));
    let mut header = tar::Header::new_gnu();
    header.set_mode(0o644);
    header.set_size(lock.len() as u64);
    tar.append_data(&mut header, LOCK, lock.as_bytes())
        .doing("write", path)?;
    for sha256 in &digests {
        let mut names = DOWNLOADS
            .iter()
            .map(|(kind, file)| format!("{kind}/{sha256}/{file}"));
        let missing = || Error::Offline {
            what: format!("the file with the SHA-256 {sha256}"),
        };
        let name = names
            .find(|name| cache.root().join(name).exists())
            .ok_or_else(missing)?;
        tar.append_path_with_name(cache.root().join(&name), name)
            .doing("write", path)?;
    }
    let results = Vec::from_iter(pins.keys().filter_map(|it| cache.built_file(it)));
    for file in &results {
        let name = file.strip_prefix(cache.root()).unwrap_or(file);
        tar.append_path_with_name(file, name).doing("write", path)?;
    }
    let draft = tar
        .into_inner()
        .and_then(|writer| Ok(writer.into_inner()?))
        .doing("write", path)?;
    draft.persist(path).doing("write", path)?;
    Ok(digests.len() + results.len())
}

/// Copies a bundle's files into the cache, and checks each against the digest in its name. Returns
/// the lock's text and the number of files.
pub fn import(cache: &Cache, path: &Path) -> Result<(String, usize)> {
    let bad = |why: String| Error::Bundle {
        path: path.to_owned(),
        why,
    };
    let mut archive = tar::Archive::new(BufReader::new(File::open(path).doing("read", path)?));
    let mut lock = None;
    let mut files = 0;
    for member in archive.entries().doing("read", path)? {
        let mut member = member.map_err(|error| bad(error.to_string()))?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        if name == LOCK {
            lock = Some(
                io::read_to_string(member.take(MAX_LOCK_BYTES))
                    .map_err(|error| bad(error.to_string()))?,
            );
            continue;
        }
        let (kind, key, file, sha256) = match name.split('/').collect::<Vec<_>>()[..] {
            [kind, key, file] if DOWNLOADS.contains(&(kind, file)) => (kind, key, file, Some(key)),
            [steps::KIND, key, file] => (steps::KIND, key, file, steps::digest_in_name(file)),
            [go::KIND, key, file] => (go::KIND, key, file, Some(file)),
            _ => return Err(bad(format!("it holds {name:?}"))),
        };
        cache.entry(kind, key, |folder| {
            let file = folder.join(file);
            File::create(&file)
                .and_then(|mut to| io::copy(&mut member, &mut to))
                .doing("write", &file)?;
            if Some(digest::of_file(&file)?.as_str()) == sha256 {
                Ok(())
            } else {
                Err(bad(format!("{name} is damaged")))
            }
        })?;
        files += 1;
    }
    Ok((lock.ok_or_else(|| bad("it holds no lock".into()))?, files))
}
