//! Subjects: other people's profilers under test.
//!
//! `entry` reads how the matrix or an adapter describes one, and `packing` gathers its files for a
//! guest. What it wrote there goes through `formats` and `conventions`, and reaches the judge as
//! the same samples that our own profiler gives.

mod choice;
mod conventions;
mod description;
mod entry;
mod formats;
mod outputs;
mod packing;
#[cfg(test)]
mod tests;

pub use choice::{Choice, OWN_PROFILER, SubjectEntries};
pub use description::Subject;
#[cfg(any(fuzzing, test))]
pub use formats::OutputFormat;
pub use outputs::{judge, version};
pub use packing::pack;
