//! What can be asked for, and what it resolves to.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// An architecture, by the name that Debian and OCI give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Platform {
    Amd64,
    Arm64,
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        })
    }
}

/// Where a root filesystem comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Debian(Debian),
    /// conda-forge's packages, by match spec, on top of Debian's.
    Conda {
        base: Debian,
        specs: Vec<String>,
    },
    /// One of the built-in recipes, built from that Debian suite's packages.
    Recipe {
        suite: Suite,
        name: String,
    },
    /// An image in a registry.
    Image(String),
    /// An image in the local Docker engine.
    EngineImage(String),
    /// An OCI layout, or a file that `docker save` wrote.
    ImageFile(PathBuf),
    /// What shell commands leave of another source.
    Run {
        base: Box<Self>,
        steps: Vec<String>,
    },
    /// A folder of the host, at the guest path `at`. Without one, a folder that has `usr` is a whole
    /// tree, and any other is an install prefix that keeps its own path.
    Path {
        base: Option<Box<Self>>,
        folder: PathBuf,
        at: Option<PathBuf>,
    },
}

/// A suite of Debian's archive, or of another in its format.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Suite {
    pub name: String,
    pub mirror: Option<String>,
    /// The keys that the archive is signed with, if not those that the host's apt trusts.
    pub keyring: Option<PathBuf>,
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

/// `packages` come with their dependencies, `debug_packages` without.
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

/// Where a kernel comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelSource {
    /// `flavour` is `cloud` (the default), `generic`, `rt`, `16k`, or whatever follows `linux-image-`.
    Debian {
        suite: Suite,
        flavour: Option<String>,
    },
    /// `modules` is its `lib/modules/RELEASE`. Without them, all that a guest needs has to be built in.
    Path {
        image: PathBuf,
        modules: Option<PathBuf>,
    },
}

/// One file of an archive. It names no host, so it means the same behind every mirror.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub sha256: String,
}
