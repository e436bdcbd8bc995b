//! The survey: what the host can learn of a build and of a kernel without running them.

mod build;
mod debuginfo;
pub mod file;
pub mod hooks;
mod interpreter;
mod kernel;
pub mod misspelt;
mod native;
mod outcome;
mod root;
mod setup;

pub use build::{SurveyedBuild, command_on_host, loaded_files, survey_build};
pub use debuginfo::with_fetched_dwarf;
pub use kernel::{KernelSurvey, survey_kernel};
pub use native::{LIBC_TABLE, PROGRAM_TABLE};
pub use outcome::{Survey, SurveyError};
pub use setup::Setup;
