//! The offsets of one Perl build. Blueprints store them, so the fields keep their names.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A frame with one of these in place of a sub's address is an `eval`, or the main program.
pub(super) const EVAL_FRAME: u64 = 1;
pub(super) const MAIN_FRAME: u64 = 2;

/// `struct perl_layout` in `bpf/perl.h`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct PerlLayout {
    /// This is 0 in an unthreaded build, and 1 in a threaded one.
    pub(super) is_threaded: u32,
    pub(super) interpreter_stack: u32,
    pub(super) stack_contexts: u32,
    pub(super) stack_previous: u32,
    pub(super) stack_top: u32,
    pub(super) context_size: u32,
    pub(super) context_cop: u32,
    pub(super) context_sub: u32,
    /// How many calls of the sub were active before this one.
    pub(super) context_depth: u32,
    /// From 5.34 this flag marks the `eval` context of a `try` block, which is no frame.
    pub(super) try_flag: u32,
    pub(super) cop_line: u32,
    pub(super) cop_file: u32,
    /// In the head of any value, this pointer leads to a glob's contents or to a hash's buckets.
    pub(super) value_contents: u32,
    pub(super) sub_stash: u32,
    pub(super) sub_name: u32,
    pub(super) sub_flags: u32,
    pub(super) sub_depth: u32,
    pub(super) glob_name: u32,
    pub(super) glob_stash: u32,
    pub(super) glob_effective: u32,
    pub(super) hash_last_bucket: u32,
    /// Where a stash's body has its name. Before 5.36 this is 0, and the name follows the buckets.
    pub(super) hash_extra: u32,
    pub(super) hash_name_count: u32,
    pub(super) key_length: u32,
    pub(super) key_bytes: u32,
}
