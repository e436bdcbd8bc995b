//! The reader for CPython, from 3.8.
//!
//! # From a thread to its thread state
//!
//! Each thread that runs Python has a `PyThreadState`. CPython stores a pointer to it under a
//! pthread key, and the key itself is a field of the global `_PyRuntime`. From 3.12 there is also
//! a thread-local, `_Py_tss_tstate`, which is null while the thread has released the GIL. From
//! 3.15 a second thread-local replaces the key. `facts.rs` finds these variables by evaluating
//! the exported functions that read them.
//!
//! A thread has one more state for each subinterpreter that it enters. From 3.12 the key follows it
//! there. Before that the key stays with the first state, and the one that runs is known only as the
//! holder of the GIL, `_PyRuntime.gilstate.tstate_current`. The two have the same `thread_id`.
//!
//! # From the thread state to its frames
//!
//! Frames form a linked list, from the innermost to the outermost. Each points to its caller and
//! to a code object, and says how far it has got in that object's bytecode. A function written in
//! C has no frame.
//!
//! ```text
//! PyThreadState ──▶ frame ──previous──▶ frame ──previous──▶ null
//!                     │ code
//!                     ▼
//!                PyCodeObject ──▶ co_name, co_filename, line table
//! ```
//!
//! | release | the innermost frame is | a frame's position is |
//! |---|---|---|
//! | 3.8, 3.9 | `tstate->frame` | `f_lasti`, in bytes |
//! | 3.10 | `tstate->frame` | `f_lasti`, in instructions of two bytes |
//! | 3.11, 3.12 | `tstate->cframe->current_frame` | `prev_instr`, a pointer into the bytecode |
//! | from 3.13 | `tstate->current_frame` | `instr_ptr`, a pointer into the bytecode |
//!
//! Up to 3.10 a frame is a `PyFrameObject` on the heap, and each has its own call of the eval
//! loop, the C function `_PyEval_EvalFrameDefault`. From 3.11 a frame is a bare
//! `_PyInterpreterFrame`, and one call of the eval loop runs many. 3.11 flags the first frame of
//! each call with `is_entry`. From 3.12 each call pushes a *shim* instead: a frame that runs no
//! user code, and that its `owner` field gives away. Backtraces skip shims, and so does `walk.rs`.
//!
//! # From a frame to a name
//!
//! `symbolize.rs` reads the function's name and file from the code object. Both are `str`
//! objects, whose characters follow the header at one, two or four bytes each. The line is not in
//! the frame: `lines.rs` looks the position up in the code object's line table, which has had
//! three formats. From 3.11 the bytecode lies at the end of the code object, and a frame that has
//! not reached its first traceable instruction is left out of backtraces. From 3.14 a
//! free-threaded build may run a per-thread copy of the bytecode, into which the position points.
//!
//! # Where the offsets come from
//!
//! From 3.13 `_PyRuntime` starts with `_Py_DebugOffsets`, in which CPython states most of them
//! (`debug_offsets.rs`). Before that, those that hold for a whole minor version are in `table.rs`,
//! and those that patch releases move are decoded from the code.

mod layout;
mod lines;
mod symbolize;
mod walk;

#[cfg(feature = "inspect")]
mod debug_offsets;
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
pub(super) use layout::CpythonLayout;

impl Reader for CpythonLayout {
    const NAME: &str = "cpython";
    const BPF_PROGRAM: &str = "walk_cpython";
    #[cfg(feature = "inspect")]
    const DESCRIPTION: Description = facts::DESCRIPTION;

    #[cfg(feature = "inspect")]
    fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<Self>, ExtractError> {
        facts::extract(extractor)
    }

    fn bpf_offsets(&self) -> Vec<u8> {
        [
            bytemuck::bytes_of(&self.walk),
            bytemuck::cast_slice(&self.bpf_names()),
        ]
        .concat()
    }

    fn walk(&self, memory: &impl Memory, start: &Start) -> Walked {
        walk::walk(&self.walk, memory, start.innermost)
    }

    fn namer<'a>(&'a self, memory: &'a impl Memory, _bias: u64) -> impl FrameNamer + 'a {
        symbolize::CpythonNamer::new(self, memory)
    }

    fn skew(&mut self) {
        self.walk.position += 8;
    }
}
