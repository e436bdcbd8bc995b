//! The JSON documents of an image. OCI's and Docker's differ only in their media types.

use std::fmt;

use oci_spec::image::{self as spec, MediaType};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::error::{OciError, Result, unusable};
use crate::platform::Platform;
use crate::rootfs::DEFAULT_PATH;

/// What the distribution spec expects every client to take.
pub(super) const MAX_MANIFEST: u64 = 4 << 20;
pub(super) const MAX_CONFIG: u64 = 16 << 20;
pub(super) const MAX_NESTING: usize = 4;
const MAX_LAYER: u64 = 16 << 30;
/// Docker itself stops near 125 layers.
const MAX_LAYERS: usize = 512;

/// A digest that is safe in a URL and as a file name. In JSON it has the prefix `sha256:`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Sha256Hex(String);

impl Sha256Hex {
    pub(super) fn of(bytes: &[u8]) -> Self {
        Self::finish(Sha256::new_with_prefix(bytes))
    }

    pub(super) fn finish(hasher: Sha256) -> Self {
        Self(hex::encode(hasher.finalize()))
    }

    pub(super) fn hex(&self) -> &str {
        &self.0
    }

    pub(super) fn check(&self, found: &Self, image: &str, what: &str) -> Result<()> {
        if self == found {
            return Ok(());
        }
        Err(OciError::Digest {
            image: image.into(),
            what: what.into(),
            sha256: self.0.clone(),
        })
    }
}

impl TryFrom<String> for Sha256Hex {
    type Error = String;

    fn try_from(digest: String) -> Result<Self, String> {
        let is_hex = |hex: &&str| {
            hex.len() == 64 && hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
        };
        let hex = digest.strip_prefix("sha256:").filter(is_hex);
        hex.map(|hex| Self(hex.into()))
            .ok_or_else(|| format!("{digest:?} is not a SHA-256 digest"))
    }
}

impl From<Sha256Hex> for String {
    fn from(digest: Sha256Hex) -> Self {
        digest.to_string()
    }
}

impl fmt::Display for Sha256Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.0)
    }
}

/// A descriptor that `oci-spec` has read, and whose digest is a SHA-256.
#[derive(Debug, Deserialize)]
#[serde(try_from = "spec::Descriptor")]
pub(super) struct Descriptor {
    pub digest: Sha256Hex,
    fields: spec::Descriptor,
}

impl TryFrom<spec::Descriptor> for Descriptor {
    type Error = String;

    fn try_from(fields: spec::Descriptor) -> Result<Self, String> {
        let digest = fields.digest().to_string().try_into()?;
        Ok(Self { digest, fields })
    }
}

impl Descriptor {
    pub(super) fn size(&self) -> u64 {
        self.fields.size()
    }

    /// Gives `OS/ARCHITECTURE`, if the descriptor names a platform.
    pub(super) fn target(&self) -> Option<String> {
        let target = self.fields.platform().as_ref()?;
        Some(format!("{}/{}", target.os(), target.architecture()))
    }

    pub(super) fn name(&self) -> Option<&str> {
        let annotations = self.fields.annotations().as_ref()?;
        let keys = ["io.containerd.image.name", spec::ANNOTATION_REF_NAME];
        keys.into_iter()
            .find_map(|key| annotations.get(key))
            .map(String::as_str)
    }

    /// Signatures, charts and other artifacts have manifests too, with a config of another type.
    pub(super) fn is_image_config(&self) -> bool {
        match self.fields.media_type() {
            MediaType::ImageConfig => true,
            MediaType::Other(name) => name == "application/vnd.docker.container.image.v1+json",
            _ => false,
        }
    }

    /// Gives `None` for an entry of another platform.
    pub(super) fn rank(&self, platform: Platform) -> Option<Rank<'_>> {
        let Some(target) = self.fields.platform() else {
            return Some(Rank::AnyPlatform);
        };
        if self.target()? != format!("linux/{platform}") {
            return None;
        }
        match target.variant().as_deref() {
            None | Some("" | "v1" | "v8" | "v8.0") => Some(Rank::Baseline),
            Some(variant) => Some(Rank::Variant(variant)),
        }
    }
}

