//! Every kind of source, and the dispatch to the module that handles it.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::cache::Cache;
use crate::debian::{self, Debian, Suite};
use crate::error::Result;
use crate::kernel::{self, Drivers, Kernel};
use crate::platform::Platform;
use crate::rootfs::Rootfs;
use crate::steps::{Order, StepRunner};
use crate::{conda, digest, engine, headers, oci, path, recipe, tarball};

/// Where a root filesystem comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Debian(Debian),
    /// The packages of conda-forge that the match specs select, on top of Debian's.
    Conda {
        base: Debian,
        specs: Vec<String>,
    },
    /// The same on an older glibc, from conda-forge's sysroot. Only the shell is the suite's.
    CondaOnGlibc {
        suite: Suite,
        glibc: String,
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
    /// The one kernel that is installed in a root filesystem, such as an image after its steps.
    Installed(Source),
    /// A tarball with `boot` and `lib/modules`, as Linux's `make tar-pkg` writes it.
    Archive(tarball::Location),
}

/// Makes root filesystems and kernels. The functions beside it are for callers with no `runner`.
#[derive(Clone, Copy)]
pub struct Supplier<'a> {
    pub cache: &'a Cache,
    /// What runs the steps of [`Source::Run`], in place of the Docker engine.
    pub runner: Option<&'a dyn StepRunner>,
    pub headers: headers::Wanted,
}

impl<'a> Supplier<'a> {
    /// A supplier that compiles no headers, and has the Docker engine run steps.
    pub fn plain(cache: &'a Cache) -> Self {
        Self {
            cache,
            runner: None,
            headers: headers::Wanted::No,
        }
    }

    /// Fetches and builds what the cache lacks of a source's root filesystem.
    pub fn rootfs(self, source: &Source, platform: Platform) -> Result<Rootfs> {
        let cache = self.cache;
        let mut rootfs = self.files_of(source, platform)?;
        let installed = &rootfs.packages;
        let compile = || match source {
            Source::Debian(Debian { suite, .. }) => {
                headers::of_debian(cache, suite, installed, platform)
            }
            Source::Conda {
                base: Debian { suite, .. },
                ..
            }
            | Source::CondaOnGlibc { suite, .. } => {
                headers::of_conda(cache, suite, installed, platform)
            }
            _ => Ok(None),
        };
        rootfs.headers = self.headers.obtain(cache, &rootfs, compile)?;
        Ok(rootfs)
    }

    fn files_of(self, source: &Source, platform: Platform) -> Result<Rootfs> {
        let cache = self.cache;
        Ok(match source {
            Source::Debian(source) => debian::rootfs(cache, source, platform)?,
            Source::Conda { base, specs } => {
                let base = debian::rootfs(cache, base, platform)?;
                conda::add(cache, base, specs, platform)?
            }
            Source::CondaOnGlibc {
                suite,
                glibc,
                specs,
            } => {
                let shell = debian::static_shell(cache, suite, platform)?;
                conda::add_with_glibc(cache, shell, glibc, specs, platform)?
            }
            Source::Recipe { suite, name } => recipe::rootfs(cache, suite, name, platform)?,
            Source::Image(reference) => oci::pull(cache, reference, platform)?,
            Source::EngineImage(name) => engine::sources::image(cache, name, platform)?,
            Source::ImageFile(path) => oci::from_path(cache, path, platform)?,
            Source::Run { base, steps } => self.after_steps(base, steps, platform)?,
            Source::Archive { base, location, at } => {
                let base = self.files_of(base, platform)?;
                tarball::add(cache, base, location, at.as_deref(), platform)?
            }
            Source::Path { base, folder, at } => {
                let base = match base {
                    Some(base) => Some(self.files_of(base, platform)?),
                    None => None,
                };
                path::rootfs(cache, base, folder, at.as_deref())?
            }
        })
    }

    /// Resolves a source and sees that its packages are in the cache. It builds nothing, but has to
    /// run steps to learn what they install.
    pub fn fetch(self, source: &Source, platform: Platform) -> Result<()> {
        let mut cache = self.cache.clone();
        cache.fetch_only = true;
        let cache = &cache;
        Supplier { cache, ..self }
            .rootfs(source, platform)
            .map(drop)
    }

    /// Fetches and unpacks what the cache lacks of a kernel.
    pub fn kernel(self, source: &KernelSource, platform: Platform) -> Result<Kernel> {
        let cache = self.cache;
        Ok(match source {
            KernelSource::Debian { suite, flavour } => {
                let flavour = flavour.as_deref().unwrap_or("cloud");
                kernel::of_debian(cache, suite, flavour, platform, Drivers::ForTests)?
            }
            KernelSource::Path { image, modules } => {
                kernel::of_path(cache, image, modules.as_deref())?
            }
            KernelSource::Installed(source) => {
                let rootfs = self.files_of(source, platform)?;
                kernel::in_tree(cache, &rootfs.tree, rootfs.packages)?
            }
            KernelSource::Archive(location) => {
                let (tree, package) = tarball::alone(cache, location, platform)?;
                kernel::in_tree(cache, &tree, vec![package])?
            }
        })
    }

    fn after_steps(self, base: &Source, commands: &[String], platform: Platform) -> Result<Rootfs> {
        let mut cache = self.cache.clone();
        cache.fetch_only = false;
        let cache = &cache;
        let order = Order {
            base: Supplier { cache, ..self }.files_of(base, platform)?,
            base_name: base.name_in_lock(),
            commands,
            platform,
            runner: self.runner,
        };
        Ok(order.fulfil(cache)?)
    }
}

impl fmt::Debug for Supplier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supplier").finish_non_exhaustive()
    }
}

impl Source {
    /// A name that is the same on every host, and stays as the source's packages move on.
    fn name_in_lock(&self) -> String {
        let file_name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        match self {
            Self::Debian(base) => format!("{} {}", base.suite.name, base.packages.join(" ")),
            Self::Conda { base, specs } => format!("{} {}", base.suite.name, specs.join("; ")),
            Self::CondaOnGlibc { glibc, specs, .. } => {
                format!("glibc {glibc} {}", specs.join("; "))
            }
            Self::Recipe { name, .. } | Self::Image(name) => name.clone(),
            Self::EngineImage(name) => format!("docker-daemon:{name}"),
            Self::ImageFile(path) | Self::Path { folder: path, .. } => file_name(path),
            Self::Run { base, steps } => {
                format!("{} after {:.12}", base.name_in_lock(), digest::key(steps))
            }
            Self::Archive { location, .. } => location.name().into(),
        }
    }
}

/// See [`Supplier::rootfs`].
pub fn rootfs(cache: &Cache, source: &Source, platform: Platform) -> Result<Rootfs> {
    Supplier::plain(cache).rootfs(source, platform)
}

/// See [`Supplier::fetch`].
pub fn fetch(cache: &Cache, source: &Source, platform: Platform) -> Result<()> {
    Supplier::plain(cache).fetch(source, platform)
}

/// See [`Supplier::kernel`].
pub fn kernel(cache: &Cache, source: &KernelSource, platform: Platform) -> Result<Kernel> {
    Supplier::plain(cache).kernel(source, platform)
}

/// A kernel with a network driver, for a VM that runs steps. It is not under test, so no lock has
/// to pin it.
pub fn kernel_for_steps(cache: &Cache, platform: Platform) -> Result<Kernel> {
    let cache = cache.for_tools();
    let suite = "trixie".into();
    Ok(kernel::of_debian(
        &cache,
        &suite,
        "cloud",
        platform,
        Drivers::WithNetwork,
    )?)
}
