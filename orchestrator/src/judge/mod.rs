//! Evidence and goldens in, verdict out. Nothing here reads a file or a clock.

pub mod guest;
mod stacks;
