//! The two services that keep what has left Debian's archive.

use std::env;

use super::request::Suite;

#[derive(Clone, Copy, Debug)]
pub(super) enum Service {
    /// It has the suites that are no longer supported, in the archive's own format.
    OldSuites,
    /// It has every file that the archive has ever had.
    Snapshot,
}

impl Service {
    /// The address from the environment, where `off` means none. Debian's own service is not asked
    /// about an archive with other keys, whose names are no business of Debian's.
    pub(super) fn url(self, suite: &Suite) -> Option<String> {
        let (variable, default) = match self {
            Self::OldSuites => (
                "STACKPROOF_DEBIAN_ARCHIVE",
                "http://archive.debian.org/debian",
            ),
            Self::Snapshot => ("STACKPROOF_DEBIAN_SNAPSHOT", "https://snapshot.debian.org"),
        };
        match env::var(variable).unwrap_or_default().as_str() {
            "off" => None,
            "" if suite.keyring.is_some() => None,
            "" => Some(default.into()),
            url => Some(url.into()),
        }
    }
}
