//! Where a tarball is, and what it is called in a lock.

use std::path::PathBuf;

use reqwest::Url;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Url(Url),
    /// `written` is the path as the matrix has it, which is the same on every host.
    File {
        path: PathBuf,
        written: String,
    },
}

impl Location {
    /// Reads what a matrix in `folder` has under `archive`. The error says what is wrong with it.
    pub fn parse(text: &str, folder: &std::path::Path) -> Result<Self, String> {
        if !text.contains("://") {
            return Ok(Self::File {
                path: folder.join(text),
                written: text.into(),
            });
        }
        match Url::parse(text) {
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Self::Url(url)),
            Ok(_) => Err("a URL has to start with `https://` or `http://`".into()),
            Err(error) => Err(format!("it is no URL: {error}")),
        }
    }

    /// The name has no host, so that a mirror serves the same lock, and no password or query,
    /// which may be secret.
    pub fn name(&self) -> &str {
        match self {
            Self::Url(url) => url.path(),
            Self::File { written, .. } => written,
        }
    }
}
