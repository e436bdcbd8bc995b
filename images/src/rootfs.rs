//! The root filesystem that every source makes.

use crate::package::Package;
use crate::tree::Tree;

/// Debian and Docker both give root this `PATH`.
pub(crate) const DEFAULT_PATH: &str =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Debug)]
pub struct Rootfs {
    pub tree: Tree,
    /// The debug packages' own files. They are evidence for the host, and never reach the guest.
    pub debug: Option<Tree>,
    /// The packages that `tree` was made of.
    pub packages: Vec<Package>,
    /// The environment that programs in `tree` expect. Of two values for one name, the later holds.
    pub env: Vec<(String, String)>,
}

/// Gives the environment of a source that brings none of its own.
pub(crate) fn default_env() -> Vec<(String, String)> {
    [("PATH", DEFAULT_PATH), ("LANG", "C.UTF-8")]
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}
