//! The frame that Linux puts on the stack for a signal's handler.

use super::{
    Module,
    unwinder::{Stack, State},
};
use crate::{
    Arch,
    eval::op::{Op, lower},
};

/// `syscall` and `svc #0`, the register with the call's number, and the number of `rt_sigreturn`.
const X86_64: (&[u8], u8, u64) = (&[0x0f, 0x05], 0, 15);
const AARCH64: (&[u8], u8, u64) = (&[0x01, 0x00, 0x00, 0xd4], 8, 139);

/// Whether a handler returns to this address. Neither musl nor every vDSO says so in a table.
pub(super) fn is_trampoline(module: &Module, address: u64) -> bool {
    let (call, wanted, number) = if module.arch == Arch::X86_64 {
        X86_64
    } else {
        AARCH64
    };
    let code = module.code_at(address).unwrap_or_default();
    lower(module.arch, code, address).is_some_and(|first| {
        let sets = |op: &Op| match op {
            Op::Set {
                register, value, ..
            } => *register == wanted && value.as_constant() == Some(number),
            _ => false,
        };
        first.ops.iter().any(sets) && code[first.length..].starts_with(call)
    })
}

/// What the signal interrupted, from the `ucontext` in the frame at `sp`.
pub(super) fn interrupted(arch: Arch, sp: u64, stack: Stack<'_>) -> Option<State> {
    let (start, order, pc) = match arch {
        Arch::X86_64 => (
            40,
            vec![13, 14, 12, 11, 15, 10, 9, 8, 0, 1, 2, 3, 4, 5, 6, 7],
            16,
        ),
        // After a `siginfo`, the start of the `ucontext`, and the address of a fault.
        Arch::Aarch64 => (128 + 176 + 8, (0..32).collect(), 32),
    };
    let saved = |word: u64| stack(sp.wrapping_add(start + 8 * word));
    let mut state = State {
        pc: saved(pc)?,
        is_interrupted: true,
        ..State::default()
    };
    state
        .registers
        .iter_mut()
        .zip(order)
        .for_each(|(register, word)| *register = saved(word));
    Some(state)
}
