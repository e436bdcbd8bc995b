//! Picks the modules that a guest needs, in the order to load them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use walkdir::WalkDir;

use super::error::{KernelError, Result};
use crate::compression;
use crate::io_error::IoContext;

const NEEDED: [&str; 5] = [
    "virtio_pci",
    "virtio_console",
    "virtio_blk",
    "ext4",
    "overlay",
];
/// Some kernels' ext4 asks the crypto API for this as it mounts, so `depends` does not name it.
const EXT4_CHECKSUM: &str = "crc32c_generic";

/// Which drivers a guest gets.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Drivers {
    ForTests,
    WithNetwork,
}

impl Drivers {
    pub(super) fn names(self) -> Vec<&'static str> {
        match self {
            Self::ForTests => NEEDED.into(),
            Self::WithNetwork => [&NEEDED[..], &["virtio_net"]].concat(),
        }
    }
}

#[derive(Debug)]
pub(super) struct Module {
    /// The name is `NN-name.ko`, so that sorting gives the order of loading.
    pub file_name: String,
    pub bytes: Vec<u8>,
}

/// `folder` is a kernel's `lib/modules/RELEASE`. It has no `modules.dep` until the package is
/// installed.
pub(super) fn needed(folder: &Path, drivers: Drivers) -> Result<Vec<Module>> {
    let list = folder.join("modules.builtin");
    let built_in = fs::read_to_string(&list).doing("read", &list)?;
    let seen = built_in
        .lines()
        .filter_map(|line| module_name(Path::new(line)))
        .collect();
    let mut picker = Picker {
        files: HashMap::new(),
        seen,
        picked: Vec::new(),
    };
    for entry in WalkDir::new(folder) {
        let entry = entry.doing("list", folder)?;
        if entry.file_type().is_file()
            && let Some(name) = module_name(entry.path())
        {
            picker.files.insert(name, entry.into_path());
        }
    }
    for name in drivers.names() {
        if name == "ext4" && picker.files.contains_key(EXT4_CHECKSUM) {
            picker.pick(EXT4_CHECKSUM)?;
        }
        picker.pick(name)?;
    }
    Ok(picker.picked)
}

pub(super) fn write(modules: &[Module], folder: &Path) -> Result<()> {
    fs::create_dir(folder).doing("create", folder)?;
    let write = |module: &Module| fs::write(folder.join(&module.file_name), &module.bytes);
    Ok(modules
        .iter()
        .try_for_each(write)
        .doing("write a module in", folder)?)
}

pub(super) fn read(folder: &Path) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.doing("list", folder)?;
        let bytes = fs::read(entry.path()).doing("read", entry.path())?;
        modules.push(Module {
            file_name: entry.file_name().to_string_lossy().into_owned(),
            bytes,
        });
    }
    Ok(modules)
}

struct Picker {
    files: HashMap<String, PathBuf>,
    /// The modules that are built in, picked, or being picked. The last of these ends a cycle of
    /// dependencies.
    seen: HashSet<String>,
    picked: Vec<Module>,
}

impl Picker {
    fn pick(&mut self, name: &str) -> Result<()> {
        if !self.seen.insert(name.to_owned()) {
            return Ok(());
        }
        let path = self
            .files
            .get(name)
            .ok_or_else(|| KernelError::Unusable(format!("it has no {name} driver")))?;
        let bytes = fs::read(path)
            .and_then(|bytes| compression::decompress(&bytes))
            .doing("read", path)?;
        let dependencies = dependencies(&bytes)
            .ok_or_else(|| KernelError::Unusable(format!("{name} is no module")))?;
        dependencies
            .iter()
            .try_for_each(|dependency| self.pick(dependency))?;
        self.picked.push(Module {
            file_name: format!("{:02}-{name}.ko", self.picked.len()),
            bytes,
        });
        Ok(())
    }
}

/// The kernel treats `-` and `_` in a module's name alike.
fn module_name(path: &Path) -> Option<String> {
    let (name, _compression) = path.file_name()?.to_str()?.split_once(".ko")?;
    Some(name.replace('-', "_"))
}

fn dependencies(module: &[u8]) -> Option<Vec<String>> {
    let elf = ElfFile64::<Endianness>::parse(module).ok()?;
    let mut fields = elf
        .section_by_name(".modinfo")?
        .data()
        .ok()?
        .split(|&byte| byte == 0);
    let names = fields
        .find_map(|field| field.strip_prefix(b"depends="))
        .unwrap_or_default();
    Some(
        str::from_utf8(names)
            .ok()?
            .split_terminator(',')
            .map(|name| name.replace('-', "_"))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An ELF header, then one section that holds its own name and the `depends` field.
    fn module(depends: &str) -> Vec<u8> {
        let text = format!("\0.modinfo\0depends={depends}\0");
        let mut elf = vec![0; 3 * 64];
        elf[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
        // e_shoff, e_shentsize, e_shnum, e_shstrndx; sh_name, sh_type, sh_offset, sh_size
        let fields = [
            (40, 64),
            (58, 64),
            (60, 2),
            (62, 1),
            (128, 1),
            (132, 3),
            (152, 192),
            (160, text.len()),
        ];
        for (offset, value) in fields {
            elf[offset] = value.try_into().unwrap();
        }
        [elf, text.into()].concat()
    }

    fn pick(built_in: &str, modules: &[(&str, &str)]) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("modules.builtin"), built_in).unwrap();
        for (name, depends) in modules {
            fs::write(
                folder.path().join(name),
                zstd::encode_all(&module(depends)[..], 1).unwrap(),
            )
            .unwrap();
        }
        Ok(needed(folder.path(), Drivers::ForTests)?
            .into_iter()
            .map(|module| module.file_name)
            .collect())
    }

    #[test]
    fn loads_dependencies_first_and_once_and_nothing_else() {
        let modules = [
            ("virtio_pci.ko.zst", "virtio-ring,virtio"),
            ("virtio_blk.ko.zst", "virtio_ring"),
            ("virtio-ring.ko.zst", "virtio"),
            ("virtio.ko.zst", ""),
            ("xfs.ko.zst", ""),
        ];
        assert_eq!(
            pick(
                "kernel/fs/ext4/ext4.ko\nkernel/overlay.ko\nkernel/virtio_console.ko\n",
                &modules
            )
            .unwrap(),
            [
                "00-virtio.ko",
                "01-virtio_ring.ko",
                "02-virtio_pci.ko",
                "03-virtio_blk.ko"
            ]
        );
    }

    #[test]
    fn names_a_driver_that_the_kernel_lacks() {
        let message = pick("kernel/virtio_pci.ko\n", &[]).unwrap_err().to_string();
        assert!(message.contains("no virtio_console driver"), "{message}");
    }
}
