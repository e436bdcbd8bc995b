//! Chooses the decoder and the calling convention of an architecture.

use super::{
    aarch64,
    op::{Convention, Instruction},
    x86_64,
};
use crate::Arch;

/// The instruction at the start of `code`, unless it is cut short or not valid.
pub(crate) fn lower(arch: Arch, code: &[u8], address: u64) -> Option<Instruction> {
    match arch {
        Arch::X86_64 => x86_64::lower(code, address),
        Arch::Aarch64 => aarch64::lower(code, address),
    }
}

/// Each instruction of `code` in turn with its address, up to the first that is not valid.
pub(crate) fn sweep(
    arch: Arch,
    mut code: &[u8],
    mut address: u64,
) -> impl Iterator<Item = (u64, Instruction)> {
    std::iter::from_fn(move || {
        let here = address;
        let instruction = lower(arch, code, here)?;
        code = &code[instruction.length..];
        address = address.wrapping_add(instruction.length as u64);
        Some((here, instruction))
    })
}

pub(crate) const fn convention(arch: Arch) -> &'static Convention {
    match arch {
        Arch::X86_64 => &x86_64::CONVENTION,
        Arch::Aarch64 => &aarch64::CONVENTION,
    }
}
