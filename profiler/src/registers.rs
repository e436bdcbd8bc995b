//! The registers of a stopped thread, which a walk starts from.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Registers {
    pub tid: u32,
    pub instruction_pointer: u64,
    pub thread_pointer: u64,
    /// The first words of the kernel's `struct pt_regs`. A capture of release 0.1.0 has none.
    #[serde(default)]
    pub general: [u64; 32],
}

impl Registers {
    pub(crate) fn at(&self, index: u32) -> u64 {
        self.general[index as usize % self.general.len()]
    }
}
