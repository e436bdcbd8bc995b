//! Fetches pinned packages from Debian's snapshot service.
//!
//! The service lists a version's files by their SHA-1, and signs nothing of that. So a file is kept
//! only if it has the SHA-256 that the lock gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use reqwest::Url;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::deb;
use super::error::{DebianError, Result};
use super::request::SOURCE_PREFIX;
use crate::cache::{Cache, CacheError};
use crate::download::{Download, Downloader};
use crate::io_error::IoContext;
use crate::mutex::held;
use crate::package::Package;
use crate::platform::Platform;

const DOWNLOAD: &str = "download";

/// The answer to `mr/binary/NAME/VERSION/binfiles`, or to `mr/package/NAME/`.
#[derive(Deserialize)]
struct Listing<T> {
    result: Vec<T>,
}

#[derive(Deserialize)]
struct BinaryFile {
    architecture: String,
    hash: String,
}

#[derive(Deserialize)]
struct SourceVersion {
    version: String,
}

/// The answer to `mr/package/NAME/VERSION/srcfiles`: the names of each file, by its hash.
#[derive(Deserialize)]
struct SourceFiles {
    fileinfo: BTreeMap<String, Vec<FileName>>,
}

#[derive(Deserialize)]
struct FileName {
    name: String,
}

/// Why a package could not be had.
enum Obstacle {
    /// The service cannot be used at all, for this reason.
    Service(String),
    Local(DebianError),
}

struct Snapshot<'a> {
    cache: &'a Cache,
    root: Url,
    downloader: Downloader,
    /// Each download replaces the one file of this folder.
    folder: &'a Path,
}

/// Brings those of `packages` that the service has into the cache, and notes how that went.
pub(super) fn fetch(
    cache: &Cache,
    url: &str,
    packages: &[&Package],
    platform: Platform,
) -> Result<()> {
    // One job asks at a time, because the service limits the rate of requests.
    cache.lock("lists", "snapshot")?.with_scratch(|folder| {
        let earlier_silence = held(&cache.silent_hosts).get(url).cloned();
        let fetched = match (earlier_silence, Url::parse(url)) {
            (Some(cause), _) => Err(Obstacle::Service(cause)),
            (None, Err(error)) => Err(Obstacle::Service(format!("{url:?} is no URL: {error}"))),
            (None, Ok(root)) => {
                let snapshot = Snapshot {
                    cache,
                    root,
                    downloader: Downloader::default(),
                    folder,
                };
                let mut packages = packages.iter();
                packages.try_for_each(|package| snapshot.fetch(package, platform))
            }
        };
        match fetched {
            Ok(()) => Ok(()),
            Err(Obstacle::Local(error)) => Err(error),
            Err(Obstacle::Service(cause)) => {
                cache.note(format!(
                    "Debian's snapshot service cannot be used: {cause}; check HTTPS_PROXY and \
                     STACKPROOF_DEBIAN_SNAPSHOT"
                ));
                held(&cache.silent_hosts).insert(url.into(), cause);
                Ok(())
            }
        }
    })
}

impl Snapshot<'_> {
    fn fetch(&self, package: &Package, platform: Platform) -> Result<(), Obstacle> {
        let Package { name, version, .. } = package;
        let hashes = match name.strip_prefix(SOURCE_PREFIX) {
            Some(name) => self.upstream_tarballs(name, version)?,
            None => self.binaries(name, version, platform)?,
        };
        for hash in hashes {
            if !self.download(&["file", &hash])? {
                continue;
            }
            match deb::store(self.cache, self.folder, &[package]) {
                Err(DebianError::Cache(CacheError::Digest { .. })) => continue,
                stored => stored.map_err(Obstacle::Local)?,
            }
            self.cache.note(format!(
                "{name} {version} has left the archive, and came from Debian's snapshot service"
            ));
            return Ok(());
        }
        self.cache.note(format!(
            "Debian's snapshot service has no {name} {version} with the pinned SHA-256"
        ));
        Ok(())
    }

    fn binaries(
        &self,
        name: &str,
        version: &str,
        platform: Platform,
    ) -> Result<BTreeSet<String>, Obstacle> {
        let listing: Option<Listing<BinaryFile>> =
            self.ask(&["mr", "binary", name, version, "binfiles"])?;
        let files = listing.into_iter().flat_map(|listing| listing.result);
        let architectures = [platform.to_string(), "all".into()];
        let fitting = files.filter(|file| architectures.contains(&file.architecture));
        Ok(fitting.map(|file| file.hash).collect())
    }

    /// A lock has the upstream version, and all of Debian's revisions of that share one tarball.
    fn upstream_tarballs(&self, name: &str, upstream: &str) -> Result<BTreeSet<String>, Obstacle> {
        let listing: Option<Listing<SourceVersion>> = self.ask(&["mr", "package", name, ""])?;
        let mut versions = listing.into_iter().flat_map(|listing| listing.result);
        let Some(source) = versions.find(|source| upstream_of(&source.version) == upstream) else {
            return Ok(BTreeSet::new());
        };
        let files: Option<SourceFiles> =
            self.ask(&["mr", "package", name, &source.version, "srcfiles"])?;
        let is_tarball = |file: &FileName| {
            let stem = file.name.rsplit_once('.').map(|(stem, _compression)| stem);
            stem.is_some_and(|stem| stem.ends_with(".orig.tar"))
        };
        let files = files.into_iter().flat_map(|files| files.fileinfo);
        let tarballs = files.filter(|(_, names)| names.iter().any(is_tarball));
        Ok(tarballs.map(|(hash, _)| hash).collect())
    }

    fn ask<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>, Obstacle> {
        if !self.download(path)? {
            return Ok(None);
        }
        let file = self.folder.join(DOWNLOAD);
        let answer = fs::read(&file).doing("read", &file);
        let answer = answer.map_err(|error| Obstacle::Local(error.into()))?;
        serde_json::from_slice(&answer)
            .map_err(|error| Obstacle::Service(format!("its answer cannot be read: {error}")))
    }

    /// Tells whether the service has such a file.
    fn download(&self, path: &[&str]) -> Result<bool, Obstacle> {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        if path.last() == Some(&"srcfiles") {
            url.set_query(Some("fileinfo=1"));
        }
        let file = self.folder.join(DOWNLOAD);
        match self.downloader.download(url.as_str(), &file) {
            Ok(Download::Saved) => Ok(true),
            Ok(Download::Missing) => Ok(false),
            Ok(Download::Failed(cause)) => Err(Obstacle::Service(cause)),
            Err(error) => Err(Obstacle::Local(error.into())),
        }
    }
}

/// A version is `EPOCH:UPSTREAM-REVISION`, where only the middle has to be there.
fn upstream_of(version: &str) -> &str {
    let rest = version.split_once(':').map_or(version, |(_, rest)| rest);
    rest.rsplit_once('-').map_or(rest, |(upstream, _)| upstream)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_upstream_version_has_no_epoch_and_no_revision() {
        let versions = ["0.5.12-12", "1:1.3.dfsg-1+b1", "3.0-rc1-2", "13.8"];
        assert_eq!(
            versions.map(super::upstream_of),
            ["0.5.12", "1.3.dfsg", "3.0-rc1", "13.8"]
        );
    }
}
