//! Downloads the channel's files, with deadlines and a bounded retry.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use rattler_conda_types::ChannelConfig;
use reqwest::blocking::Client;
use reqwest::{StatusCode, Url};

use super::error::{CondaError, Result};
use crate::http::causes;
use crate::io_error::IoContext;
use crate::platform::Platform;

const CONNECT: Duration = Duration::from_secs(15);
/// The blocking client applies this to each read, so a slow download that moves is never cut off.
const STALL: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 1000 });

/// The conda-forge channel, for one architecture.
#[derive(Debug)]
pub(super) struct Channel {
    pub url: Url,
    pub subdir: &'static str,
    /// The client is made on first use, since it starts a thread and reads the trust store.
    client: OnceLock<Result<Client, String>>,
}

enum Outcome {
    Saved,
    Missing,
    Refused(StatusCode),
    /// Another attempt may do better.
    Interrupted(String),
}

impl Channel {
    pub(super) fn conda_forge(platform: Platform) -> Self {
        let config = ChannelConfig::default_with_root_dir(PathBuf::new());
        let channel = rattler_conda_types::Channel::from_name("conda-forge", &config);
        let subdir = match platform {
            Platform::Amd64 => "linux-64",
            Platform::Arm64 => "linux-aarch64",
        };
        Self {
            url: channel.base_url.into(),
            subdir,
            client: OnceLock::new(),
        }
    }

    #[cfg(test)]
    pub(super) fn local(url: &str) -> Self {
        let client = OnceLock::from(Ok(client().no_proxy().build().unwrap()));
        Self {
            url: url.parse().unwrap(),
            subdir: "linux-64",
            client,
        }
    }

    pub(super) fn subdirs(&self) -> [&'static str; 2] {
        [self.subdir, "noarch"]
    }

    /// Saves `SUBDIR/NAME` at `path`. Returns `false` if the channel has no such file.
    pub(super) fn download(&self, file: &str, path: &Path) -> Result<bool> {
        let unreachable = |cause| CondaError::Unreachable {
            file: file.to_owned(),
            cause,
        };
        let client = self
            .client
            .get_or_init(|| client().build().map_err(|error| causes(&error)));
        let client = client
            .as_ref()
            .map_err(|cause| unreachable(cause.clone()))?;
        let mut attempt = 1;
        loop {
            match save(client, &format!("{}{file}", self.url), path)? {
                Outcome::Saved => return Ok(true),
                Outcome::Missing => return Ok(false),
                Outcome::Refused(status) => {
                    return Err(unreachable(format!("the answer was {status}")));
                }
                Outcome::Interrupted(cause) if attempt == ATTEMPTS => {
                    return Err(unreachable(cause));
                }
                Outcome::Interrupted(cause) => tracing::warn!("fetching {file} again: {cause}"),
            }
            thread::sleep(PAUSE * attempt);
            attempt += 1;
        }
    }
}

fn client() -> reqwest::blocking::ClientBuilder {
    crate::http::install_tls();
    let agent = concat!("stackproof/", env!("CARGO_PKG_VERSION"));
    Client::builder()
        .user_agent(agent)
        .connect_timeout(CONNECT)
        .timeout(STALL)
}

/// Makes one attempt. A fault of the disk is an error, and a fault of the network is an outcome.
fn save(client: &Client, url: &str, path: &Path) -> Result<Outcome> {
    let mut response = match client.get(url).send() {
        Ok(response) => response,
        Err(error) => return Ok(Outcome::Interrupted(causes(&error.without_url()))),
    };
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(Outcome::Missing),
        status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            return Ok(Outcome::Interrupted(format!("the answer was {status}")));
        }
        status => return Ok(Outcome::Refused(status)),
    }
    let mut file = File::create(path).doing("create", path)?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match response.read(&mut buffer) {
            Ok(0) => return Ok(Outcome::Saved),
            Ok(length) => file.write_all(&buffer[..length]).doing("write", path)?,
            Err(error) => return Ok(Outcome::Interrupted(causes(&error))),
        }
    }
}
