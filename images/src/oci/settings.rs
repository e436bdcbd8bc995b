//! Which registry a reference leads to, and how long it may take to answer.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use oci_client::Reference;
use reqwest::Url;

use super::error::{OciError, Result};
use super::manifest::Sha256Hex;
use crate::docker_config;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub mirror: Option<String>,
    /// The folder of Docker's `config.json`.
    pub docker_config: Option<PathBuf>,
    /// Where credential helpers are looked for, if not in our own `PATH`.
    pub helper_path: Option<PathBuf>,
    /// The deadline for the registry's first answer, with the name lookup, the connection and all
    /// retries.
    pub first_answer: Duration,
    /// The deadline for each later answer, and each read.
    pub stall: Duration,
    /// The pause before the second attempt. It doubles each time.
    pub pause: Duration,
}

impl Settings {
    pub(super) fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        Self {
            mirror: variable("STACKPROOF_REGISTRY_MIRROR")
                .map(|value| value.to_string_lossy().into_owned()),
            docker_config: docker_config::folder(),
            helper_path: None,
            first_answer: Duration::from_secs(12),
            stall: Duration::from_secs(30),
            pause: Duration::from_millis(500),
        }
    }

    /// Returns the repository to ask, and its registry's root. With a mirror, neither has a trace
    /// of the original registry, so its credentials cannot be found.
    pub(super) fn route(&self, reference: &Reference) -> Result<(Reference, Url)> {
        let registry = self.mirror.as_deref().unwrap_or(reference.registry());
        let routed = Reference::with_tag(
            registry.into(),
            reference.repository().into(),
            "latest".into(),
        );
        let host = routed.resolve_registry();
        let root = |scheme| Url::parse(&format!("{scheme}://{host}/")).ok();
        let root = root("http").filter(is_loopback).or_else(|| root("https"));
        let is_only_a_host = !host.contains(['/', '\\', '@', '?', '#']);
        match root {
            Some(root) if is_only_a_host => Ok((routed, root)),
            _ if self.mirror.is_some() => Err(OciError::Mirror(registry.into())),
            _ => Err(invalid(&reference.whole(), "the host or port is invalid")),
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Reference> {
    let reference: Reference = text.parse().map_err(|cause| invalid(text, cause))?;
    // The library's pattern for tags lets any Unicode letter through.
    if !text.is_ascii() {
        return Err(invalid(text, "it is not ASCII"));
    }
    if let Some(digest) = reference.digest() {
        Sha256Hex::try_from(digest.to_owned()).map_err(|cause| invalid(text, cause))?;
    }
    Ok(reference)
}

fn invalid(reference: &str, cause: impl ToString) -> OciError {
    OciError::Reference {
        reference: reference.to_owned(),
        cause: cause.to_string(),
    }
}

pub(super) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse()
            .is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Tells whether the registry at `root` may send us on to `url`.
pub(super) fn may_follow(root: &Url, url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url) && is_loopback(root))
}
