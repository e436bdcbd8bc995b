//! Picks the modules that a guest needs, in the order to load them.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection};
use walkdir::WalkDir;

use crate::compression;
use crate::error::{Error, IoContext, Result};

pub(super) const NEEDED: [&str; 5] = ["virtio_pci", "virtio_console", "virtio_blk", "ext4", "overlay"];
/// Some kernels' ext4 asks the crypto API for this as it mounts, so `depends` does not name it.
const EXT4_CHECKSUM: &str = "crc32c_generic";

#[derive(Debug)]
pub(super) struct Module {
    /// `NN-name.ko`, so that sorting gives the order.
    pub file_name: String,
    pub bytes: Vec<u8>,
}

/// `folder` is a kernel's `lib/modules/RELEASE`. It has no `modules.dep` until the package is installed.
pub(super) fn needed(folder: &Path) -> Result<Vec<Module>> {
    let list = folder.join("modules.builtin");
    let built_in = fs::read_to_string(&list).doing("read", &list)?;
    let seen = built_in.lines().filter_map(|line| module_name(Path::new(line))).collect();
    let mut picker = Picker { files: HashMap::new(), seen, picked: Vec::new() };
    for entry in WalkDir::new(folder) {
        let entry = entry.doing("list", folder)?;
        if let Some(name) = module_name(entry.path()).filter(|_| entry.file_type().is_file()) {
            picker.files.insert(name, entry.into_path());
        }
    }
    for name in NEEDED {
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
    modules.iter().try_for_each(write).doing("write a module in", folder)
}

pub(super) fn read(folder: &Path) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry.doing("list", folder)?;
        let bytes = fs::read(entry.path()).doing("read", entry.path())?;
        modules.push(Module { file_name: entry.file_name().to_string_lossy().into_owned(), bytes });
    }
    Ok(modules)
}

struct Picker {
    files: HashMap<String, PathBuf>,
    /// Built in, picked, or being picked: the last ends a cycle.
    seen: HashSet<String>,
    picked: Vec<Module>,
}

impl Picker {
    fn pick(&mut self, name: &str) -> Result<()> {
        if !self.seen.insert(name.to_owned()) {
            return Ok(());
        }
        let path = self.files.get(name).ok_or_else(|| Error::Kernel(format!("it has no {name} driver")))?;
        let bytes = fs::read(path).and_then(|bytes| compression::decompress(&bytes)).doing("read", path)?;
        let dependencies =
            dependencies(&bytes).ok_or_else(|| Error::Kernel(format!("{name} is no module")))?;
        dependencies.iter().try_for_each(|dependency| self.pick(dependency))?;
        self.picked.push(Module { file_name: format!("{:02}-{name}.ko", self.picked.len()), bytes });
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
    let mut fields = elf.section_by_name(".modinfo")?.data().ok()?.split(|&byte| byte == 0);
    let names = fields.find_map(|field| field.strip_prefix(b"depends=")).unwrap_or_default();
    Some(str::from_utf8(names).ok()?.split_terminator(',').map(|name| name.replace('-', "_")).collect())
}
