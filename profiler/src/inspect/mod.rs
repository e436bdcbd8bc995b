//! Finds a binary's facts, and plans how to sample the program that it is part of.

mod dependencies;
mod error;
mod file_truth;
mod inspection;
mod mutants;
mod names;
mod program;
mod unusable;
mod watch;

pub use crate::elf::{ElfError, Loaded, Root, arch_of, blank_unread_dwarf, read_file, strip};
pub use crate::eval::{Decoding, decode};
pub use crate::extract::{CodeLayout, ExtractError, TrueValue};
pub use dependencies::{Dependencies, dependencies, loaded_files};
pub use error::InspectError;
pub use file_truth::{FileTruth, missing_build_id, true_values};
pub use inspection::{Inspection, inspect};
pub use mutants::Mutant;
pub use names::{fact_names, field_names, is_fact, names_near};
pub use program::{Program, Role, holds_interpreter, runtime_in};
pub use watch::{WHOLE_STRUCT, not_watched, watch};
