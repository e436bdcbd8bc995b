//! Subjects: other people's profilers under test.
//!
//! `entry` and `layers` read how the matrix or an adapter describes one, and `installing` puts it
//! into a guest. What it wrote there goes through `formats` and `conventions`, and reaches the judge as the same
//! samples that our own profiler gives.

mod choice;
mod conventions;
mod converting;
mod description;
mod entry;
mod executable;
mod formats;
mod installing;
mod layers;
mod outputs;
mod reading;
mod releases;
mod remarks;
#[cfg(test)]
mod tests;
mod words;

pub use choice::{Choice, OWN_PROFILER, SubjectEntries};
pub use converting::convert;
pub use description::Subject;
#[cfg(any(fuzzing, test))]
pub use formats::{Hints, OutputFormat};
pub use installing::{Destination, Installed, install};
pub use outputs::{judge, version};
pub use reading::Reading;
