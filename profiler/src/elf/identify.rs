//! Says what a file is when it is not one that can be inspected.

use std::fmt::Display;

use crate::Arch;

/// Each message completes the sentence "FILE …".
#[derive(Debug, thiserror::Error)]
pub enum ElfError {
    #[error("is empty")]
    Empty,
    #[error("is a script for `{0}`; give the binary that it starts")]
    Script(String),
    #[error("is {0}, not an ELF file; give an interpreter, its library, a libc or a kernel")]
    Other(&'static str),
    #[error("is an ELF file for {0}; only 64-bit x86_64 and aarch64 are supported")]
    Machine(String),
    #[error(
        "is a truncated ELF file: it has {has} bytes and needs at least {needs}; fetch it again"
    )]
    Truncated { has: u64, needs: u64 },
    #[error("is a damaged ELF file ({0}); fetch it again")]
    Damaged(String),
}

const HEADER_SIZE: u64 = 64;

const OTHER_KINDS: &[(&[u8], &str)] = &[
    (b"MZ", "a Windows or EFI program"),
    (b"\xcf\xfa\xed\xfe", "a Mach-O program"),
    (b"\xca\xfe\xba\xbe", "a Mach-O program or a Java class"),
    (b"!<arch>\ndebian", "a Debian package"),
    (b"!<arch>", "a static library"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x1f\x8b", "gzip data"),
    (b"\xfd7zXZ", "xz data"),
    (b"\x28\xb5\x2f\xfd", "zstd data"),
    (b"\0asm", "WebAssembly"),
];

const OTHER_MACHINES: &[(u64, &str)] = &[
    (3, "32-bit x86"),
    (8, "MIPS"),
    (20, "32-bit PowerPC"),
    (21, "64-bit PowerPC"),
    (22, "s390"),
    (40, "32-bit Arm"),
    (43, "SPARC"),
    (62, "x32"),
    (183, "big-endian or ILP32 aarch64"),
    (243, "RISC-V"),
    (247, "eBPF"),
    (258, "LoongArch"),
];

/// Reads the architecture from the first bytes of an ELF file.
pub fn arch(bytes: &[u8]) -> Result<Arch, ElfError> {
    if !bytes.starts_with(b"\x7fELF") {
        return Err(not_elf(bytes));
    }
    let &[_, _, _, _, class, order, .., low, high] = bytes.get(..20).unwrap_or_default() else {
        return Err(ElfError::Truncated {
            has: bytes.len() as u64,
            needs: HEADER_SIZE,
        });
    };
    let machine = u64::from(if order == 2 {
        u16::from_be_bytes([low, high])
    } else {
        u16::from_le_bytes([low, high])
    });
    match (class, order, machine) {
        (2, 1, 62) => Ok(Arch::X86_64),
        (2, 1, 183) => Ok(Arch::Aarch64),
        _ => {
            let known = OTHER_MACHINES.iter().find(|(number, _)| *number == machine);
            Err(ElfError::Machine(known.map_or_else(
                || format!("machine {machine}"),
                |(_, name)| (*name).into(),
            )))
        }
    }
}

fn not_elf(bytes: &[u8]) -> ElfError {
    let head = &bytes[..bytes.len().min(200)];
    if let Some(line) = head.strip_prefix(b"#!") {
        let line = line.split(|&byte| byte == b'\n').next().unwrap_or_default();
        return ElfError::Script(line.trim_ascii().escape_ascii().to_string());
    }
    match OTHER_KINDS
        .iter()
        .find(|(magic, _)| head.starts_with(magic))
    {
        Some((_, kind)) => ElfError::Other(kind),
        None if head.is_empty() => ElfError::Empty,
        None if head.iter().all(|&byte| byte >= b'\t') => ElfError::Other("text"),
        None => ElfError::Other("data of an unknown kind"),
    }
}

/// The section table comes last in a file, so it tells whether the end is missing.
pub(super) fn damage(bytes: &[u8], cause: impl Display) -> ElfError {
    use crate::Memory;

    let header = bytes[..bytes.len().min(HEADER_SIZE as usize)].to_vec();
    let table = header.word(0, 0x28).zip(header.field::<2>(0, 0x3c));
    let needs = table.map_or(HEADER_SIZE, |(start, count)| {
        start.saturating_add(count * 64).max(HEADER_SIZE)
    });
    match bytes.len() as u64 {
        has if has < needs => ElfError::Truncated { has, needs },
        _ => ElfError::Damaged(cause.to_string()),
    }
}
