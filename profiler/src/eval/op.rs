//! The few operations to which the instructions of both architectures are lowered.

use super::{Expr, aarch64, x86_64};
use crate::Arch;

/// The operations of one instruction all read the registers as they were before it.
#[derive(Clone, Debug)]
pub(crate) enum Op {
    Set {
        register: u8,
        value: Expr,
        narrow: bool,
    },
    Forget(u8),
    Store {
        address: Expr,
        value: Expr,
    },
    Compare(Expr, Expr),
    Call(Expr),
    Jump(Expr),
    /// Goes there or goes on.
    Branch(u64),
    Return,
    Trap,
}

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub length: usize,
    pub ops: Vec<Op>,
}

/// What an architecture's C ABI says of its registers.
#[derive(Debug)]
pub(crate) struct Convention {
    pub arguments: [u8; 4],
    pub result: u8,
    pub stack: u8,
    pub clobbered: &'static [u8],
    /// What a call pushes.
    pub return_address_size: i64,
    /// The ABI promises that the thread pointer points to itself.
    pub thread_pointer_loads_itself: bool,
}

pub(super) const REGISTERS: usize = 32;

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
        let (here, instruction) = (address, lower(arch, code, address)?);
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
