//! What programs and profilers alike add to a build's root filesystem: folders, wheels and packages.

mod build;
mod folder;

pub use build::{Build, check_requirements};
pub use folder::Folder;
