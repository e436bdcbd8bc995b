//! Finds a platform's image in an OCI layout or a `docker save` file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read, Take};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{OciError, Result, unusable};
use super::flatten;
use super::manifest::{
    Config, Descriptor, MAX_CONFIG, MAX_MANIFEST, MAX_NESTING, Manifest, Sha256Hex, check_size,
    json, no_platform,
};
use super::saved::Saved;
use crate::cache::Cache;
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::rootfs::Rootfs;

const IMAGE_FILES: &str = "image-files";
/// An entry with a file of another name lacks some of the config, and is made again.
const FILE: &str = "image-2.json";
const OCI_INDEX: &str = "index.json";
const CLASSIC_INDEX: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
struct SavedImage {
    label: Option<String>,
    /// The digest of the manifest or, in the classic format, which has none, of the config.
    digest: Sha256Hex,
    config: Config,
    /// The layers as members of the file, with their digests where the format has them.
    layers: Vec<(String, Option<Sha256Hex>)>,
}

pub(super) fn image(cache: &Cache, path: &Path, platform: Platform) -> Result<Rootfs> {
    let name = &path.display().to_string();
    let file = path.metadata().doing("read the image", path)?;
    if !file.is_file() && !file.is_dir() {
        return Err(unusable(name, "it is neither a file nor a folder"));
    }
    // A folder's change time says nothing of what is inside, so only a file's image is remembered.
    let key = if file.is_file() {
        Some(digest::key([name, &stamp(&file, platform)]))
    } else {
        None
    };
    let open = || Saved::open(path, cache.root()).map_err(|error| unusable(name, error));
    let mut saved = None;
    let known = key
        .as_ref()
        .and_then(|key| fs::read(cache.path(IMAGE_FILES, key).join(FILE)).ok());
    let image = match known.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        Some(image) => image,
        None => {
            let image = Search::new(name, saved.insert(open()?), platform).run()?;
            if let Some(key) = &key {
                cache.lock(IMAGE_FILES, key)?.fill(|folder| {
                    let bytes = serde_json::to_vec(&image).doing("write in", folder)?;
                    fs::write(folder.join(FILE), bytes).doing("write in", folder)
                })?;
            }
            image
        }
    };
    let tree = flatten::tree(
        cache,
        name,
        &image.config,
        &image.layers,
        |(member, digest)| {
            let saved = match &mut saved {
                Some(saved) => saved,
                empty => empty.insert(open()?),
            };
            checked(name, saved, member, digest.as_ref(), u64::MAX)
        },
    )?;
    let version = image.label.unwrap_or_else(|| image.digest.to_string());
    let packages = vec![Package {
        name: name.clone(),
        version,
        sha256: image.digest.hex().into(),
    }];
    Ok(Rootfs {
        tree,
        debug: None,
        headers: None,
        packages,
        env: image.config.env(),
        working_folder: image.config.working_folder(),
    })
}

/// Every write moves a file's change time. Existing caches hold keys made from exactly this text.
fn stamp(file: &fs::Metadata, platform: Platform) -> String {
    let platform = match platform {
        Platform::Amd64 => "Amd64",
        Platform::Arm64 => "Arm64",
    };
    format!(
        "({platform}, {}, {}, {}, {}, {})",
        file.dev(),
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    )
}

/// Opens a member, once its size and its digest have been checked.
fn checked(
    name: &str,
    saved: &Saved,
    member: &str,
    digest: Option<&Sha256Hex>,
    limit: u64,
) -> Result<Take<File>> {
    let unreadable = |error| unusable(name, format!("{member}: {error}"));
    let open = || saved.member(member).map_err(unreadable);
    check_size(name, member, open()?.limit(), limit)?;
    if let Some(digest) = digest {
        let mut hasher = Sha256::new();
        io::copy(&mut open()?, &mut hasher).map_err(unreadable)?;
        digest.check(&Sha256Hex::finish(hasher), name, member)?;
    }
    open()
}

fn blob(digest: &Sha256Hex) -> String {
    format!("blobs/sha256/{}", digest.hex())
}

struct Search<'a> {
    name: &'a str,
    saved: &'a Saved,
    platform: Platform,
    visited: BTreeSet<Sha256Hex>,
    /// By the config's digest, so that an image with two tags counts once.
    matches: BTreeMap<Sha256Hex, SavedImage>,
    other_platforms: Vec<String>,
}

impl<'a> Search<'a> {
    fn new(name: &'a str, saved: &'a Saved, platform: Platform) -> Self {
        Self {
            name,
            saved,
            platform,
            visited: [].into(),
            matches: [].into(),
            other_platforms: Vec::new(),
        }
    }

