//! The packages that requests are pinned to, and how two sets of them differ.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::package::Package;

/// The packages that each request resolved to. A request is one line that a person can read, and
/// that names no archive's host.
pub type Pins = BTreeMap<String, Vec<Package>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// Takes the lock's packages where it has them, and a successor for one that has left its
    /// archive.
    #[default]
    Pinned,
    /// Takes the lock's packages, or fails.
    Locked,
    /// Takes what the archives have now.
    Latest,
}

/// What one user of the cache resolved.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub pins: Pins,
    /// Each note tells the user of something that did not go as asked.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Resolver {
    pub policy: Policy,
    pub lock: Arc<Pins>,
    /// What this process has resolved, so that all cells of a run agree.
    pub fresh: Arc<Mutex<Pins>>,
    pub journal: Arc<Mutex<Journal>>,
    /// The file that each request for steps or for a build has led to in this process.
    pub built_files: Arc<Mutex<BTreeMap<String, PathBuf>>>,
}

/// Returns one line for each package that came, went or changed.
pub fn changes(old: &[Package], new: &[Package]) -> Vec<String> {
    let mut by_name: BTreeMap<&str, [Option<&Package>; 2]> = BTreeMap::new();
    for (side, packages) in [old, new].into_iter().enumerate() {
        for package in packages {
            by_name.entry(&package.name).or_default()[side] = Some(package);
        }
    }
    let line = |(name, [old, new]): (&str, [Option<&Package>; 2])| {
        let same_version = old.map(|old| &old.version) == new.map(|new| &new.version);
        let show = |package: Option<&Package>| match package {
            Some(package) if same_version => format!("{}@{:.12}", package.version, package.sha256),
            Some(package) => package.version.clone(),
            None => "absent".into(),
        };
        format!("{name} {} → {}", show(old), show(new))
    };
    by_name
        .into_iter()
        .filter(|(_, [old, new])| old != new)
        .map(line)
        .collect()
}
