//! The frame that Linux puts on the stack for a signal's handler.

use super::{
    module::Module,
    state::{FrameState, ReadStack},
};
use crate::{
    Arch,
    eval::{Op, lower},
};

/// How an architecture makes the system call `rt_sigreturn`.
struct Sigreturn {
    /// The bytes of `syscall` or `svc #0`.
    instruction: &'static [u8],
    /// The register that holds `number`.
    register: u8,
    number: u64,
}

const X86_64: Sigreturn = Sigreturn {
    instruction: &[0x0f, 0x05],
    register: 0,
    number: 15,
};
const AARCH64: Sigreturn = Sigreturn {
    instruction: &[0x01, 0x00, 0x00, 0xd4],
    register: 8,
    number: 139,
};

/// Whether a handler returns to this address. Neither musl nor every vDSO says so in a table.
pub(super) fn is_trampoline(module: &Module, address: u64) -> bool {
    let call = if module.arch == Arch::X86_64 {
        X86_64
    } else {
        AARCH64
    };
    let code = module.code_at(address).unwrap_or_default();
    lower(module.arch, code, address).is_some_and(|first| {
        let sets = |op: &Op| match op {
            Op::Set {
                register, value, ..
            } => *register == call.register && value.as_constant() == Some(call.number),
            _ => false,
        };
        first.ops.iter().any(sets) && code[first.length..].starts_with(call.instruction)
    })
}

/// What the signal interrupted, from the `ucontext` in the frame at `sp`.
pub(super) fn interrupted(arch: Arch, sp: u64, stack: ReadStack<'_>) -> Option<FrameState> {
    // `start` is the offset of the saved registers, `order` gives the word of each, and `pc` that
    // of the program counter.
    let (start, order, pc) = match arch {
        Arch::X86_64 => (
            40,
            vec![13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7],
            16,
        ),
        // The registers follow a `siginfo`, the start of the `ucontext` and the address of a fault.
        Arch::Aarch64 => (128 + 176 + 8, (0..32).collect(), 32),
    };
    let saved = |word: u64| stack(sp.wrapping_add(start + 8 * word));
    let mut state = FrameState {
        pc: saved(pc)?,
        is_interrupted: true,
        ..FrameState::default()
    };
    for (register, word) in state.registers.iter_mut().zip(order) {
        *register = saved(word);
    }
    Some(state)
}
