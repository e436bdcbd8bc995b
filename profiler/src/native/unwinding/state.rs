//! What the unwinder carries from a frame to its caller.

use crate::Arch;

pub(super) const LINK_REGISTER: usize = 30;

/// Reads the aligned word at an address of the stack.
pub(super) type ReadStack<'a> = &'a dyn Fn(u64) -> Option<u64>;

/// What is known of a thread in one of its frames.
#[derive(Clone, Debug, Default)]
pub(super) struct FrameState {
    pub pc: u64,
    /// The registers, indexed by the numbers that instructions give them.
    pub registers: [Option<u64>; 32],
    /// The thread was stopped at `pc`, which is therefore not a return address.
    pub is_interrupted: bool,
}

impl FrameState {
    /// Pointer authentication keeps its code in the top bits of a return address.
    pub(super) fn without_signature(self, arch: Arch) -> Self {
        Self {
            pc: if arch == Arch::Aarch64 {
                self.pc & ((1 << 48) - 1)
            } else {
                self.pc
            },
            ..self
        }
    }
}
