//! Releases of an interpreter, and their offsets with no guest.

mod gaps;
mod reading;
mod release;
mod series;
mod specs;
mod table;

pub use gaps::lacking;
pub use reading::{Reading, Wish};
pub use release::Release;
pub use series::{exit_after, read_each};
pub use specs::{SPECS, is_a_spec, of_spec, of_specs};
pub use table::{Fields, Table, Version};
