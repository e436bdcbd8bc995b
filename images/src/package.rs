//! The unit that a lock pins.

use serde::{Deserialize, Serialize};

/// One file of an archive. It names no host, so it means the same behind every mirror.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub sha256: String,
}
