//! Tests that need settings of their own. Every server is on loopback, and started by its test.

mod layers;
mod logins;
pub(crate) mod mock;
mod pulls;
#[path = "../../../tests/registry/mod.rs"]
mod registry;

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use self::registry::{Content, Image, layer};
use super::pull;
use super::settings::Settings;
use crate::{Cache, Platform, Result, Rootfs};

/// Has an empty cache, and Docker's config and helpers in `folder`.
struct User {
    folder: TempDir,
    cache: Cache,
    settings: Settings,
}

impl User {
    fn with_mirror(host: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings {
            mirror: Some(host.into()),
            docker_config: Some(folder.path().into()),
            helper_path: Some(folder.path().into()),
            pause: Duration::from_millis(1),
            ..Settings::from_env()
        };
        Self {
            cache: Cache::open(&folder.path().join("cache"), false).unwrap(),
            folder,
            settings,
        }
    }

    fn pull(&self, reference: &str, platform: Platform) -> Result<Rootfs> {
        Ok(pull::image(
            &self.cache,
            &self.settings,
            reference,
            platform,
        )?)
    }

    /// The contents of `/file` in `app:1`, or the error.
    fn outcome(&self) -> String {
        self.pull("app:1", Platform::Amd64)
            .map_or_else(|error| error.to_string(), |rootfs| file(&rootfs))
    }

    #[track_caller]
    fn fails_with(&self, text: &str) {
        let outcome = self.outcome();
        assert!(outcome.contains(text), "{outcome}");
    }
}

fn file(rootfs: &Rootfs) -> String {
    fs::read_to_string(rootfs.tree.root().join("file")).unwrap()
}

fn app() -> Content {
    Content::new(&[Image {
        architecture: "amd64",
        layers: &[layer(&["file = pulled"])],
        env: &[],
    }])
}
