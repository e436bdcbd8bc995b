//! The matrix: what is tested. `docs/matrix.md` describes each key.
//!
//! `file` has the keys as they are written, and `load` reads and checks them. A build with all
//! that it inherits is `listed`. `select` turns those into cells.

mod backend_choice;
mod build;
mod cell;
mod definition;
mod expand;
mod file;
mod flaw;
mod image;
mod kernel;
mod known;
mod listed;
mod load;
mod profilers;
mod programs;
mod select;
mod selectors;
mod setup;
mod shard;
mod source;
mod validate;
mod workloads;

pub use backend_choice::BackendChoice;
pub use cell::{Backend, Cell};
pub use file::{Matrix, Timeouts};
pub use known::Known;
pub use profilers::SelectedProfilers;
pub use select::Selection;
pub use selectors::{CellNames, Selectors};
pub use shard::Shard;
pub use source::LIBC;
