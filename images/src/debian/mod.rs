//! Debian's archive: from package names to checked `.deb` files and source tarballs in the cache.

mod apt;
mod deb;
mod lists;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use self::apt::Apt;
pub(crate) use self::deb::{BASE_FILES, contents_key, tree, unpack};
use crate::cache::{Cache, Slot};
use crate::error::{Error, Result};
use crate::source::{Package, Platform};

/// Which packages a list of names stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selection {
    WithDependencies,
    Alone,
    /// The dependencies that hold a kernel or its modules, without the tools that install them.
    KernelFiles,
    /// The upstream tarballs of source packages, without Debian's patches. Each is named `src:NAME`.
    Upstream,
}

/// No binary package has a colon in its name.
const SOURCE_PREFIX: &str = "src:";

/// The main archive of one suite, for one architecture.
#[derive(Debug)]
pub(crate) struct Archive<'a> {
    cache: &'a Cache,
    suite: &'a str,
    platform: Platform,
}

impl<'a> Archive<'a> {
    pub(crate) fn new(cache: &'a Cache, suite: &'a str, platform: Platform) -> Result<Self> {
        check_name("Debian suite", suite)?;
        Ok(Self { cache, suite, platform })
    }

    /// Resolves the names as it did the last time, and sees that each package is in the cache.
    pub(crate) fn fetch<'n>(
        &self,
        selection: Selection,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Result<Vec<Package>> {
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        names.iter().try_for_each(|name| check_name("package name", name))?;
        let request = self.request(selection, &names);
        let cached = || {
            self.cache.remembered(&request).filter(|packages| deb::missing(self.cache, packages).is_empty())
        };
        if let Some(packages) = cached() {
            return Ok(packages);
        }
        let id = self.id(selection);
        if self.cache.is_offline() {
            return Err(Error::Offline { what: format!("{} from Debian {id}", names.join(", ")) });
        }

        let lists = self.cache.lock("lists", &id)?;
        if let Some(packages) = cached() {
            return Ok(packages);
        }
        let remembered = self.cache.remembered(&request);
        let attempt = |known| self.resolve_and_download(&lists, selection, &names, known);
        let with_old_lists = lists.path().exists().then(|| attempt(remembered));
        let packages = match with_old_lists {
            // The archive drops a version when the next one arrives, so old lists can name missing files.
            None | Some(Err(Error::Tool { .. } | Error::Digest { .. })) => {
                tracing::info!("fetching the package lists of Debian {id}");
                lists.fill(|folder| lists::fetch(folder, self.suite, self.platform, selection))?;
                attempt(None)?
            }
            Some(result) => result?,
        };
        self.cache.remember(&request, &packages)?;
        Ok(packages)
    }

    fn resolve_and_download(
        &self,
        lists: &Slot,
        selection: Selection,
        names: &[&str],
        known: Option<Vec<Package>>,
    ) -> Result<Vec<Package>> {
        lists.with_scratch(|scratch| {
            let apt = Apt::new(lists.path(), scratch, self.id(selection), self.platform)?;
            let packages = known.map_or_else(|| apt.resolve(selection, names), Ok)?;
            let missing = deb::missing(self.cache, &packages);
            if !missing.is_empty() {
                tracing::info!("downloading {} packages from Debian {}", missing.len(), self.id(selection));
                deb::store(self.cache, &apt.download(selection, &missing)?, &missing)?;
            }
            Ok(packages)
        })
    }

    /// Names the lists that a selection is made from.
    fn id(&self, selection: Selection) -> String {
        match selection {
            Selection::Upstream => format!("{}-source", self.suite),
            _ => format!("{}-{}", self.suite, self.platform),
        }
    }

    fn request(&self, selection: Selection, names: &[&str]) -> String {
        let scope = match selection {
            Selection::WithDependencies => "packages",
            Selection::Alone => "single packages",
            Selection::KernelFiles => "kernel",
            Selection::Upstream => "upstream tarballs",
        };
        format!("debian {} {scope}: {}", self.id(selection), names.join(" "))
    }
}

/// Debian's rule for package names. It also keeps out all that apt would take for an option,
/// a pattern or a path, and the trailing `-` that means "remove".
fn check_name(kind: &'static str, name: &str) -> Result<()> {
    let plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let valid = name.starts_with(plain)
        && !name.ends_with('-')
        && name.chars().all(|letter| plain(letter) || "+-.".contains(letter));
    if valid { Ok(()) } else { Err(Error::BadName { kind, name: name.to_owned() }) }
}
