//! Pulls an image into the cache's blobs, and makes a tree of them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};

use oci_client::Reference;
use reqwest::header::{HeaderMap, LINK};
use serde::Deserialize;
use tokio::runtime::{Builder, Runtime};

use super::error::{OciError, Result, unusable};
use super::flatten;
use super::manifest::{
    Config, Descriptor, MAX_MANIFEST, MAX_NESTING, Manifest, Sha256Hex, json, no_platform,
};
use super::session::Session;
use super::settings::{Settings, parse};
use crate::cache::{Cache, CacheError};
use crate::digest;
use crate::io_error::IoContext;
use crate::mutex::held;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;

const BLOBS: &str = "blobs";
const FILE: &str = "blob";
const MAX_TAG_PAGE: u64 = 32 << 20;
const MAX_TAG_PAGES: usize = 1000;

pub(super) fn image(
    cache: &Cache,
    settings: &Settings,
    name: &str,
    platform: Platform,
) -> Result<Rootfs> {
    let remote = RefCell::new(Remote::new(cache, settings, name)?);
    let resolve = || {
        let remote = &mut *remote.borrow_mut();
        let mut digest = match remote.reference.digest() {
            Some(digest) => {
                Sha256Hex::try_from(digest.to_owned()).map_err(|cause| unusable(name, cause))?
            }
            None => remote.resolve_tag()?,
        };
        remote.descend(&mut digest, platform)?;
        let version = remote
            .reference
            .tag()
            .or(remote.reference.digest())
            .unwrap_or_default()
            .to_owned();
        Ok(vec![Package {
            name: name.into(),
            version,
            sha256: digest.hex().into(),
        }])
    };
    let open = |packages: &[Package]| remote.borrow_mut().open(packages, platform);
    let packages = cache.resolved(&format!("image {platform}: {name}"), resolve, |packages| {
        open(packages).map(drop)
    })?;
    open(&packages)
}

/// Returns the digests of the layers and the config that a manifest in the cache names.
pub(crate) fn parts(cache: &Cache, sha256: &str) -> Vec<String> {
    let bytes = fs::read(cache.path(BLOBS, sha256).join(FILE)).unwrap_or_default();
    let Ok(Manifest::Image { config, layers }) = Manifest::parse(sha256, &bytes) else {
        return Vec::new();
    };
    layers
        .iter()
        .chain([&*config])
        .map(|part| part.digest.hex().to_owned())
        .collect()
}

pub(super) fn tags(cache: &Cache, settings: &Settings, repository: &str) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Page {
        tags: Option<Vec<String>>,
    }
    let mut remote = Remote::new(cache, settings, repository)?;
    let mut tags = BTreeSet::new();
    let mut path = "tags/list".to_owned();
    for _ in 0..MAX_TAG_PAGES {
        let (bytes, headers) =
            remote.get(&path, "the list of tags", MAX_TAG_PAGE, || Ok(Vec::new()))?;
        tags.extend(
            json::<Page>(repository, "list of tags", &bytes)?
                .tags
                .unwrap_or_default(),
        );
        match next_page(&headers) {
            Some(next) if next.starts_with('?') => path = format!("tags/list{next}"),
            Some(next) => path = next.to_owned(),
            None => return Ok(Vec::from_iter(tags)),
        }
    }
    Err(unusable(
        repository,
        format!("its tags fill more than the limit of {MAX_TAG_PAGES} pages"),
    ))
}

/// Reads the URL from `Link: <URL>; rel="next"`.
fn next_page(headers: &HeaderMap) -> Option<&str> {
    let values = headers
        .get_all(LINK)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let mut links = values
        .flat_map(|value| value.split('<'))
        .filter_map(|link| link.split_once('>'));
    links
        .find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"))
        .map(|(url, _)| url)
}

/// A repository, which is asked only for what the cache lacks.
struct Remote<'a> {
    cache: &'a Cache,
    settings: &'a Settings,
    name: &'a str,
    reference: Reference,
    /// The connection is made on first use, since it reads the trust store and starts the deadline.
    connection: Option<(Runtime, Session<'a>)>,
}

impl<'a> Remote<'a> {
    fn new(cache: &'a Cache, settings: &'a Settings, name: &'a str) -> Result<Self> {
        Ok(Self {
            cache,
            settings,
            name,
            reference: parse(name)?,
            connection: None,
        })
    }

    fn open(&mut self, packages: &[Package], platform: Platform) -> Result<Rootfs> {
        let cache = self.cache;
        let name = self.name;
        let digest = format!(
            "sha256:{}",
            packages.first().map_or("", |package| &package.sha256)
        );
        let mut digest = Sha256Hex::try_from(digest).map_err(|cause| unusable(name, cause))?;
        let (config, layers) = self.descend(&mut digest, platform)?;
        let config: Config = json(
            name,
            "config",
            &self.document("blobs", "the config", &config.digest, config.size())?,
        )?;
        if !config.target.is(platform) {
            return Err(no_platform(name, platform, vec![config.target.to_string()]));
        }
        if cache.fetch_only {
            layers
                .iter()
                .try_for_each(|layer| self.layer(layer).map(drop))?;
        }
        let tree = flatten::tree(cache, name, &config, &layers, |layer| self.layer(layer))?;
        Ok(Rootfs {
            tree,
            debug: None,
            headers: None,
            packages: packages.into(),
            env: config.env(),
            working_folder: config.working_folder(),
        })
    }

