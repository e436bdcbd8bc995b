//! What the matrix says of a build, once its keys are resolved.

use std::{collections::BTreeMap, path::PathBuf};

use stackproof_images::{Source, headers::Wanted};

/// What a guest of the build holds, and how its interpreter starts.
#[derive(Clone, Debug)]
pub struct Setup {
    pub source: Source,
    pub command: String,
    /// The interpreter's flags, after those of its language.
    pub flags: Vec<String>,
    /// Whether the interpreter's file loses its symbols before anything but truth reads it.
    pub strip: bool,
    /// The interpreter's library, where the command loads it only once it runs.
    pub library: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Whether the interpreter's headers are compiled, as truth.
    pub headers: Wanted,
    pub watch: Vec<String>,
    pub hooks: Vec<String>,
}