    fn run(mut self) -> Result<SavedImage> {
        let is_oci = self.saved.has(OCI_INDEX);
        let is_classic = self.saved.has(CLASSIC_INDEX);
        if !is_oci && !is_classic {
            let cause = "it has no index.json and no manifest.json; \
                         give an OCI layout or a `docker save` file";
            return Err(unusable(self.name, cause));
        }
        if is_oci && let Manifest::Index(entries) = self.manifest(OCI_INDEX, None)? {
            self.index(&entries, None, 0)?;
        }
        if is_classic && self.matches.is_empty() {
            self.classic()?;
        }
        if self.matches.len() > 1 {
            let label = |image: SavedImage| image.label.unwrap_or_else(|| image.digest.to_string());
            let found = Vec::from_iter(self.matches.into_values().map(label)).join(", ");
            return Err(OciError::Several {
                image: self.name.into(),
                platform: self.platform,
                found,
            });
        }
        let image = self.matches.into_values().next();
        image.ok_or_else(|| no_platform(self.name, self.platform, self.other_platforms))
    }

    fn index(&mut self, entries: &[Descriptor], label: Option<&str>, depth: usize) -> Result<()> {
        if depth > MAX_NESTING {
            return Err(unusable(
                self.name,
                format!("its indexes nest deeper than the limit of {MAX_NESTING}"),
            ));
        }
        // An engine saves the whole index, but only the images that it had pulled.
        let entries = Vec::from_iter(
            entries
                .iter()
                .filter(|entry| self.saved.has(&blob(&entry.digest))),
        );
        let best = entries
            .iter()
            .filter_map(|entry| entry.rank(self.platform))
            .min();
        for entry in entries {
            if let Some(target) = entry.target()
                && (best.is_none() || entry.rank(self.platform) != best)
            {
                self.other_platforms.push(target);
            } else if self.visited.insert(entry.digest.clone()) {
                let label = label.or(entry.name());
                match self.manifest(&blob(&entry.digest), Some(&entry.digest))? {
                    Manifest::Index(entries) => self.index(&entries, label, depth + 1)?,
                    Manifest::Image { config, layers } if config.is_image_config() => {
                        let bytes =
                            self.read(&blob(&config.digest), Some(&config.digest), MAX_CONFIG)?;
                        let layers = layers
                            .into_iter()
                            .map(|layer| (blob(&layer.digest), Some(layer.digest)));
                        self.consider(label, entry.digest.clone(), &bytes, layers.collect())?;
                    }
                    Manifest::Image { .. } => {}
                }
            }
        }
        Ok(())
    }

    fn classic(&mut self) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct ClassicImage {
            config: String,
            repo_tags: Option<Vec<String>>,
            layers: Option<Vec<String>>,
        }
        let bytes = self.read(CLASSIC_INDEX, None, MAX_MANIFEST)?;
        for entry in json::<Vec<ClassicImage>>(self.name, CLASSIC_INDEX, &bytes)? {
            // The config is named after its digest.
            let stem = Path::new(&entry.config)
                .file_stem()
                .unwrap_or_default()
                .display();
            let digest = Sha256Hex::try_from(format!("sha256:{stem}")).ok();
            let bytes = self.read(&entry.config, digest.as_ref(), MAX_CONFIG)?;
            let label = entry.repo_tags.iter().flatten().next().map(String::as_str);
            let layers = entry
                .layers
                .into_iter()
                .flatten()
                .map(|member| (member, None));
            self.consider(label, Sha256Hex::of(&bytes), &bytes, layers.collect())?;
        }
        Ok(())
    }

    fn consider(
        &mut self,
        label: Option<&str>,
        digest: Sha256Hex,
        config_bytes: &[u8],
        layers: Vec<(String, Option<Sha256Hex>)>,
    ) -> Result<()> {
        let config: Config = json(self.name, "config", config_bytes)?;
        if config.target.is(self.platform) {
            let image = SavedImage {
                label: label.map(str::to_owned),
                digest,
                config,
                layers,
            };
            self.matches
                .entry(Sha256Hex::of(config_bytes))
                .or_insert(image);
        } else {
            self.other_platforms.push(config.target.to_string());
        }
        Ok(())
    }

    fn manifest(&self, member: &str, digest: Option<&Sha256Hex>) -> Result<Manifest> {
        Manifest::parse(self.name, &self.read(member, digest, MAX_MANIFEST)?)
    }

    fn read(&self, member: &str, digest: Option<&Sha256Hex>, limit: u64) -> Result<Vec<u8>> {
        let mut file = checked(self.name, self.saved, member, digest, limit)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)
            .map_err(|error| unusable(self.name, format!("{member}: {error}")))?;
        Ok(bytes)
    }
}
