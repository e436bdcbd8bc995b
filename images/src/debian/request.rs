//! What can be asked of a Debian archive.

use std::path::PathBuf;

/// A suite of Debian's archive, or of another in its format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Suite {
    pub name: String,
    pub mirror: Option<String>,
    /// The keys that the archive is signed with, if not those that the host's apt trusts.
    pub keyring: Option<PathBuf>,
}

impl Suite {
    /// A suite of backports holds only some packages, which depend on those of the suite below it.
    pub(super) fn is_of_backports(&self) -> bool {
        self.name.ends_with("-backports")
    }
}

impl From<&str> for Suite {
    fn from(name: &str) -> Self {
        Self {
            name: name.into(),
            mirror: None,
            keyring: None,
        }
    }
}

/// Packages of one suite. `packages` come with their dependencies, `debug_packages` without.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Debian {
    pub suite: Suite,
    pub packages: Vec<String>,
    pub debug_packages: Vec<String>,
}

impl Debian {
    pub fn of(suite: &str, packages: &[&str]) -> Self {
        let packages = packages.iter().map(|&name| name.into()).collect();
        Self {
            suite: suite.into(),
            packages,
            debug_packages: Vec::new(),
        }
    }
}

/// Which packages a list of names stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Selection {
    WithDependencies,
    Alone,
    /// The dependencies that hold a kernel or its modules, without the tools that install them.
    KernelFiles,
    /// The upstream tarballs of source packages, without Debian's patches. Each is named
    /// `src:NAME`.
    Upstream,
}

/// This prefix marks a source package. No binary package has a colon in its name.
pub(super) const SOURCE_PREFIX: &str = "src:";

/// Which of a suite's archives the package lists cover.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Main,
    /// The main archive with its updates and security suites, which change from day to day.
    Updates,
}
