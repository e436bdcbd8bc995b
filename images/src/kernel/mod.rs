//! Makes a kernel that QEMU can boot directly.

mod error;
mod image;
mod initramfs;
mod installed;
mod modules;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

pub use self::error::KernelError;
use self::error::Result;
pub use self::image::unpack_kernel;
pub(crate) use self::modules::Drivers;
use crate::cache::{Cache, remove_folder};
use crate::debian::{self, Archive, Selection, Suite};
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::tree::{Tree, sparse};

const IMAGE: &str = "image";
/// This file is kept only for a kernel that cannot be started from `IMAGE`.
const BZIMAGE: &str = "bzimage";
const MODULES: &str = "modules";
const RELEASE: &str = "release";

#[derive(Clone, Debug)]
pub struct Kernel {
    /// What `uname -r` prints, where packages say so.
    pub release: Option<String>,
    /// The uncompressed kernel: an ELF file on x86_64, an `Image` on aarch64.
    pub image: PathBuf,
    pub packages: Vec<Package>,
}

pub(crate) fn of_path(cache: &Cache, image: &Path, modules: Option<&Path>) -> Result<Kernel> {
    if !image.metadata().doing("read", image)?.is_file() {
        return Err(KernelError::Unusable(format!(
            "{} is not a file",
            image.display()
        )));
    }
    let drivers = modules
        .map(|modules| Tree::at(modules).key().to_owned())
        .unwrap_or_default();
    let key = key(
        &[BZIMAGE, &digest::of_file(image)?, &drivers],
        Drivers::ForTests,
    );
    let folder = cache.entry("kernels", &key, |folder| {
        keep(image, modules, Drivers::ForTests, folder)
    })?;
    Ok(Kernel {
        release: None,
        image: folder.join(IMAGE),
        packages: Vec::new(),
    })
}

pub(crate) fn of_debian(
    cache: &Cache,
    suite: &Suite,
    flavour: &str,
    platform: Platform,
    drivers: Drivers,
) -> Result<Kernel> {
    let name = metapackage(flavour, platform);
    let packages =
        Archive::new(cache, suite, platform)?.fetch(Selection::KernelFiles, [name.as_str()])?;
    let key = key(&[&debian::contents_key(&packages)], drivers);
    let folder = cache.entry("kernels", &key, |folder| -> Result<()> {
        tracing::info!("unpacking {name} from Debian {}", suite.name);
        let unpacked = folder.join("packages");
        debian::unpack(cache, &packages, &unpacked)?;
        keep_installed(&Tree::at(&unpacked), drivers, folder)?;
        Ok(remove_folder(&unpacked)?)
    })?;
    Kernel::kept_in(&folder, packages)
}

/// `packages` are all those of the tree, of which the tools that install a kernel are left out.
pub(crate) fn in_tree(cache: &Cache, tree: &Tree, mut packages: Vec<Package>) -> Result<Kernel> {
    let key = key(&[tree.key()], Drivers::ForTests);
    let folder = cache.entry("kernels", &key, |folder| {
        keep_installed(tree, Drivers::ForTests, folder)
    })?;
    packages.retain(|package| {
        let is_of_the_kernel = ["linux", "kernel"].map(|it| package.name.starts_with(it));
        package.sha256 != digest::NONE || is_of_the_kernel.contains(&true)
    });
    Kernel::kept_in(&folder, packages)
}

impl Kernel {
    fn kept_in(folder: &Path, packages: Vec<Package>) -> Result<Self> {
        let release = fs::read_to_string(folder.join(RELEASE));
        Ok(Self {
            release: Some(release.doing("read the release in", folder)?),
            image: folder.join(IMAGE),
            packages,
        })
    }

    /// The file for QEMU: `image`, or the bzImage of a kernel that has no PVH entry point.
    pub fn file_to_boot(&self) -> PathBuf {
        let bzimage = self.image.with_file_name(BZIMAGE);
        if bzimage.exists() {
            bzimage
        } else {
            self.image.clone()
        }
    }

    /// Makes an archive with `/init`, `/dev/console` and `/modules/NN-name.ko`. The modules have to
    /// be loaded in the order of their numbers.
    pub fn initramfs(&self, cache: &Cache, init: &[u8]) -> Result<PathBuf> {
        const FILE: &str = "initramfs.cpio";
        let modules = modules::read(&self.image.with_file_name(MODULES))?;
        let parts = modules
            .iter()
            .flat_map(|module| [module.file_name.as_bytes(), &module.bytes]);
        let folder = cache.entry("initramfs", &digest::key(parts.chain([init])), |folder| {
            let path = folder.join(FILE);
            initramfs::build(init, &modules)
                .and_then(|bytes| fs::write(&path, bytes))
                .doing("write", &path)
        })?;
        Ok(folder.join(FILE))
    }
}

fn metapackage(flavour: &str, platform: Platform) -> String {
    match flavour {
        "generic" => format!("linux-image-{platform}"),
        "16k" => format!("linux-image-{platform}-16k"),
        "cloud" | "rt" => format!("linux-image-{flavour}-{platform}"),
        whole => format!("linux-image-{whole}"),
    }
}

fn key(files: &[&str], drivers: Drivers) -> String {
    digest::key([files, &[&drivers.names().join(" ")]].concat())
}

fn keep_installed(tree: &Tree, drivers: Drivers, folder: &Path) -> Result<()> {
    let kernel = installed::find(tree)?;
    fs::write(folder.join(RELEASE), kernel.release).doing("write the release in", folder)?;
    keep(&kernel.image, Some(&kernel.modules), drivers, folder)
}

fn keep(packed: &Path, modules: Option<&Path>, drivers: Drivers, folder: &Path) -> Result<()> {
    let packed = fs::read(packed).doing("read", packed)?;
    let image = unpack_kernel(&packed)?;
    if image::lacks_pvh(&image) {
        let bzimage = image::bzimage_in(&packed).ok_or_else(|| {
            KernelError::Unusable("without CONFIG_PVH, it boots only as a bzImage".into())
        })?;
        fs::write(folder.join(BZIMAGE), bzimage).doing("write the kernel in", folder)?;
    }
    File::create(folder.join(IMAGE))
        .and_then(|mut file| sparse::copy(&image[..], &mut file))
        .doing("write the kernel in", folder)?;
    let modules = match modules {
        Some(modules) => modules::needed(modules, drivers)?,
        None => Vec::new(),
    };
    modules::write(&modules, &folder.join(MODULES))
}
