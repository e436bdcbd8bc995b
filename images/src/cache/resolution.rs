//! Decides which packages a request stands for: those of a lock, those of the last time, or the
//! newest.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use super::entries::Cache;
use super::error::{CacheError, Result};
use super::pins::{Journal, Pins, Policy, Resolver, changes};
use crate::io_error::{IoContext, IoError};
use crate::mutex::held;
use crate::package::Package;

const RESOLUTIONS: &str = "resolutions";
const FILE: &str = "packages.json";

/// The error of a source whose packages can be pinned.
pub(crate) trait FetchError: From<CacheError> + From<IoError> {
    /// Tells whether the archive answered, and did not give what was asked for.
    fn may_mean_gone(&self) -> bool;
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

    /// Returns the same cache with an empty journal of its own.
    #[must_use]
    pub fn with_new_journal(&self) -> Self {
        let mut cache = self.clone();
        cache.resolver.journal = Arc::default();
        cache
    }

    /// Returns the cache for what is used but not tested. That needs no pin, and gets none.
    pub(crate) fn for_tools(&self) -> Self {
        let mut cache = self.with_new_journal();
        if cache.resolver.policy == Policy::Locked {
            cache.resolver.policy = Policy::Pinned;
        }
        cache
    }

    pub fn journal(&self) -> Journal {
        held(&self.resolver.journal).clone()
    }

    pub(crate) fn policy(&self) -> Policy {
        self.resolver.policy
    }

    /// Lists the requests that the lock pins.
    pub(crate) fn locked_requests(&self) -> impl Iterator<Item = &str> {
        self.resolver.lock.keys().map(String::as_str)
    }

    /// Returns the request's packages, which `fetch` has accepted. `resolve` is called only if none
    /// are known.
    pub(crate) fn resolved<E: FetchError>(
        &self,
        request: &str,
        resolve: impl Fn() -> Result<Vec<Package>, E>,
        fetch: impl Fn(&[Package]) -> Result<(), E>,
    ) -> Result<Vec<Package>, E> {
        let anew = || {
            let packages = resolve()?;
            fetch(&packages)?;
            self.remember(request, &packages)?;
            held(&self.resolver.fresh).insert(request.into(), packages.clone());
            Ok::<_, E>(packages)
        };
        let packages = match self.known(request)? {
            None => anew()?,
            Some(known) => match fetch(&known) {
                Ok(()) => known,
                Err(error) if self.policy() != Policy::Locked && error.may_mean_gone() => {
                    let successors = anew().map_err(|_| error)?;
                    for change in changes(&known, &successors) {
                        self.note(format!(
                            "the archive no longer has what was pinned: {change}"
                        ));
                    }
                    successors
                }
                Err(error) => return Err(error),
            },
        };
        held(&self.resolver.journal)
            .pins
            .insert(request.into(), packages.clone());
        Ok(packages)
    }

    /// Calls `resolve` unless this process has resolved the request already.
    pub(crate) fn once_in_a_run<E>(
        &self,
        request: &str,
        resolve: impl FnOnce() -> Result<Vec<Package>, E>,
    ) -> Result<Vec<Package>, E> {
        let earlier = held(&self.resolver.fresh).get(request).cloned();
        let packages = earlier.map_or_else(resolve, Ok)?;
        held(&self.resolver.fresh).insert(request.into(), packages.clone());
        Ok(packages)
    }

    pub(crate) fn note_built_file(&self, request: String, file: PathBuf) {
        held(&self.resolver.built_files).insert(request, file);
    }

    pub(crate) fn built_file(&self, request: &str) -> Option<PathBuf> {
        held(&self.resolver.built_files).get(request).cloned()
    }

    fn known(&self, request: &str) -> Result<Option<Vec<Package>>> {
        let Resolver {
            policy,
            lock,
            fresh,
            ..
        } = &self.resolver;
        let fresh = held(fresh).get(request).cloned();
        let locked = lock.get(request).cloned();
        match policy {
            Policy::Latest => Ok(fresh),
            Policy::Pinned => Ok(locked.or(fresh).or_else(|| self.remembered(request))),
            Policy::Locked => locked
                .map(Some)
                .ok_or_else(|| CacheError::NotLocked(request.into())),
        }
    }

    /// A damaged record counts as none, and is written again.
    pub(crate) fn remembered(&self, request: &str) -> Option<Vec<Package>> {
        serde_json::from_slice(&fs::read(self.used(RESOLUTIONS, request).join(FILE)).ok()?).ok()
    }

    pub(crate) fn remember(&self, request: &str, packages: &[Package]) -> Result<(), IoError> {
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