    fn resolve_tag(&mut self) -> Result<Sha256Hex> {
        let path = format!("manifests/{}", self.reference.tag().unwrap_or("latest"));
        let (bytes, headers) = self.get(&path, "the manifest", MAX_MANIFEST, || Ok(Vec::new()))?;
        // First, since the digest that a registry states for schema 1 is not that of its bytes.
        Manifest::parse(self.name, &bytes)?;
        let digest = Sha256Hex::of(&bytes);
        let stated = headers
            .get("docker-content-digest")
            .and_then(|value| value.to_str().ok());
        if let Some(stated) = stated.and_then(|stated| Sha256Hex::try_from(stated.to_owned()).ok())
        {
            stated.check(&digest, self.name, "the manifest")?;
        }
        self.keep(&digest, &bytes)?;
        Ok(digest)
    }

    /// Moves `digest` through any indexes to the platform's manifest, and gives its config and
    /// layers.
    fn descend(
        &mut self,
        digest: &mut Sha256Hex,
        platform: Platform,
    ) -> Result<(Descriptor, Vec<Descriptor>)> {
        for _ in 0..=MAX_NESTING {
            let bytes = self.document("manifests", "the manifest", digest, MAX_MANIFEST)?;
            let entries = match Manifest::parse(self.name, &bytes)? {
                Manifest::Image { config, layers } if config.is_image_config() => {
                    return Ok((*config, layers));
                }
                Manifest::Image { .. } => {
                    return Err(unusable(self.name, "it is not a container image"));
                }
                Manifest::Index(entries) => entries,
            };
            let ranked = entries
                .iter()
                .filter_map(|entry| Some((entry.rank(platform)?, entry)));
            let Some((_, best)) = ranked.min_by_key(|&(rank, _)| rank) else {
                let found = entries.iter().filter_map(Descriptor::target);
                return Err(no_platform(self.name, platform, found.collect()));
            };
            digest.clone_from(&best.digest);
        }
        Err(unusable(
            self.name,
            format!("its indexes nest deeper than the limit of {MAX_NESTING}"),
        ))
    }

    /// Returns a manifest or a config. No lock is held while it is fetched, or jobs would wait out
    /// a silent registry one after another.
    fn document(
        &mut self,
        route: &str,
        what: &str,
        digest: &Sha256Hex,
        limit: u64,
    ) -> Result<Vec<u8>> {
        let cached = fs::read(self.cache.used(BLOBS, digest.hex()).join(FILE));
        if let Some(bytes) = cached.ok().filter(|bytes| Sha256Hex::of(bytes) == *digest) {
            return Ok(bytes);
        }
        let (bytes, _) = self.get(&format!("{route}/{digest}"), what, limit, || Ok(Vec::new()))?;
        digest.check(&Sha256Hex::of(&bytes), self.name, what)?;
        self.keep(digest, &bytes)?;
        Ok(bytes)
    }

    fn keep(&self, digest: &Sha256Hex, bytes: &[u8]) -> Result<()> {
        let slot = self.cache.lock(BLOBS, digest.hex())?;
        if fs::read(slot.path().join(FILE)).is_ok_and(|kept| kept == bytes) {
            return Ok(());
        }
        Ok(slot.fill(|folder| fs::write(folder.join(FILE), bytes).doing("write in", folder))?)
    }

    /// A descriptor's `urls` are not followed. Only Windows base layers have them.
    fn layer(&mut self, layer: &Descriptor) -> Result<File> {
        let slot = self.cache.lock(BLOBS, layer.digest.hex())?;
        let path = slot.path().join(FILE);
        if !digest::of_file(&path).is_ok_and(|found| found == layer.digest.hex()) {
            slot.fill(|folder| {
                let path = folder.join(FILE);
                self.get(
                    &format!("blobs/{}", layer.digest),
                    "a layer",
                    layer.size(),
                    || File::create(&path),
                )?;
                let found = Sha256Hex::try_from(format!("sha256:{}", digest::of_file(&path)?));
                layer.digest.check(
                    &found.map_err(|cause| unusable(self.name, cause))?,
                    self.name,
                    "a layer",
                )
            })?;
        }
        Ok(File::open(&path).doing("open", &path)?)
    }

    fn get<W: Write>(
        &mut self,
        path: &str,
        what: &str,
        limit: u64,
        sink: impl FnMut() -> io::Result<W>,
    ) -> Result<(W, HeaderMap)> {
        if self.cache.is_offline() {
            return Err(CacheError::Offline {
                what: format!("{what} of the image {}", self.name),
            }
            .into());
        }
        let (runtime, session) = match &mut self.connection {
            Some(connection) => connection,
            empty => {
                let session = Session::new(self.settings, self.name, &self.reference)?;
                let runtime = Builder::new_current_thread().enable_all().build();
                empty.insert((
                    runtime.map_err(|error| unusable(self.name, error))?,
                    session,
                ))
            }
        };
        let silent_hosts = || held(&self.cache.silent_hosts);
        if let Some(cause) = silent_hosts().get(session.origin()) {
            return Err(session.unreachable(cause.as_str()));
        }
        let answer = runtime.block_on(session.get(&session.url(path)?, what, limit, sink));
        if let Err(OciError::Unreachable { cause, .. }) = &answer
            && !session.has_answered()
        {
            silent_hosts().insert(session.origin().into(), cause.clone());
        }
        answer
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        if let Some((runtime, _)) = self.connection.take() {
            // A plain drop would wait for a name lookup that hangs.
            runtime.shutdown_background();
        }
    }
}
