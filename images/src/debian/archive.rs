//! Resolves names to packages in one suite, and downloads them.

use std::collections::BTreeSet;
use std::path::Path;

use super::apt::Apt;
use super::error::{DebianError, Result};
use super::request::{Scope, Selection, Suite};
use super::services::Service;
use super::{deb, lists, snapshot};
use crate::cache::{Cache, CacheError, FetchError, Policy};
use crate::digest;
use crate::mutex::held;
use crate::package::Package;
use crate::platform::Platform;

/// One suite, for one architecture.
#[derive(Debug)]
pub(crate) struct Archive<'a> {
    cache: &'a Cache,
    suite: &'a Suite,
    platform: Platform,
    /// What the packages are for. It stands first in their request.
    purpose: Option<String>,
}

impl<'a> Archive<'a> {
    pub(crate) fn new(cache: &'a Cache, suite: &'a Suite, platform: Platform) -> Result<Self> {
        check_name("Debian suite", &suite.name)?;
        Ok(Self {
            cache,
            suite,
            platform,
            purpose: None,
        })
    }

    pub(crate) fn with_purpose(self, purpose: String) -> Self {
        Self {
            purpose: Some(purpose),
            ..self
        }
    }

    /// Resolves the names, and sees that each package is in the cache.
    pub(crate) fn fetch<'n>(
        &self,
        selection: Selection,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<Vec<Package>> {
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        names
            .iter()
            .try_for_each(|name| check_name("package name", name))?;
        let offline = || CacheError::Offline {
            what: format!("{} from Debian {}", names.join(", "), self.id(selection)),
        };
        let online = || -> Result<()> {
            if self.cache.is_offline() {
                Err(offline().into())
            } else {
                Ok(())
            }
        };
        let newest = |scope| {
            self.with_lists(selection, scope, |apt| {
                let packages = apt.resolve(selection, &names)?;
                self.download(apt, selection, &packages).map(|()| packages)
            })
        };
        let resolve = || {
            online()?;
            if self.cache.policy() != Policy::Latest {
                return newest(Scope::Main);
            }
            // An old suite's lists of updates go on naming files that have been removed.
            newest(Scope::Updates).or_else(|error| {
                let packages = newest(Scope::Main).map_err(|_| error)?;
                self.cache.note(format!(
                    "the updates of Debian {} cannot be fetched, so only its main archive was seen",
                    self.id(selection)
                ));
                Ok(packages)
            })
        };
        let fetch = |packages: &[Package]| {
            if deb::missing(self.cache, packages).is_empty() {
                return Ok(());
            }
            online()?;
            self.download_pinned(selection, packages)
        };
        let request = match &self.purpose {
            Some(purpose) => format!("{purpose}: {}", self.request(selection, &names)),
            None => self.request(selection, &names),
        };
        self.cache.resolved(&request, resolve, fetch)
    }

    /// Takes each package from the first place that has it: the main archive, its updates and
    /// security suites, or the snapshot service. The error is the main archive's.
    fn download_pinned(&self, selection: Selection, packages: &[Package]) -> Result<()> {
        let from = |scope| {
            self.with_lists(selection, scope, |apt| {
                // apt downloads nothing if it lacks one of the versions.
                let missing = deb::missing(self.cache, packages);
                let offers = apt.offers(selection, &missing);
                let listed = missing
                    .into_iter()
                    .zip(offers)
                    .filter(|(_, is_listed)| *is_listed);
                let listed: Vec<_> = listed.map(|(package, _)| package.clone()).collect();
                self.download(apt, selection, &listed)?;
                self.download(apt, selection, packages)
            })
        };
        let error = match from(Scope::Main) {
            Err(error) if error.may_mean_gone() => error,
            downloaded => return downloaded,
        };
        if from(Scope::Updates).is_err()
            && let Some(url) = Service::Snapshot.url(self.suite)
        {
            let missing = deb::missing(self.cache, packages);
            snapshot::fetch(self.cache, &url, &missing, self.platform)?;
        }
        if deb::missing(self.cache, packages).is_empty() {
            Ok(())
        } else {
            Err(error)
        }
    }

    /// Runs `work` with the suite's package lists. The archive drops a version when the next one
    /// arrives, so if `work` fails with old lists, it runs again with new ones.
    fn with_lists<T>(
        &self,
        selection: Selection,
        scope: Scope,
        work: impl Fn(&Apt) -> Result<T>,
    ) -> Result<T> {
        let Suite {
            mirror, keyring, ..
        } = self.suite;
        let mut key = self.id(selection);
        if scope == Scope::Updates {
            key.push_str("-updates");
        }
        if mirror.is_some() || keyring.is_some() {
            let keys = keyring.as_deref().map(digest::of_file).transpose()?;
            key = format!(
                "{key}-{}",
                digest::key([mirror.clone(), keys].map(Option::unwrap_or_default))
            );
        }
        let lists = self.cache.lock("lists", &key)?;
        let attempt = || {
            lists.with_scratch(|scratch| {
                work(&Apt::new(
                    lists.path(),
                    scratch,
                    self.id(selection),
                    self.suite,
                    self.platform,
                )?)
            })
        };
        let is_fresh = held(&self.cache.fresh_lists).contains(&key);
        if is_fresh || (lists.path().exists() && self.cache.policy() != Policy::Latest) {
            match attempt() {
                Err(error) if !is_fresh && error.may_mean_gone() => {}
                result => return result,
            }
        }
        tracing::info!("fetching the package lists of Debian {key}");
        lists.fill(|folder| lists::fetch(folder, self.suite, self.platform, selection, scope))?;
        held(&self.cache.fresh_lists).insert(key);
        attempt()
    }

    fn download(&self, apt: &Apt, selection: Selection, packages: &[Package]) -> Result<()> {
        let missing = deb::missing(self.cache, packages);
        if missing.is_empty() {
            return Ok(());
        }
        tracing::info!(
            "downloading {} packages from Debian {}",
            missing.len(),
            self.id(selection)
        );
        deb::store(self.cache, &apt.download(selection, &missing)?, &missing)
    }

    /// Names the lists that a selection is made from.
    fn id(&self, selection: Selection) -> String {
        match selection {
            Selection::Upstream => format!("{}-source", self.suite.name),
            _ => format!("{}-{}", self.suite.name, self.platform),
        }
    }

    pub(crate) fn request(&self, selection: Selection, names: &[&str]) -> String {
        let what = match selection {
            Selection::WithDependencies => "packages",
            Selection::Alone => "single packages",
            Selection::KernelFiles => "kernel",
            Selection::Upstream => "upstream tarballs",
        };
        // Another mirror has the same packages, and an archive with other keys has its own.
        let signer = self
            .suite
            .keyring
            .as_deref()
            .and_then(Path::file_name)
            .map(|name| format!(" by {}", name.display()));
        format!(
            "debian {}{} {what}: {}",
            self.id(selection),
            signer.unwrap_or_default(),
            names.join(" ")
        )
    }
}

/// Applies Debian's rule for package names. The rule also keeps out all that apt would take for an
/// option, a pattern or a path, and the trailing `-` that means "remove".
pub(super) fn check_name(kind: &'static str, name: &str) -> Result<()> {
    let plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let valid = name.starts_with(plain)
        && !name.ends_with('-')
        && name
            .chars()
            .all(|letter| plain(letter) || "+-.".contains(letter));
    if valid {
        Ok(())
    } else {
        Err(DebianError::BadName {
            kind,
            name: name.to_owned(),
        })
    }
}
