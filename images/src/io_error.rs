//! An I/O error that names its path, which `io::Error` leaves out.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}", io_message(.action, .path, .cause))]
pub struct IoError {
    /// This verb completes "cannot …".
    pub action: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

pub(crate) fn io_message(action: &str, path: &Path, cause: &io::Error) -> String {
    let path = path.display();
    format!("cannot {action} {path}: {cause}; check the path, its permissions and the free space")
}

pub(crate) trait IoContext<T> {
    /// Adds to an error what was being done, and to which path.
    fn doing(self, action: &'static str, path: &Path) -> Result<T, IoError>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn doing(self, action: &'static str, path: &Path) -> Result<T, IoError> {
        self.map_err(|cause| IoError {
            action,
            path: path.to_owned(),
            cause: cause.into(),
        })
    }
}
