//! Finds the engine that the `docker` command would use.
//!
//! `DOCKER_HOST` comes first, then the context that `DOCKER_CONTEXT` or `config.json` names. With
//! neither, the usual sockets are looked at, Podman's too.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::error::{EngineError, Result};
use crate::docker_config;

const DEFAULT_CONTEXT: &str = "default";
const DOCKER_SOCKET: &str = "/var/run/docker.sock";
const PODMAN_SOCKET: &str = "/run/podman/podman.sock";
/// An engine without root has its socket in the user's runtime folder.
const ROOTLESS_SOCKETS: [&str; 2] = ["docker.sock", "podman/podman.sock"];

#[derive(Debug)]
pub(super) struct Endpoint {
    /// An address such as `unix:///var/run/docker.sock`.
    pub host: String,
    /// The context that gave the address.
    pub context: Option<String>,
    /// The folder with the context's `ca.pem`, `cert.pem` and `key.pem`.
    pub certificates: Option<PathBuf>,
}

impl Endpoint {
    pub(super) fn find() -> Result<Self> {
        if let Some(host) = variable("DOCKER_HOST") {
            return Ok(Self::at(host));
        }
        if let Some(config) = docker_config::folder()
            && let Some(name) = variable("DOCKER_CONTEXT").or_else(|| current_context(&config))
            && name != DEFAULT_CONTEXT
        {
            return Self::of_context(&config, name);
        }
        let mut sockets = vec![PathBuf::from(DOCKER_SOCKET)];
        if let Some(folder) = variable("XDG_RUNTIME_DIR") {
            sockets.extend(ROOTLESS_SOCKETS.map(|socket| Path::new(&folder).join(socket)));
        }
        sockets.push(PODMAN_SOCKET.into());
        // A socket that is only forbidden says more than one that is not there.
        let open = sockets.iter().find(|it| UnixStream::connect(it).is_ok());
        let forbidden = || sockets.iter().find(|it| it.exists() && is_forbidden(it));
        let socket = open.or_else(forbidden).unwrap_or(&sockets[0]);
        Ok(Self::at(format!("unix://{}", socket.display())))
    }

    fn at(host: String) -> Self {
        Self {
            host,
            context: None,
            certificates: None,
        }
    }

    /// A context's files are in folders that are named by the SHA-256 of its name.
    fn of_context(config: &Path, name: String) -> Result<Self> {
        let id = hex::encode(Sha256::digest(&name));
        let file = config.join("contexts/meta").join(&id).join("meta.json");
        let unusable = |cause: String| EngineError::Context {
            name: name.clone(),
            cause,
        };
        let meta = read_json(&file).map_err(unusable)?;
        let host = meta["Endpoints"]["docker"]["Host"].as_str();
        let host = host.ok_or_else(|| unusable(format!("{} has no host", file.display())))?;
        let certificates = config.join("contexts/tls").join(&id).join("docker");
        Ok(Self {
            host: host.into(),
            context: Some(name),
            certificates: Some(certificates).filter(|folder| folder.is_dir()),
        })
    }

    /// The error for an endpoint that did not answer.
    pub(super) fn failure(&self, cause: String) -> EngineError {
        let host = match &self.context {
            Some(name) => format!("{}, of the context {name:?}", self.host),
            None => self.host.clone(),
        };
        match self.host.strip_prefix("unix://") {
            Some(socket) if is_forbidden(socket.as_ref()) => EngineError::Forbidden { host },
            _ if self.host.starts_with("ssh://") => EngineError::Unreachable {
                host,
                cause: "stackproof does not speak SSH; forward the engine's socket with `ssh -L`, \
                        and name that in DOCKER_HOST"
                    .into(),
            },
            _ => EngineError::Unreachable { host, cause },
        }
    }
}

/// The `docker` command also goes on without a `config.json` that it cannot read.
fn current_context(config: &Path) -> Option<String> {
    let settings = read_json(&config.join("config.json")).ok()?;
    let name = settings["currentContext"].as_str()?;
    (!name.is_empty()).then(|| name.to_owned())
}

fn read_json(file: &Path) -> Result<Value, String> {
    let text = fs::read_to_string(file).map_err(|error| format!("{}: {error}", file.display()))?;
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("{}: {error}", file.display()))
}

fn is_forbidden(socket: &Path) -> bool {
    UnixStream::connect(socket).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
