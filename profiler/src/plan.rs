//! How to get from a thread to its frames: for a file (blueprint) and for a process (plan).

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{Memory, runtime::Layout};

const MAX_LOADS: usize = 5;
/// Below `RECORD_SIZE` in `bpf/sample.h`.
#[cfg(feature = "inspect")]
pub(crate) const MAX_RECORD_SIZE: u32 = 248;

/// All that the sampler needs to know of one build. Addresses are the file's own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blueprint {
    /// Every way to the thread state, the preferred one first.
    pub ways: Vec<Way>,
    /// From the thread state to the value that the interpreter's own accessor returns.
    pub(crate) identity: Route,
    /// Further values that the interpreter can report of itself, by the fact that they test.
    pub(crate) probes: Vec<(String, Route)>,
    /// From the thread state to the innermost frame.
    pub(crate) innermost: Route,
    /// To a word in which `gc_mask` is set while the garbage collector runs.
    pub(crate) gc: Route,
    pub(crate) gc_mask: u64,
    /// The facts that are right if samples are labelled while the collector runs, and only then.
    pub gc_facts: Vec<String>,
    pub(crate) layout: Layout,
    /// The address of the file's first byte, were it loaded where it was linked.
    pub(crate) link_base: u64,
    pub(crate) eval_loop: Vec<std::ops::Range<u64>>,
}

impl Blueprint {
    /// The same with one wrong offset, to show that a wrong plan is caught.
    #[doc(hidden)]
    #[must_use]
    pub fn skewed(mut self) -> Self {
        match &mut self.layout {
            Layout::Cpython(layout) => layout.walk.position += 8,
            Layout::Ruby(layout) => layout.walk.iseq += 8,
        }
        self
    }
}

/// One way from a thread to its thread state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Way {
    /// The facts that are right if this way arrives.
    pub facts: Vec<String>,
    /// Starts its name, where a build has two variables that are reached alike.
    pub prefix: String,
    pub(crate) entry: Entry,
    /// Pointer fields to follow from what the entry holds.
    pub(crate) then: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    /// A thread-local at a distance from the thread pointer that the linker fixed.
    StaticTls {
        offset: i64,
    },
    /// The same, at a distance that the loader writes to a GOT slot.
    InitialExec {
        slot: u64,
        offset: i64,
    },
    /// A TLS descriptor, which the loader resolves as static or dynamic.
    Descriptor {
        slot: u64,
        offset: i64,
        dtv: Option<Dtv>,
    },
    /// A thread-local in a module's block. The executable is module 1 and has no slot.
    Dtv {
        module_slot: Option<u64>,
        offset: i64,
        dtv: Dtv,
    },
    PthreadKey {
        key: u64,
        tsd: Tsd,
    },
    Global {
        address: u64,
    },
    MainRactor {
        address: u64,
    },
}

/// Where a libc keeps a thread's table of TLS blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Dtv {
    pub pointer: i64,
    pub stride: i64,
}

/// Where a libc keeps a thread's values of pthread keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tsd {
    /// Absent where the values lie at a fixed distance from the thread pointer.
    pub pointer: Option<i64>,
    pub offset: i64,
    pub stride: i64,
}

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

    /// Starts at the thread pointer or the thread state, whichever its user has in hand.
    pub(crate) fn from_thread(offsets: &[i64]) -> Self {
        Self {
            start: Self::THREAD,
            ..Self::zeroed()
        }
        .then(offsets)
    }

    /// Starts with the word at an address of the interpreter's file.
    pub(crate) fn from_global(address: u64) -> Self {
        Self {
            start: Self::MODULE,
            ..Self::zeroed()
        }
        .then(&[address.cast_signed()])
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

/// A blueprint bound to one process and one way: `struct plan` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Plan {
    pub bias: u64,
    pub thread_state: Route,
    pub innermost: Route,
    pub gc: Route,
    pub gc_mask: u64,
    /// The sampler also takes registers and stack memory.
    pub is_native: u64,
    /// The runtime's own `Walk`.
    pub walk: [u8; 48],
}

impl Plan {
    /// For a process with no interpreter: it leads to no thread state.
    pub(crate) fn bare() -> Self {
        Self {
            thread_state: Route {
                start: Route::MODULE,
                ..Route::zeroed()
            },
            ..Self::zeroed()
        }
    }

    pub(crate) fn new(blueprint: &Blueprint, bias: u64, thread_state: Route) -> Self {
        let mut walk = [0; 48];
        let (_, offsets) = blueprint.layout.walker();
        walk[..offsets.len()].copy_from_slice(offsets);
        let Blueprint {
            innermost,
            gc,
            gc_mask,
            ..
        } = *blueprint;
        Self {
            bias,
            thread_state,
            innermost,
            gc,
            gc_mask,
            is_native: 0,
            walk,
        }
    }
}
