//! The reader for PHP, from 7.4.
//!
//! # From a thread to its executor
//!
//! The thread state is the struct `executor_globals`. In an ordinary build it is a global. In a
//! thread-safe one (ZTS) each thread has a block of all such structs, to which a thread-local and a
//! pthread key lead. The global `executor_globals_offset` says where in the block this one lies.
//!
//! # From the executor to its frames
//!
//! A frame is a `zend_execute_data`, and frames form a list from the innermost outwards. A function
//! that is written in C has a frame too.
//!
//! ```text
//! executor_globals ──▶ frame ──prev_execute_data──▶ frame ──▶ null
//!                        │ func          │ opline
//!                        ▼               ▼
//!                   zend_function     zend_op ──▶ lineno
//! ```
//!
//! A frame with no function is a placeholder. Under `yield from`, one such frame stands for all the
//! generators that wait for the running one. It has the outermost of them as its object, and each
//! points to the one that it waits for. So `walk.rs` meets those frames from the outside in, and
//! marks them for `symbolize.rs` to turn round.
//!
//! From 8.4 some small functions in C are called with no frame. If one of them calls back, its
//! caller's instruction says which it is.
//!
//! # From a frame to a name
//!
//! A function has a name, a class and a file, which are `zend_string`s. The code of a file or of an
//! `eval` has no name, and is called `{main}`. The VM keeps its position in a register, and stores it
//! in the frame only before it calls or may fail. So the innermost frame's line is that of the last
//! such instruction, or the function's first. OPcache's JIT keeps the same frames.
//!
//! # Where the offsets come from
//!
//! That of the innermost frame is decoded from the code, and the others are in `table.rs`.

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
pub(super) use layout::PhpLayout;

impl Reader for PhpLayout {
    const NAME: &str = "php";
    const BPF_PROGRAM: &str = "walk_php";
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
        symbolize::PhpNamer { at: self, memory }
    }

    fn skew(&mut self) {
        self.function_file += 8;
    }
}
