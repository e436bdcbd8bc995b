//! Every kind of source, and the dispatch to the module that handles it.

use std::path::PathBuf;

use crate::cache::Cache;
use crate::debian::{self, Debian, Suite};
use crate::error::Result;
use crate::kernel::{self, Kernel};
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::{conda, engine, oci, path, recipe, tarball};

/// Where a root filesystem comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Debian(Debian),
    /// The packages of conda-forge that the match specs select, on top of Debian's.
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
    /// Another source, after these shell commands have run in it.
    Run {
        base: Box<Self>,
        steps: Vec<String>,
    },
    /// Another source, with what a tarball has installed at the guest path `at`.
    Archive {
        base: Box<Self>,
        location: tarball::Location,
        at: Option<PathBuf>,
    },
    /// A folder of the host, at the guest path `at`. Without `at`, a folder that has `usr` is a
    /// whole tree, and any other is an install prefix that keeps its own path.
    Path {
        base: Option<Box<Self>>,
        folder: PathBuf,
        at: Option<PathBuf>,
    },
}

/// Where a kernel comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum KernelSource {
    /// `flavour` is `cloud` (the default), `generic`, `rt`, `16k`, or whatever follows
    /// `linux-image-`.
    Debian {
        suite: Suite,
        flavour: Option<String>,
    },
    /// A kernel file of the host. `modules` is its `lib/modules/RELEASE`. Without them, all that a
    /// guest needs has to be built in.
    Path {
        image: PathBuf,
        modules: Option<PathBuf>,
    },
}

/// Fetches and builds what the cache lacks of a source's root filesystem.
pub fn rootfs(cache: &Cache, source: &Source, platform: Platform) -> Result<Rootfs> {
    Ok(match source {
        Source::Debian(source) => debian::rootfs(cache, source, platform)?,
        Source::Conda { base, specs } => conda::add(
            cache,
            debian::rootfs(cache, base, platform)?,
            specs,
            platform,
        )?,
        Source::Recipe { suite, name } => recipe::rootfs(cache, suite, name, platform)?,
        Source::Image(reference) => oci::pull(cache, reference, platform)?,
        Source::EngineImage(name) => engine::sources::image(cache, name, platform)?,
        Source::ImageFile(path) => oci::from_path(cache, path, platform)?,
        Source::Run { base, steps } => {
            engine::sources::after_steps(cache, rootfs(cache, base, platform)?, steps, platform)?
        }
        Source::Archive { base, location, at } => {
            let base = rootfs(cache, base, platform)?;
            tarball::add(cache, base, location, at.as_deref(), platform)?
        }
        Source::Path { base, folder, at } => {
            let base = match base {
                Some(base) => Some(rootfs(cache, base, platform)?),
                None => None,
            };
            path::rootfs(cache, base, folder, at.as_deref())?
        }
    })
}

/// Resolves a source and sees that its packages are in the cache, and builds nothing.
pub fn fetch(cache: &Cache, source: &Source, platform: Platform) -> Result<()> {
    let mut cache = cache.clone();
    cache.fetch_only = true;
    rootfs(&cache, source, platform).map(drop)
}

/// Fetches and unpacks what the cache lacks of a kernel.
pub fn kernel(cache: &Cache, source: &KernelSource, platform: Platform) -> Result<Kernel> {
    Ok(match source {
        KernelSource::Debian { suite, flavour } => kernel::of_debian(
            cache,
            suite,
            flavour.as_deref().unwrap_or("cloud"),
            platform,
        )?,
        KernelSource::Path { image, modules } => kernel::of_path(cache, image, modules.as_deref())?,
    })
}
