//! The reader for Perl, from 5.32.
//!
//! # From a thread to its interpreter
//!
//! In a threaded build each thread has a `PerlInterpreter` of its own, which is the thread state. The
//! pthread key `PL_thr_key` leads to it, and from 5.36 so does the thread-local `PL_current_context`.
//! An unthreaded build has a global for each of that struct's fields, and there the current stack
//! stands for the thread state.
//!
//! # From the interpreter to its frames
//!
//! Every call, loop and block pushes a *context*. Contexts all have one size, and lie in an array
//! that belongs to a *stack*. C that calls back into Perl, such as `sort`, an XS function or a signal,
//! starts a new stack, which points to the one before.
//!
//! ```text
//! PL_curstackinfo ──▶ stack ──si_prev──▶ stack ──si_prev──▶ null
//!                       │ si_cxstack[0 ..= si_cxix]
//!                       ▼
//!                     │ sub │ loop │ eval │ sub │
//! ```
//!
//! The contexts of subs, formats and evals are frames. An XS function has none. A position is a *cop*,
//! the op that starts a statement. `PL_curcop` is the innermost frame's, and each context keeps its
//! caller's. The last cop belongs to the main program, which has no context.
//!
//! A context is counted a few instructions before it is filled in, and its sub's first cop is set a
//! little later still. So the innermost context is a frame only once its sub has begun.
//!
//! # From a frame to a name
//!
//! A sub is a `CV`. It has its name itself or from a glob, and a package from its stash or from the
//! glob's. Names are `HEK`s, the keys of hashes. A cop has its line, and its file as a C string or,
//! in an unthreaded build, as the name of a glob.
//!
//! Perl starts no statement for an `elsif`, or in most blocks of one statement. `caller` searches the
//! tree of ops for their lines. This reader does not, and gives the line of the enclosing statement.
//!
//! # Where the offsets come from
//!
//! Those within the interpreter depend on how Perl was configured, and are decoded from the code. The
//! others are in `table.rs`.

mod layout;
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
pub(super) use layout::PerlLayout;

impl Reader for PerlLayout {
    const NAME: &str = "perl";
    const BPF_PROGRAM: &str = "walk_perl";
    #[cfg(feature = "inspect")]
    const DESCRIPTION: Description = facts::DESCRIPTION;

    #[cfg(feature = "inspect")]
    fn extract(extractor: &mut Extractor<'_>) -> Result<Extracted<Self>, ExtractError> {
        facts::extract(extractor)
    }

    fn bpf_offsets(&self) -> Vec<u8> {
        bytemuck::bytes_of(self).into()
    }

    fn walk(&self, memory: &impl Memory, start: &Start) -> Walked {
        walk::walk(self, memory, start)
    }

    fn namer<'a>(&'a self, memory: &'a impl Memory, _bias: u64) -> impl FrameNamer + 'a {
        symbolize::PerlNamer { at: self, memory }
    }

    fn skew(&mut self) {
        self.cop_line += 4;
    }
}
