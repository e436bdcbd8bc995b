//! Reads ELF files, which are untrusted.

mod binary;
mod debug_files;
mod dwarf;
mod identify;
mod loader;
mod slots;
mod strip;
mod unwind;

pub(crate) use binary::{Binary, symbols};
pub(crate) use debug_files::DebugFiles;
pub(crate) use dwarf::Dwarf;
pub use identify::{ElfError, arch as arch_of};
pub use loader::{Loaded, Root, read_file};
pub use strip::{blank_unread_dwarf, strip};
pub(crate) use {loader::libraries, unwind::UnwindTable};
