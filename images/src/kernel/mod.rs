//! Makes a kernel that QEMU can boot directly.

mod error;
mod image;
mod initramfs;
mod modules;

use std::fs;
use std::path::{Path, PathBuf};

pub use self::error::KernelError;
use self::error::Result;
pub use self::image::unpack_kernel;
use crate::cache::{Cache, remove_folder};
use crate::debian::{self, Archive, Selection, Suite};
use crate::digest;
use crate::io_error::IoContext;
use crate::package::Package;
use crate::platform::Platform;
use crate::tree::Tree;

const IMAGE: &str = "image";
const MODULES: &str = "modules";
const RELEASE: &str = "release";

#[derive(Clone, Debug)]
pub struct Kernel {
    /// What `uname -r` prints, where packages say so.
    pub release: Option<String>,
    /// The uncompressed kernel: an ELF file for PVH on x86_64, an `Image` on aarch64.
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
    let key = digest::key([digest::of_file(image)?, drivers, modules::NEEDED.join(" ")]);
    let folder = cache.entry("kernels", &key, |folder| keep(image, modules, folder))?;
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
) -> Result<Kernel> {
    let name = metapackage(flavour, platform);
    let packages =
        Archive::new(cache, suite, platform)?.fetch(Selection::KernelFiles, [name.as_str()])?;
    let key = digest::key([debian::contents_key(&packages), modules::NEEDED.join(" ")]);
    let folder = cache.entry("kernels", &key, |folder| -> Result<()> {
        tracing::info!("unpacking {name} from Debian {}", suite.name);
        let unpacked = folder.join("packages");
        debian::unpack(cache, &packages, &unpacked)?;
        keep_boot_files(&Tree::at(&unpacked), folder)?;
        Ok(remove_folder(&unpacked)?)
    })?;
    let release = fs::read_to_string(folder.join(RELEASE)).doing("read the release in", &folder)?;
    Ok(Kernel {
        release: Some(release),
        image: folder.join(IMAGE),
        packages,
    })
}

impl Kernel {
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

fn keep_boot_files(tree: &Tree, folder: &Path) -> Result<()> {
    let find = |places: [String; 2]| {
        let found = places
            .iter()
            .find_map(|place| tree.host_path(Path::new(place)).ok());
        found.ok_or_else(|| {
            KernelError::Unusable(format!(
                "its packages have neither {}",
                places.join(" nor ")
            ))
        })
    };
    let releases = find(["/usr/lib/modules".into(), "/lib/modules".into()])?;
    let release = only_name_in(&releases)?;
    let modules = find([
        format!("/usr/lib/modules/{release}"),
        format!("/lib/modules/{release}"),
    ])?;
    let packed = find([
        format!("/boot/vmlinuz-{release}"),
        format!("/usr/lib/modules/{release}/vmlinuz"),
    ])?;
    fs::write(folder.join(RELEASE), release).doing("write the release in", folder)?;
    keep(&packed, Some(&modules), folder)
}

fn keep(packed: &Path, modules: Option<&Path>, folder: &Path) -> Result<()> {
    let image = unpack_kernel(&fs::read(packed).doing("read", packed)?)?;
    fs::write(folder.join(IMAGE), image).doing("write the kernel in", folder)?;
    let modules = match modules {
        Some(modules) => modules::needed(modules)?,
        None => Vec::new(),
    };
    modules::write(&modules, &folder.join(MODULES))
}

fn only_name_in(folder: &Path) -> Result<String> {
    let entries = fs::read_dir(folder).doing("list", folder)?.flatten();
    let names: Vec<_> = entries
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    match <[String; 1]>::try_from(names) {
        Ok([name]) => Ok(name),
        Err(names) => Err(KernelError::Unusable(format!(
            "its packages hold the releases {names:?}, not just one"
        ))),
    }
}
