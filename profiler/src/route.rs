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
    /// This is added to the last value, unless that is a null pointer.
    #[serde(default)]
    addend: i64,
}

/// Where a reader looks for a thread state that no variable points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Search {
    Register = 1,
    /// The stack is searched for the interpreter's own frame.
    CFrame = 2,
    RegisterOrCFrame = 3,
}

impl Route {
    const THREAD: u32 = 0;
    const MODULE: u32 = 1;
    const SEARCHED: u32 = 2;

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

    /// This is no route to follow: it leaves the thread state to the reader.
    pub(crate) fn searched(search: Search) -> Self {
        Self {
            start: Self::SEARCHED,
            addend: search as i64,
            ..Self::zeroed()
        }
    }

    pub(crate) fn search(&self) -> Option<Search> {
        let mut all = [Search::Register, Search::CFrame, Search::RegisterOrCFrame].into_iter();
        all.find(|&search| *self == Self::searched(search))
    }

    /// Ends the route inside the object that it has led to.
    pub(crate) fn plus(self, addend: i64) -> Self {
        Self { addend, ..self }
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
        let value = offsets.try_fold(start, |value, &offset| {
            memory.word(value.wrapping_add_signed(offset), 0)
        })?;
        if value == 0 && self.length > 0 {
            return Some(0);
        }
        Some(value.wrapping_add_signed(self.addend))
    }
}