/// How well an entry of an index suits a platform. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank<'a> {
    /// The baseline variant runs on every processor of the architecture.
    Baseline,
    Variant(&'a str),
    /// The entry names no platform.
    AnyPlatform,
}

/// The platform that a config names.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Target {
    os: String,
    architecture: String,
    variant: Option<String>,
}

impl Target {
    pub(super) fn is(&self, platform: Platform) -> bool {
        self.os == "linux" && self.architecture == platform.to_string()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.os, self.architecture)
    }
}

pub(super) fn no_platform(image: &str, platform: Platform, mut found: Vec<String>) -> OciError {
    found.retain(|target| target != "unknown/unknown");
    found.sort();
    found.dedup();
    let found = if found.is_empty() {
        "none".into()
    } else {
        found.join(", ")
    };
    OciError::NoPlatform {
        image: image.into(),
        platform,
        found,
    }
}

#[derive(Debug)]
pub(super) enum Manifest {
    Index(Vec<Descriptor>),
    Image {
        config: Box<Descriptor>,
        layers: Vec<Descriptor>,
    },
}

impl Manifest {
    pub(super) fn parse(image: &str, bytes: &[u8]) -> Result<Self> {
        // The library's own index and manifest refuse `null` for an empty list, which Go writes.
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            schema_version: u32,
            manifests: Option<Vec<Descriptor>>,
            config: Option<Box<Descriptor>>,
            layers: Option<Vec<Descriptor>>,
        }
        match json(image, "manifest", bytes)? {
            Fields {
                schema_version: 2,
                config: None,
                manifests,
                ..
            } => Ok(Self::Index(manifests.unwrap_or_default())),
            Fields {
                schema_version: 2,
                config: Some(config),
                manifests: None,
                layers,
            } => {
                let layers = layers.unwrap_or_default();
                check_layers(image, layers.len())?;
                check_size(image, "its config", config.size(), MAX_CONFIG)?;
                layers
                    .iter()
                    .try_for_each(|layer| check_size(image, "a layer", layer.size(), MAX_LAYER))?;
                Ok(Self::Image { config, layers })
            }
            _ => Err(unusable(
                image,
                "its manifest is neither an image nor an index of schema 2",
            )),
        }
    }
}

/// The part of an image's config that is used. The cache stores it in this form.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Config {
    #[serde(flatten)]
    pub target: Target,
    config: Option<Process>,
    rootfs: Layers,
}

#[derive(Debug, Serialize, Deserialize)]
struct Process {
    #[serde(rename = "Env")]
    env: Option<Vec<String>>,
    #[serde(rename = "WorkingDir")]
    working_folder: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Layers {
    diff_ids: Option<Vec<Sha256Hex>>,
}

impl Config {
    /// Returns the digests of the layers once they are decompressed, lowest first.
    pub(super) fn diff_ids(&self) -> &[Sha256Hex] {
        self.rootfs.diff_ids.as_deref().unwrap_or_default()
    }

    pub(super) fn working_folder(&self) -> String {
        let process = self.config.as_ref();
        let folder = process.and_then(|process| process.working_folder.as_deref());
        format!("/{}", folder.unwrap_or_default().trim_start_matches('/'))
    }

    /// Of two values for one name, the later wins.
    pub(super) fn env(&self) -> Vec<(String, String)> {
        let lines = self
            .config
            .iter()
            .flat_map(|process| process.env.iter().flatten());
        let mut env = vec![("PATH".to_owned(), DEFAULT_PATH.to_owned())];
        for (name, value) in lines.filter_map(|line| line.split_once('=')) {
            env.retain(|(other, _)| other != name);
            env.push((name.into(), value.into()));
        }
        env
    }
}

pub(super) fn json<T: DeserializeOwned>(image: &str, what: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|error| unusable(image, format!("its {what} is malformed: {error}")))
}

pub(super) fn check_layers(image: &str, count: usize) -> Result<()> {
    if count > MAX_LAYERS {
        return Err(unusable(
            image,
            format!("it has {count} layers, and the limit is {MAX_LAYERS}"),
        ));
    }
    Ok(())
}

pub(super) fn check_size(image: &str, what: &str, size: u64, limit: u64) -> Result<()> {
    if size > limit {
        return Err(unusable(
            image,
            format!("{what} is larger than the limit of {limit} bytes"),
        ));
    }
    Ok(())
}
