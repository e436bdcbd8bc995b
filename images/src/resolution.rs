//! Remembers which packages a request came to, so that it is not resolved twice.

use std::fs;

use crate::cache::Cache;
use crate::error::{IoContext, Result};
use crate::source::Package;

const RESOLUTIONS: &str = "resolutions";
const FILE: &str = "packages.json";

/// A request is one line that a person can read, and that names no host.
impl Cache {
    /// A damaged record counts as none, and is written again.
    pub(crate) fn remembered(&self, request: &str) -> Option<Vec<Package>> {
        serde_json::from_slice(&fs::read(self.path(RESOLUTIONS, request).join(FILE)).ok()?).ok()
    }

    pub(crate) fn remember(&self, request: &str, packages: &[Package]) -> Result<()> {
        self.lock(RESOLUTIONS, request)?.fill(|folder| {
            let path = folder.join(FILE);
            fs::write(&path, serde_json::to_vec_pretty(packages).doing("write", &path)?).doing("write", &path)
        })
    }
}
