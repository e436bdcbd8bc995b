//! What a caller supplies to have steps run without a Docker engine.

use std::io::Write;

use crate::cache::Cache;
use crate::platform::Platform;
use crate::tree::Tree;

#[derive(Clone, Copy, Debug)]
pub struct Steps<'a> {
    pub tree: &'a Tree,
    /// Of two values for one name, the later holds.
    pub env: &'a [(String, String)],
    /// Each is for a `/bin/sh -ec` of its own, as root.
    pub commands: &'a [String],
    pub platform: Platform,
}

pub trait StepRunner {
    /// Runs the commands in a copy of the tree, and writes the files that they leave to `tar`. An
    /// error is shown to the user as it is.
    fn run(
        &self,
        cache: &Cache,
        steps: &Steps<'_>,
        tar: &mut (dyn Write + Send),
    ) -> Result<(), String>;
}
