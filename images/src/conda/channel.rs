//! Where the channel's files are.

use std::path::{Path, PathBuf};

use rattler_conda_types::ChannelConfig;
use reqwest::Url;

use super::error::{CondaError, Result};
use crate::download::{Download, Downloader};
use crate::platform::Platform;

/// The conda-forge channel, for one architecture.
#[derive(Debug)]
pub(super) struct Channel {
    pub url: Url,
    pub subdir: &'static str,
    downloader: Downloader,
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
            downloader: Downloader::default(),
        }
    }

    #[cfg(test)]
    pub(super) fn local(url: &str) -> Self {
        Self {
            url: url.parse().unwrap(),
            subdir: "linux-64",
            downloader: Downloader::without_proxy(),
        }
    }

    pub(super) fn subdirs(&self) -> [&'static str; 2] {
        [self.subdir, "noarch"]
    }

    /// Saves `SUBDIR/NAME` at `path`. Returns `false` if the channel has no such file.
    pub(super) fn download(&self, file: &str, path: &Path) -> Result<bool> {
        match self
            .downloader
            .download(&format!("{}{file}", self.url), path)?
        {
            Download::Saved => Ok(true),
            Download::Missing => Ok(false),
            Download::Failed(cause) => Err(CondaError::Unreachable {
                file: file.to_owned(),
                cause,
            }),
        }
    }
}
