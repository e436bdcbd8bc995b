//! Downloads one file over HTTP, with deadlines and a bounded retry.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder};

use crate::http::causes;
use crate::io_error::{IoContext, IoError};

const CONNECT: Duration = Duration::from_secs(15);
/// The blocking client applies this to each read, so a slow download that moves is never cut off.
const STALL: Duration = Duration::from_secs(60);
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(if cfg!(test) { 1 } else { 1000 });

#[derive(Debug, Default)]
pub(crate) struct Downloader {
    /// The client is made on first use, since it starts a thread and reads the trust store.
    client: OnceLock<Result<Client, String>>,
}

/// What a server made of a request.
pub(crate) enum Download {
    Saved,
    /// The server says that it has no such file.
    Missing,
    /// The file could not be had, for this reason.
    Failed(String),
}

enum Attempt {
    Final(Download),
    /// Another attempt may do better.
    Interrupted(String),
}

impl Downloader {
    #[cfg(test)]
    pub(crate) fn without_proxy() -> Self {
        Self {
            client: OnceLock::from(Ok(client().no_proxy().build().unwrap())),
        }
    }

    /// Only a fault of the disk is an error.
    pub(crate) fn download(&self, url: &str, path: &Path) -> Result<Download, IoError> {
        let build = || client().build().map_err(|error| causes(&error));
        let client = match self.client.get_or_init(build) {
            Ok(client) => client,
            Err(cause) => return Ok(Download::Failed(cause.clone())),
        };
        let mut attempt = 1;
        loop {
            match save(client, url, path)? {
                Attempt::Final(download) => return Ok(download),
                Attempt::Interrupted(cause) if attempt == ATTEMPTS => {
                    return Ok(Download::Failed(cause));
                }
                Attempt::Interrupted(cause) => {
                    let file = url.rsplit('/').next().unwrap_or(url);
                    tracing::warn!("fetching {file} again: {cause}");
                }
            }
            thread::sleep(PAUSE * attempt);
            attempt += 1;
        }
    }
}

fn client() -> ClientBuilder {
    crate::http::install_tls();
    let agent = concat!("stackproof/", env!("CARGO_PKG_VERSION"));
    Client::builder()
        .user_agent(agent)
        .connect_timeout(CONNECT)
        .timeout(STALL)
}

fn save(client: &Client, url: &str, path: &Path) -> Result<Attempt, IoError> {
    let mut response = match client.get(url).send() {
        Ok(response) => response,
        Err(error) => return Ok(Attempt::Interrupted(causes(&error.without_url()))),
    };
    let refusal = format!("the answer was {}", response.status());
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(Attempt::Final(Download::Missing)),
        status if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
            return Ok(Attempt::Interrupted(refusal));
        }
        _ => return Ok(Attempt::Final(Download::Failed(refusal))),
    }
    let mut file = File::create(path).doing("create", path)?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match response.read(&mut buffer) {
            Ok(0) => return Ok(Attempt::Final(Download::Saved)),
            Ok(length) => file.write_all(&buffer[..length]).doing("write", path)?,
            Err(error) => return Ok(Attempt::Interrupted(causes(&error))),
        }
    }
}
