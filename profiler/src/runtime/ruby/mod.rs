//! The reader for Ruby (CRuby, whose VM is YARV), from 2.7.
//!
//! # From a thread to its execution context
//!
//! What the rest of the profiler calls a thread state is Ruby's *execution context*, `ec`. Each
//! fiber has one, and a thread runs one fiber at a time. From 3.0 the thread-local
//! `ruby_current_ec` points to it, and the main ractor also notes the `ec` that it is running. In
//! 2.7 a global points to the `ec` of whichever thread holds the VM's lock, and a pthread key
//! leads to each thread's own. Stripping removes the names of these variables, so `facts.rs`
//! finds them by evaluating exported functions such as `rb_thread_current`.
//!
//! # From the execution context to its frames
//!
//! An `ec` owns one block of memory, the VM stack. Values grow upwards from its start. *Control
//! frames*, which all have one size, grow downwards from its end, and `ec->cfp` points to the
//! innermost. So `walk.rs` follows no links: it adds the size of a frame until it reaches the
//! last one, a dummy that no backtrace shows.
//!
//! ```text
//! vm_stack                       cfp                      vm_stack + 8 * vm_stack_size
//! │ values ──▶        free       │ innermost │ caller │ … │ dummy │
//! ```
//!
//! A control frame has a `pc`, an `iseq` (the instruction sequence of a method or a block) and an
//! `ep`, which points to the flags word of the frame's environment.
//!
//! | frame | is known by | is named from |
//! |---|---|---|
//! | Ruby code | an `iseq` and a `pc` | the iseq's body |
//! | a method written in C | the `CFUNC` magic in `ep[0]` | the method entry in `ep[-2]` |
//! | JIT code that has not stored its `pc` | an `iseq` alone | the iseq's body, with no line |
//! | a block written in C, a dummy, or the loading of an extension | its flags, or no `iseq` | nothing: it is skipped |
//!
//! The eval loop is the C function `vm_exec_core`. One call of it runs many frames, and the first
//! of those has the flag `FINISH`.
//!
//! # From a frame to a name
//!
//! An iseq's body holds a label, a path and the bytecode. The `pc` points past the instruction
//! that runs, and `lines.rs` finds that instruction's line entry through a bit vector. A method
//! entry gives only an *id*, Ruby's number for an interned name, which `symbolize.rs` looks up in
//! the VM's global array of pages of names. Strings and arrays keep short contents inside the
//! object and long ones on the heap, and `objects.rs` reads both forms. From 3.4 an `eval` takes the
//! label of its parent iseq.
//!
//! # Where the offsets come from
//!
//! Ruby states none of its own. Those that hold for a whole minor version are in `table.rs`, and
//! the others are decoded from the code.

mod layout;
mod lines;
mod objects;
mod symbolize;
mod walk;

#[cfg(feature = "inspect")]
mod facts;
#[cfg(feature = "inspect")]
mod planning;
#[cfg(feature = "inspect")]
mod table;

use super::reader::{FrameNamer, Reader};
#[cfg(feature = "inspect")]
use crate::extract::{Description, ExtractError, Extracted, Extractor};
use crate::{
    Memory,
    frame::{Start, Walked},
};
pub(super) use layout::RubyLayout;

impl Reader for RubyLayout {
    const NAME: &str = "ruby";
    const BPF_PROGRAM: &str = "walk_ruby";
    #[cfg(feature = "inspect")]
    const DESCRIPTION: Description = facts::DESCRIPTION;

    #[cfg(feature = "inspect")]
    fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<Self>, ExtractError> {
        facts::extract(extractor)
    }

    fn bpf_offsets(&self) -> Vec<u8> {
        [
            bytemuck::bytes_of(&self.walk),
            &self.names.to_le_bytes(),
            bytemuck::cast_slice(&self.bpf_names()),
        ]
        .concat()
    }

    fn walk(&self, memory: &impl Memory, start: &Start) -> Walked {
        walk::walk(&self.walk, memory, start.thread_state, start.innermost)
    }

    fn namer<'a>(&'a self, memory: &'a impl Memory, bias: u64) -> impl FrameNamer + 'a {
        symbolize::RubyNamer::new(self, memory, bias)
    }

    fn skew(&mut self) {
        self.walk.iseq += 8;
    }
}
