//! Takes a kernel out of the wrappers that boot loaders need.

use std::borrow::Cow;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::read::pe::PeFile64;
use object::{Architecture, LittleEndian, Object, ObjectSection};

use super::error::{KernelError, Result};
use crate::compression::{self, Compression};

/// A gzip file that holds a boot image that holds a compressed kernel is the deepest in use.
const MAX_WRAPPERS: usize = 3;
/// The type of the note that holds the PVH entry point, from Xen's `elfnote.h`.
const XEN_ELFNOTE_PHYS32_ENTRY: u32 = 18;

/// Returns the ELF file or arm64 `Image` inside a bzImage, an EFI zboot image or a compressed file.
/// Each may lie in a unified kernel image. A kernel that is already plain comes back as it is.
pub fn unpack_kernel(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Cow::Borrowed(without_stub(bytes));
    for _ in 0..=MAX_WRAPPERS {
        if has(&bytes, 0, b"\x7fELF") || has(&bytes, 0x38, b"ARM\x64") {
            return Ok(bytes.into_owned());
        }
        let payload = payload(&bytes).map_err(|problem| KernelError::Unusable(problem.into()))?;
        let inner = compression::decompress(payload);
        bytes =
            Cow::Owned(inner.map_err(|error| {
                KernelError::Unusable(format!("it does not decompress: {error}"))
            })?);
    }
    Err(KernelError::Unusable(
        "it is compressed over and over".into(),
    ))
}

/// Tells whether an unpacked kernel is for x86_64, and has no entry point for QEMU.
pub(super) fn lacks_pvh(image: &[u8]) -> bool {
    let Ok(elf) = ElfFile64::<LittleEndian>::parse(image) else {
        return false;
    };
    let segments = elf.elf_program_headers().iter();
    let notes = segments.filter_map(|segment| segment.notes(LittleEndian, image).ok()?);
    let mut notes = notes.flat_map(|notes| notes.map_while(std::result::Result::ok));
    elf.architecture() == Architecture::X86_64
        && !notes.any(|note| {
            note.name() == b"Xen" && note.n_type(LittleEndian).0 == XEN_ELFNOTE_PHYS32_ENTRY
        })
}

pub(super) fn bzimage_in(bytes: &[u8]) -> Option<&[u8]> {
    Some(without_stub(bytes)).filter(|bytes| is_bzimage(bytes))
}

/// A unified kernel image is an EFI program with the kernel in its section `.linux`.
fn without_stub(bytes: &[u8]) -> &[u8] {
    let inner = || {
        PeFile64::parse(bytes)
            .ok()?
            .section_by_name(".linux")?
            .data()
            .ok()
    };
    inner().unwrap_or(bytes)
}

fn is_bzimage(bytes: &[u8]) -> bool {
    has(bytes, 0x202, b"HdrS")
}

fn payload(bytes: &[u8]) -> Result<&[u8], &'static str> {
    let payload = if Compression::of(bytes).is_some() {
        Some(bytes)
    } else if is_bzimage(bytes) {
        bzimage_payload(bytes)
    } else if has(bytes, 0, b"MZ") && has(bytes, 4, b"zimg") {
        zboot_payload(bytes)
    } else {
        return Err("it is no ELF file, arm64 Image, bzImage or EFI zboot image");
    };
    let payload = payload.ok_or("it is cut short")?;
    if Compression::of(payload).is_none() {
        return Err("its compression is not gzip, lz4, xz or zstd");
    }
    Ok(payload)
}

/// The offsets are those of Linux's Documentation/arch/x86/boot.rst.
fn bzimage_payload(bytes: &[u8]) -> Option<&[u8]> {
    let setup_sectors = match *bytes.get(0x1f1)? {
        0 => 4,
        count => usize::from(count),
    };
    let protected_mode = bytes.get((setup_sectors + 1) * 512..)?;
    let payload = protected_mode
        .get(word(bytes, 0x248)?..)?
        .get(..word(bytes, 0x24c)?)?;
    // The last four bytes are the unpacked size, which only gzip has as part of its own format.
    match Compression::of(payload) {
        Some(Compression::Gzip) => Some(payload),
        _ => payload.split_last_chunk::<4>().map(|(stream, _)| stream),
    }
}

fn zboot_payload(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(word(bytes, 8)?..)?.get(..word(bytes, 12)?)
}

fn has(bytes: &[u8], offset: usize, magic: &[u8]) -> bool {
    bytes
        .get(offset..)
        .is_some_and(|rest| rest.starts_with(magic))
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}
