//! Chains of pointer loads, which the eBPF program and the Rust walker follow alike.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::Memory;

const MAX_LOADS: usize = 5;

/// A chain of pointer loads, `value = *(value + offset)`: `struct route` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Route {
    start: u32,
    length: u32,
    offsets: [i64; MAX_LOADS],
}

impl Route {
    const THREAD: u32 = 0;
    const MODULE: u32 = 1;

    /// A route that starts at the thread pointer or the thread state, whichever `follow` is given.
    pub(crate) fn from_thread(offsets: &[i64]) -> Self {
        Self {
            start: Self::THREAD,
            ..Self::zeroed()
        }
        .then(offsets)
    }

    /// A route with no loads, whose value is the load bias of the interpreter's file.
    pub(crate) fn from_module() -> Self {
        Self {
            start: Self::MODULE,
            ..Self::zeroed()
        }
    }

    /// A route that starts with the word at an address of the interpreter's file.
    pub(crate) fn from_global(address: u64) -> Self {
        Self::from_module().then(&[address.cast_signed()])
    }

    pub(crate) fn then(mut self, offsets: &[i64]) -> Self {
        for (slot, offset) in self
            .offsets
            .iter_mut()
            .skip(self.length as usize)
            .zip(offsets)
        {
            *slot = *offset;
            self.length += 1;
        }
        self
    }

    pub(crate) fn follow(&self, memory: &impl Memory, thread: u64, bias: u64) -> Option<u64> {
        let start = if self.start == Self::MODULE {
            bias
        } else {
            thread
        };
        let mut offsets = self.offsets.iter().take(self.length as usize);
        offsets.try_fold(start, |value, &offset| {
            memory.word(value.wrapping_add_signed(offset), 0)
        })
    }
}
