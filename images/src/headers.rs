//! Compiles an interpreter's own headers, which give the types of a build that has no DWARF.

use std::path::{Path, PathBuf};

use crate::cache::{Cache, Policy};
use crate::conda;
use crate::debian::{Archive, Selection, Suite};
use crate::error::{Error, Result};
use crate::package::Package;
use crate::platform::Platform;
use crate::recipe::{self, Headers};
use crate::rootfs::Rootfs;

/// This stands first in the requests for headers.
const PURPOSE: &str = "headers";
const LIBC: [&str; 2] = ["libc6-dev", "linux-libc-dev"];
const CONDA_INTERPRETERS: [&str; 2] = ["python", "ruby"];
/// Later ones have the headers of their VM only in their source.
const RUBIES_WITH_MJIT: [&str; 4] = ["ruby2.7", "ruby3.0", "ruby3.1", "ruby3.2"];

/// Whether the headers of an interpreter from Debian or from conda are compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    No,
    /// Only if it is likely to lack DWARF. A failure is no more than a note.
    IfUseful,
    Yes,
}

impl Wanted {
    pub(crate) fn obtain(
        self,
        cache: &Cache,
        rootfs: &Rootfs,
        compile: impl FnOnce() -> Result<Option<PathBuf>>,
    ) -> Result<Option<PathBuf>> {
        // conda-forge's CPython keeps its DWARF.
        let is_condas_python = rootfs.packages.iter().any(|it| it.name == "python");
        match self {
            Self::Yes => compile(),
            Self::IfUseful if rootfs.debug.is_none() && !is_condas_python => {
                compile().or_else(|error| {
                    cache.note(format!("its headers are not used: {error}"));
                    Ok(None)
                })
            }
            _ => Ok(None),
        }
    }
}

/// Gives an ELF file with the DWARF of the interpreter that is one of `installed`.
pub(crate) fn of_debian(
    cache: &Cache,
    suite: &Suite,
    installed: &[Package],
    platform: Platform,
) -> Result<Option<PathBuf>> {
    if is_locked_without_headers(cache) {
        return Ok(None);
    }
    let mut interpreters = installed.iter().filter_map(|package| {
        let (development, source) = packages_with_headers(&package.name)?;
        Some((package, development, source))
    });
    let (interpreter, development, source) = interpreters.next().ok_or(Error::NoHeaders)?;
    let archive = Archive::new(cache, suite, platform)?.with_purpose(PURPOSE.into());
    let target = archive.fetch(Selection::Alone, LIBC.into_iter().chain([&*development]))?;
    let mut headers = target.iter().filter(|package| package.name == development);
    if let Some(other) = headers.find(|package| package.version != interpreter.version) {
        cache.note(format!(
            "{development} is {}, and the interpreter {}, so its headers are not used; run \
             `stackproof update`",
            other.version, interpreter.version
        ));
        return Ok(None);
    }
    let sources = match source {
        Some(name) => archive.fetch(Selection::Upstream, [name])?,
        None => Vec::new(),
    };
    let headers = Headers {
        target,
        sources,
        installed: None,
    };
    Ok(Some(recipe::compile_headers(
        cache, suite, headers, platform,
    )?))
}

/// The same for conda's packages, which have their headers in them. libc's are those of `suite`.
pub fn of_conda(
    cache: &Cache,
    suite: &Suite,
    installed: &[Package],
    platform: Platform,
) -> Result<Option<PathBuf>> {
    if is_locked_without_headers(cache) {
        return Ok(None);
    }
    let is_an_interpreter = |package: &&Package| CONDA_INTERPRETERS.contains(&&*package.name);
    let package = installed.iter().find(is_an_interpreter);
    let archive = Archive::new(cache, suite, platform)?.with_purpose(PURPOSE.into());
    let include = Path::new("include");
    let headers = Headers {
        installed: Some(conda::folder_of(
            cache,
            package.ok_or(Error::NoHeaders)?,
            include,
            platform,
        )?),
        target: archive.fetch(Selection::Alone, LIBC)?,
        sources: Vec::new(),
    };
    Ok(Some(recipe::compile_headers(
        cache, suite, headers, platform,
    )?))
}

/// For the package that holds an interpreter, the one with its headers and perhaps its source.
fn packages_with_headers(package: &str) -> Option<(String, Option<&str>)> {
    let name = package.strip_prefix("lib")?;
    if let Some(python) = name.strip_suffix("-minimal") {
        return python
            .starts_with("python3.")
            .then(|| (format!("lib{python}-dev"), None));
    }
    let is_ruby = name.strip_prefix("ruby")?.parse::<f32>().is_ok();
    let source = Some(name).filter(|name| !RUBIES_WITH_MJIT.contains(name));
    is_ruby.then(|| (format!("{name}-dev"), source))
}

/// The built-in matrix asks for headers, and has to go on working with a lock of release 0.1.0.
fn is_locked_without_headers(cache: &Cache) -> bool {
    let mut requests = cache.locked_requests();
    let lacks_them =
        cache.policy() == Policy::Locked && !requests.any(|it| it.starts_with(PURPOSE));
    if lacks_them {
        cache.note("the lock pins no headers, so none are used; run `stackproof update`".into());
    }
    lacks_them
}
