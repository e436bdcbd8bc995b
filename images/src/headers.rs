//! Compiles an interpreter's own headers, which give the types of a build that has no DWARF.

use std::path::PathBuf;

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
/// Perl is last, here and among Debian's, because other interpreters' packages bring it along.
const CONDA_INTERPRETERS: [&str; 4] = ["python", "ruby", "php", "perl"];
/// Perl's headers include this library's.
const LIBCRYPT: &str = "libcrypt-dev";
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
    let with_headers = |find: &HeadersOf| {
        let mut packages = installed.iter();
        packages.find_map(|package| Some((package, find(package)?)))
    };
    let found = DEBIAN_INTERPRETERS.iter().find_map(with_headers);
    let (interpreter, (development, source)) = found.ok_or(Error::NoHeaders)?;
    let archive = Archive::new(cache, suite, platform)?.with_purpose(PURPOSE.into());
    let names = system_headers(interpreter).chain([&*development]);
    let target = archive.fetch(Selection::Alone, names)?;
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
        Some(name) => archive.fetch(Selection::Upstream, [&*name])?,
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
    let named = |name: &&str| installed.iter().find(|package| package.name == *name);
    let package = CONDA_INTERPRETERS
        .iter()
        .find_map(named)
        .ok_or(Error::NoHeaders)?;
    let archive = Archive::new(cache, suite, platform)?.with_purpose(PURPOSE.into());
    let headers = Headers {
        installed: Some(conda::headers_of(cache, package, platform)?),
        target: archive.fetch(Selection::Alone, system_headers(package))?,
        sources: Vec::new(),
    };
    Ok(Some(recipe::compile_headers(
        cache, suite, headers, platform,
    )?))
}

fn system_headers<'a>(interpreter: &Package) -> impl Iterator<Item = &'a str> {
    let of_perl = interpreter.name.starts_with("perl").then_some(LIBCRYPT);
    LIBC.into_iter().chain(of_perl)
}

/// For the package that holds an interpreter, gives the one with its headers and perhaps its source.
type HeadersOf = fn(&Package) -> Option<(String, Option<String>)>;

const DEBIAN_INTERPRETERS: [HeadersOf; 5] = [
    |package| {
        let minor = package
            .name
            .strip_prefix("libpython3.")?
            .strip_suffix("-minimal")?;
        Some((format!("libpython3.{minor}-dev"), None))
    },
    |package| {
        let name = package.name.strip_prefix("lib")?;
        name.strip_prefix("ruby")?.parse::<f32>().ok()?;
        let source = Some(name).filter(|name| !RUBIES_WITH_MJIT.contains(name));
        Some((format!("{name}-dev"), source.map(String::from)))
    },
    |package| {
        let version = package.name.strip_prefix("php")?.strip_suffix("-common")?;
        version.parse::<f32>().ok()?;
        Some((format!("php{version}-dev"), None))
    },
    |package| {
        let headers = || ("libluajit-5.1-dev".into(), Some("luajit".into()));
        (package.name == "libluajit-5.1-2").then(headers)
    },
    |package| {
        let minor = package.version.strip_prefix("5.")?.split('.').next()?;
        (package.name == "perl-base").then(|| (format!("libperl5.{minor}"), None))
    },
];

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
