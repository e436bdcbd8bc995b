//! Decides which packages a request stands for: those of a lock, those of the last time, or the newest.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::cache::Cache;
use crate::error::{Error, IoContext, Result};
use crate::source::Package;

const RESOLUTIONS: &str = "resolutions";
const FILE: &str = "packages.json";

/// Packages by request. A request is one line that a person can read, and that names no archive's host.
pub type Pins = BTreeMap<String, Vec<Package>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// The lock's packages where it has them, and a successor for one that has left its archive.
    #[default]
    Pinned,
    /// The lock's packages, or an error.
    Locked,
    /// What the archives have now.
    Latest,
}

/// What one user of the cache resolved.
#[derive(Clone, Debug, Default)]
pub struct Journal {
    pub pins: Pins,
    /// Each way in which that is not what was asked for.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Resolver {
    policy: Policy,
    lock: Arc<Pins>,
    /// What this process has resolved, so that all cells of a run agree.
    fresh: Arc<Mutex<Pins>>,
    journal: Arc<Mutex<Journal>>,
}

pub(crate) fn held<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    #[must_use]
    pub fn pinned(mut self, policy: Policy, lock: Pins) -> Self {
        self.resolver = Resolver {
            policy,
            lock: Arc::new(lock),
            ..Resolver::default()
        };
        self
    }

    /// The same cache with an empty journal of its own.
    #[must_use]
    pub fn with_new_journal(&self) -> Self {
        let mut cache = self.clone();
        cache.resolver.journal = Arc::default();
        cache
    }

    pub fn journal(&self) -> Journal {
        held(&self.resolver.journal).clone()
    }

    pub(crate) fn policy(&self) -> Policy {
        self.resolver.policy
    }

    pub(crate) fn note(&self, note: String) {
        held(&self.resolver.journal).notes.push(note);
    }

    /// The request's packages, which `fetch` has accepted. `resolve` is called only if none are known.
    pub(crate) fn resolved(
        &self,
        request: &str,
        resolve: impl Fn() -> Result<Vec<Package>>,
        fetch: impl Fn(&[Package]) -> Result<()>,
    ) -> Result<Vec<Package>> {
        let anew = || {
            let packages = resolve()?;
            fetch(&packages)?;
            self.remember(request, &packages)?;
            held(&self.resolver.fresh).insert(request.into(), packages.clone());
            Ok::<_, Error>(packages)
        };
        let packages = match self.known(request)?.map(|known| (fetch(&known), known)) {
            None => anew()?,
            Some((Ok(()), known)) => known,
            Some((Err(error), known))
                if self.policy() != Policy::Locked && error.may_mean_gone() =>
            {
                let Some(successors) = anew().ok() else {
                    return Err(error);
                };
                for change in changes(&known, &successors) {
                    self.note(format!(
                        "the archive no longer has what was pinned: {change}"
                    ));
                }
                successors
            }
            Some((Err(error), _)) => return Err(error),
        };
        held(&self.resolver.journal)
            .pins
            .insert(request.into(), packages.clone());
        Ok(packages)
    }

    fn known(&self, request: &str) -> Result<Option<Vec<Package>>> {
        let Resolver {
            policy,
            lock,
            fresh,
            ..
        } = &self.resolver;
        let (fresh, locked) = (
            held(fresh).get(request).cloned(),
            lock.get(request).cloned(),
        );
        match policy {
            Policy::Latest => Ok(fresh),
            Policy::Pinned => Ok(locked.or(fresh).or_else(|| self.remembered(request))),
            Policy::Locked => locked
                .map(Some)
                .ok_or_else(|| Error::NotLocked(request.into())),
        }
    }

    /// A damaged record counts as none, and is written again.
    pub(crate) fn remembered(&self, request: &str) -> Option<Vec<Package>> {
        serde_json::from_slice(&fs::read(self.used(RESOLUTIONS, request).join(FILE)).ok()?).ok()
    }

    pub(crate) fn remember(&self, request: &str, packages: &[Package]) -> Result<()> {
        self.lock(RESOLUTIONS, request)?.fill(|folder| {
            let path = folder.join(FILE);
            fs::write(
                &path,
                serde_json::to_vec_pretty(packages).doing("write", &path)?,
            )
            .doing("write", &path)
        })
    }
}

/// One line for each package that came, went or changed.
pub fn changes(old: &[Package], new: &[Package]) -> Vec<String> {
    let mut by_name: BTreeMap<&str, [Option<&Package>; 2]> = BTreeMap::new();
    for (side, packages) in [old, new].into_iter().enumerate() {
        packages
            .iter()
            .for_each(|package| by_name.entry(&package.name).or_default()[side] = Some(package));
    }
    let line = |(name, [old, new]): (&str, [Option<&Package>; 2])| {
        let same_version = old.map(|old| &old.version) == new.map(|new| &new.version);
        let show = |package: Option<&Package>| match package {
            Some(package) if same_version => format!("{}@{:.12}", package.version, package.sha256),
            Some(package) => package.version.clone(),
            None => "absent".into(),
        };
        (old != new).then(|| format!("{name} {} → {}", show(old), show(new)))
    };
    by_name.into_iter().filter_map(line).collect()
}
