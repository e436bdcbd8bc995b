//! What the eBPF program is told of each process that it samples.

use bytemuck::{Pod, Zeroable};

use crate::{Blueprint, Route, lock::Lock};

/// A blueprint bound to one process and one way: `struct plan` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct BpfPlan {
    pub bias: u64,
    pub thread_state: Route,
    pub innermost: Route,
    pub gc: Route,
    pub gc_mask: u64,
    pub lock: Route,
    /// This is 0 if `lock` leads to the holder, and otherwise the mask of the flag that it leads to.
    pub lock_mask: u64,
    /// The offset of the thread's id in a thread state, or 0.
    pub thread_id: u64,
    /// Unless this is 0, the sampler also copies registers and stack memory.
    pub is_native: u32,
    /// Where the reader's program is in the map `walkers`.
    pub walker: u32,
    /// The offsets that the reader's eBPF step needs, in the reader's own format.
    pub offsets: [u8; 128],
}

impl BpfPlan {
    /// The plan for a process with no interpreter, which leads to no thread state.
    pub(crate) fn bare() -> Self {
        Self {
            thread_state: Route::from_module(),
            ..Self::zeroed()
        }
    }

    pub(crate) fn new(blueprint: &Blueprint, bias: u64, thread_state: Route) -> Self {
        let mut offsets = [0; 128];
        let of_reader = blueprint.layout.bpf_offsets();
        offsets[..of_reader.len()].copy_from_slice(&of_reader);
        let (lock, lock_mask, thread_id) = match blueprint.lock {
            Some(Lock::Holder { route, thread_id }) => (route, 0, thread_id.unwrap_or(0)),
            Some(Lock::Flag { route, mask }) => (route, mask, 0),
            None => (Route::from_thread(&[]), 0, 0),
        };
        Self {
            bias,
            thread_state,
            innermost: blueprint.innermost,
            gc: blueprint.gc,
            gc_mask: blueprint.gc_mask,
            lock,
            lock_mask,
            thread_id: thread_id.into(),
            is_native: 0,
            walker: blueprint.layout.runtime() as u32,
            offsets,
        }
    }
}
