//! Finds the caller of code that no table describes, such as musl, by emulating it until it
//! returns.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::state::{FrameState, LINK_REGISTER, ReadStack};
use crate::{
    Arch,
    eval::{Atom, Expr, Op, convention, lower},
};

const MAX_STEPS: usize = 10_000;

/// One path through the code. The search takes both sides of every branch, and steps over calls.
#[derive(Clone)]
struct Emulation {
    state: FrameState,
    stored: BTreeMap<u64, Option<u64>>,
}

/// `code` has the bytes at an address, and `is_return_address` says whether a call ends just before
/// one.
pub(super) fn caller<'c>(
    arch: Arch,
    state: &FrameState,
    stack: ReadStack<'_>,
    code: impl Fn(u64) -> Option<&'c [u8]>,
    mut is_return_address: impl FnMut(u64) -> bool,
) -> Option<FrameState> {
    let mut paths = VecDeque::from([Emulation {
        state: state.clone(),
        stored: BTreeMap::new(),
    }]);
    let mut seen = HashSet::new();
    let mut doubtful = None;
    while seen.len() < MAX_STEPS
        && let Some(mut path) = paths.pop_front()
    {
        let here = path.state.pc;
        let Some(bytes) = code(here) else {
            continue;
        };
        if !seen.insert(here) {
            continue;
        }
        let Some(instruction) = lower(arch, bytes, here) else {
            continue;
        };
        let before = path.clone();
        let mut next = vec![here.wrapping_add(instruction.length as u64)];
        for op in &instruction.ops {
            let value = |of| before.value(of, stack);
            match op {
                Op::Set {
                    register,
                    value: to,
                    narrow,
                } => path.set(
                    *register,
                    value(to).map(|to| if *narrow { to & 0xffff_ffff } else { to }),
                ),
                Op::Forget(register) => path.set(*register, None),
                Op::Store { address, value: to } => path
                    .stored
                    .extend(value(address).map(|address| (address, value(to)))),
                Op::Call(_) => path.forget_clobbered(arch),
                Op::Branch(target) => next.push(*target),
                Op::Jump(target) if target.as_constant().is_some() => {
                    next = Vec::from_iter(target.as_constant())
                }
                Op::Return | Op::Jump(_) => {
                    let caller = before
                        .returned(arch, stack)
                        .filter(|caller| is_return_address(caller.pc));
                    // An indirect jump may be a `switch` and not a tail call. A misaligned stack
                    // means that the path ran on after a call which never returns.
                    let is_aligned = |caller: &FrameState| {
                        caller.registers[arch.stack_pointer()]
                            .is_some_and(|sp| sp.is_multiple_of(16))
                    };
                    if matches!(op, Op::Return) && caller.as_ref().is_some_and(is_aligned) {
                        return caller;
                    }
                    doubtful = doubtful.or(caller);
                    next.clear();
                }
                Op::Trap => next.clear(),
                Op::Compare(..) => {}
            }
        }
        paths.extend(next.into_iter().map(|pc| Emulation {
            state: FrameState {
                pc,
                ..path.state.clone()
            },
            stored: path.stored.clone(),
        }));
    }
    doubtful
}

impl Emulation {
    fn set(&mut self, register: u8, value: Option<u64>) {
        self.state.registers[usize::from(register)] = value;
    }

    fn forget_clobbered(&mut self, arch: Arch) {
        for &register in convention(arch).clobbered {
            self.set(register, None);
        }
    }

    fn load(&self, address: u64, stack: ReadStack<'_>) -> Option<u64> {
        self.stored
            .get(&address)
            .copied()
            .unwrap_or_else(|| stack(address))
    }

    fn value(&self, of: &Expr, stack: ReadStack<'_>) -> Option<u64> {
        of.terms
            .iter()
            .try_fold(of.constant.cast_unsigned(), |sum, (atom, factor)| {
                let term = match atom {
                    Atom::Register(number) => self.state.registers[usize::from(*number)],
                    Atom::Load { address, size: 8 } => {
                        self.load(self.value(address, stack)?, stack)
                    }
                    Atom::Bits { of, shift, mask } => {
                        Some(self.value(of, stack)?.checked_shr(*shift)? & mask)
                    }
                    _ => None,
                };
                Some(sum.wrapping_add(term?.wrapping_mul(factor.cast_unsigned())))
            })
    }

    fn returned(&self, arch: Arch, stack: ReadStack<'_>) -> Option<FrameState> {
        let sp = self.state.registers[arch.stack_pointer()]?;
        let mut caller = self.clone();
        let pc = if arch == Arch::X86_64 {
            self.load(sp, stack)
        } else {
            self.state.registers[LINK_REGISTER]
        };
        caller.set(
            arch.stack_pointer() as u8,
            sp.checked_add_signed(convention(arch).return_address_size),
        );
        caller.forget_clobbered(arch);
        Some(
            FrameState {
                pc: pc?,
                is_interrupted: false,
                ..caller.state
            }
            .without_signature(arch),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLER: u64 = 0x7000;

    /// The stack pointer is 0x1000, and the words above it are `words`.
    fn caller_of(arch: Arch, code: &[u8], words: &[u64]) -> Option<(u64, Option<u64>)> {
        let mut state = FrameState::default();
        state.registers[arch.stack_pointer()] = Some(0x1000);
        let stack = |address: u64| {
            words
                .get(address.checked_sub(0x1000)? as usize / 8)
                .copied()
        };
        let found = caller(
            arch,
            &state,
            &stack,
            |address| code.get(address as usize..),
            |address| address >= CALLER,
        )?;
        Some((found.pc, found.registers[arch.stack_pointer()]))
    }

    #[test]
    fn a_path_that_runs_on_after_a_call_that_never_returns_does_not_win() {
        let code = [
            0x74, 0x06, // je 8
            0xe8, 0x00, 0x01, 0x00, 0x00, // call abort
            0xc3, // ret, of the next function
            0x48, 0x83, 0xc4, 0x10, // add rsp, 16
            0x5b, // pop rbx
            0xc3, // ret
        ];
        assert_eq!(
            caller_of(Arch::X86_64, &code, &[0x9999, 0, 1, CALLER]),
            Some((CALLER, Some(0x1020)))
        );
    }

    #[test]
    fn the_link_register_comes_from_the_stack_and_a_loop_with_no_end_gives_nothing() {
        let code = [
            0xfd, 0x7b, 0xc2, 0xa8, // ldp x29, x30, [sp], #32
            0xc0, 0x03, 0x5f, 0xd6, // ret
        ];
        assert_eq!(
            caller_of(Arch::Aarch64, &code, &[0, CALLER]),
            Some((CALLER, Some(0x1020)))
        );
        assert_eq!(caller_of(Arch::X86_64, &[0xeb, 0xfe], &[CALLER]), None);
    }
}
