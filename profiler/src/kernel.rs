//! Where a kernel keeps a task's thread pointer, from its BTF.

use btf_rs::{Btf, Type};

use crate::{Arch, Fact, Source};

pub const TPBASE: &str = "kernel.tpbase";

#[derive(Debug, thiserror::Error)]
pub enum KernelError {
    #[error("the kernel has no readable BTF ({0}); build it with CONFIG_DEBUG_INFO_BTF")]
    NoBtf(String),
    #[error("the kernel's BTF has no field {0}")]
    NoField(&'static str),
}

/// Finds the offset of the thread pointer in `task_struct`, from a kernel's BTF.
pub fn tpbase(btf: &[u8], arch: Arch) -> Result<Fact, KernelError> {
    Ok(Fact::number(
        tpbase_offset(btf, arch)?,
        Source::Btf,
        field(arch),
    ))
}

/// Finds the offset of the thread pointer in the `task_struct` of the running kernel.
pub fn running_tpbase() -> Result<u64, KernelError> {
    const BTF: &str = "/sys/kernel/btf/vmlinux";
    let btf = std::fs::read(BTF).map_err(|error| KernelError::NoBtf(format!("{BTF}: {error}")))?;
    Ok(tpbase_offset(&btf, Arch::HOST)?.cast_unsigned())
}

const fn field(arch: Arch) -> &'static str {
    match arch {
        Arch::X86_64 => "task_struct.thread.fsbase",
        Arch::Aarch64 => "task_struct.thread.uw.tp_value",
    }
}

fn tpbase_offset(btf: &[u8], arch: Arch) -> Result<i64, KernelError> {
    let path: Vec<_> = field(arch).split('.').collect();
    let btf = Btf::from_bytes(btf).map_err(|error| KernelError::NoBtf(error.to_string()))?;
    let mut candidates = btf.resolve_types_by_name(path[0]).into_iter().flatten();
    candidates
        .find_map(|task| offset_of(&btf, &task, &path[1..]))
        .ok_or(KernelError::NoField(field(arch)))
}

fn offset_of(btf: &Btf, outer: &Type, path: &[&str]) -> Option<i64> {
    let Some((name, rest)) = path.split_first() else {
        return Some(0);
    };
    let Type::Struct(outer) = outer else {
        return None;
    };
    let named =
        |member: &&btf_rs::Member| btf.resolve_name(*member).is_ok_and(|found| found == *name);
    let member = outer.members.iter().find(named)?;
    let inner = offset_of(btf, &btf.resolve_chained_type(member).ok()?, rest)?;
    Some(i64::from(member.bit_offset() / 8) + inner)
}

/// The architecture of an uncompressed kernel: a `vmlinux` or an arm64 `Image`.
#[cfg(feature = "inspect")]
pub(crate) fn arch_of(image: &[u8]) -> Option<Arch> {
    use object::Object;

    if image.get(0x38..0x3c) == Some(b"ARM\x64") {
        return Some(Arch::Aarch64);
    }
    let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(image).ok()?;
    elf.section_by_name("__ksymtab")?;
    match elf.architecture() {
        object::Architecture::X86_64 => Some(Arch::X86_64),
        object::Architecture::Aarch64 => Some(Arch::Aarch64),
        _ => None,
    }
}

/// The BTF in an uncompressed kernel. An `Image` has no sections, so this looks for the header.
#[cfg(feature = "inspect")]
pub(crate) fn btf_of(image: &[u8]) -> Result<&[u8], KernelError> {
    const MAGIC_AND_VERSION: &[u8] = b"\x9f\xeb\x01\x00";
    let blob_at = |start: usize| {
        let field = |index: usize| {
            let bytes = image.get(start + 4 * index..)?.first_chunk()?;
            Some(u32::from_le_bytes(*bytes) as usize)
        };
        let header = field(1)?;
        let types = field(3)?;
        let strings_at = field(4)?;
        let strings = field(5)?;
        let blob = image.get(start..start + header + strings_at + strings)?;
        let plausible = (24..=64).contains(&header) && field(2)? == 0 && types <= strings_at;
        let names = &blob[header + strings_at..];
        let is_kernels = plausible && memchr::memmem::find(names, b"\0task_struct\0").is_some();
        is_kernels.then_some(blob)
    };
    let mut headers = memchr::memmem::find_iter(image, MAGIC_AND_VERSION).take(1000);
    headers
        .find_map(blob_at)
        .ok_or_else(|| KernelError::NoBtf("none in the image".into()))
}

/// What `uname -r` prints, from an uncompressed kernel's banner.
#[cfg(feature = "inspect")]
pub(crate) fn release_of(image: &[u8]) -> Option<String> {
    const BANNER: &[u8] = b"Linux version ";
    let rest = memchr::memmem::find_iter(image, BANNER)
        .map(|start| &image[start + BANNER.len()..])
        .find(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    Some(
        rest.iter()
            .take(64)
            .take_while(|byte| byte.is_ascii_graphic())
            .copied()
            .map(char::from)
            .collect(),
    )
}
