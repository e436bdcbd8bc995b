//! The reader for LuaJIT 2.1 with 64-bit references (GC64), upstream's and OpenResty's.
//!
//! # From a thread to its coroutine
//!
//! The thread state is the `lua_State` that runs, a coroutine. No variable points to it, since a
//! process may have any number of Lua universes. `search.rs` has two ways to find it.
//!
//! The interpreter, which is written in assembly, and compiled code both keep the universe's
//! `global_State` in a register: on x86_64 as the address of its dispatch table. That struct says
//! which coroutine runs. But C code may have put the register to another use. Then the stack is
//! searched for the interpreter's own *C frame*, which points to the coroutine as that points to it.
//!
//! # From the coroutine to its frames
//!
//! A coroutine has one stack of values. A frame starts at its *base*, and the two words below that
//! are its function and a *link*.
//!
//! ```text
//! stack                                                  base
//! │ … │ function │ link │ values … │ function │ link │ values …
//!                       ▲─────────────────────────┘
//! ```
//!
//! If Lua made the call, the link is the caller's position, and the call instruction before that says
//! how far below the caller's base is. Otherwise the link is a distance, and its low bits say who
//! called: C, a metamethod, `pcall`, or a function with `...` that has moved its own frame up.
//!
//! | the thread runs | the innermost base and position are |
//! |---|---|
//! | the interpreter | in two registers |
//! | a small helper in C | in two registers that C keeps |
//! | other C | in the coroutine, and in the C frame |
//! | compiled code, a *trace* | `jit_base`, with no position |
//!
//! A trace has no frames for the functions that it has inlined, so its samples end in the function in
//! which it was entered.
//!
//! # From a frame to a name
//!
//! A Lua function has no name, only a *prototype* with a file and the line at which it was defined.
//! So it is called `function <FILE:LINE>`, as in a traceback. Any other function is called `[C]`.
//!
//! # Where the offsets come from
//!
//! Those in `global_State` move with every other release and differ in OpenResty's, so they are
//! decoded from the code. The others are in `table.rs`.

mod layout;
mod search;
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
    registers::Registers,
    route::Search,
};
pub(super) use layout::LuajitLayout;

impl Reader for LuajitLayout {
    const NAME: &str = "luajit";
    const BPF_PROGRAM: &str = "walk_luajit";
    #[cfg(feature = "inspect")]
    const DESCRIPTION: Description = facts::DESCRIPTION;

    #[cfg(feature = "inspect")]
    fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<Self>, ExtractError> {
        facts::extract(extractor)
    }

    fn bpf_offsets(&self) -> Vec<u8> {
        bytemuck::bytes_of(self).into()
    }

    fn search(&self, memory: &impl Memory, thread: &Registers, by: Search) -> Option<u64> {
        search::coroutine(self, memory, thread, by)
    }

    fn walk(&self, memory: &impl Memory, start: &Start) -> Walked {
        walk::walk(self, memory, start)
    }

    fn namer<'a>(&'a self, memory: &'a impl Memory, _bias: u64) -> impl FrameNamer + 'a {
        symbolize::LuajitNamer { at: self, memory }
    }

    fn skew(&mut self) {
        self.prototype_first_line += 4;
    }
}
