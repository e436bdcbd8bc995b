//! What the eBPF program is told of each process that it samples.

use bytemuck::{Pod, Zeroable};

use crate::{Blueprint, Route};

/// A blueprint bound to one process and one way: `struct plan` in `bpf/sample.h`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct BpfPlan {
    pub bias: u64,
    pub thread_state: Route,
    pub innermost: Route,
    pub gc: Route,
    pub gc_mask: u64,
    /// Unless this is 0, the sampler also copies registers and stack memory.
    pub is_native: u64,
    /// The offsets that the reader's eBPF step needs, in the reader's own format.
    pub walk: [u8; 48],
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
        let mut walk = [0; 48];
        let offsets = blueprint.layout.bpf_offsets();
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
