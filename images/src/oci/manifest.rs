//! The JSON documents of an image. OCI's and Docker's differ only in their media types.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::OciError;
use super::error::unusable;
use crate::error::Result;
use crate::source::Platform;

/// What the distribution spec expects every client to take.
pub(super) const MAX_MANIFEST: u64 = 4 << 20;
pub(super) const MAX_CONFIG: u64 = 16 << 20;
pub(super) const MAX_NESTING: usize = 4;
const MAX_LAYER: u64 = 16 << 30;
/// Docker itself stops near 125.
const MAX_LAYERS: usize = 512;
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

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
        }
        .into())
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

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Descriptor {
    #[serde(default)]
    media_type: String,
    pub digest: Sha256Hex,
    pub size: u64,
    pub platform: Option<Target>,
    #[serde(default)]
    annotations: serde_json::Value,
}

impl Descriptor {
    pub(super) fn name(&self) -> Option<&str> {
        let keys = [
            "io.containerd.image.name",
            "org.opencontainers.image.ref.name",
        ];
        keys.iter().find_map(|key| self.annotations[key].as_str())
    }

    /// Signatures, charts and other artifacts have manifests too.
    pub(super) fn is_image_config(&self) -> bool {
        [
            "application/vnd.oci.image.config.v1+json",
            "application/vnd.docker.container.image.v1+json",
        ]
        .contains(&self.media_type.as_str())
    }

    /// Lower is better. The baseline variant comes first, since it runs on every processor.
    pub(super) fn rank(&self, platform: Platform) -> Option<(bool, &str)> {
        let Some(target) = &self.platform else {
            return Some((true, ""));
        };
        let variant = target
            .variant
            .as_deref()
            .filter(|variant| !["v1", "v8", "v8.0"].contains(variant));
        target
            .is(platform)
            .then(|| (false, variant.unwrap_or_default()))
    }
}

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
                within(image, "its config", config.size, MAX_CONFIG)?;
                layers
                    .iter()
                    .try_for_each(|layer| within(image, "a layer", layer.size, MAX_LAYER))?;
                Ok(Self::Image { config, layers })
            }
            _ => Err(unusable(
                image,
                "its manifest is neither an image nor an index of schema 2",
            )),
        }
    }
}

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
}

#[derive(Debug, Serialize, Deserialize)]
struct Layers {
    diff_ids: Option<Vec<Sha256Hex>>,
}

impl Config {
    /// The digests of the layers once they are decompressed, lowest first.
    pub(super) fn diff_ids(&self) -> &[Sha256Hex] {
        self.rootfs.diff_ids.as_deref().unwrap_or_default()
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

pub(super) fn within(image: &str, what: &str, size: u64, limit: u64) -> Result<()> {
    if size > limit {
        return Err(unusable(
            image,
            format!("{what} is larger than the limit of {limit} bytes"),
        ));
    }
    Ok(())
}
