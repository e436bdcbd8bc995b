//! Where the `docker` command keeps its settings.

use std::env;
use std::path::PathBuf;

/// The folder of `config.json`, and of the contexts.
pub(crate) fn folder() -> Option<PathBuf> {
    match env::var_os("DOCKER_CONFIG") {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => env::home_dir().map(|home| home.join(".docker")),
    }
}
