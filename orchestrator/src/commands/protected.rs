//! Keeps a command from writing over a file that it reads, by whatever path it is reached.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail};

use crate::{
    files,
    golden::Store,
    matrix::{Cell, Matrix},
};

pub const ANOTHER_OUT: &str = "give another folder with --out";

/// The files that must not be written. Each is known by its resolved path, and has a description.
#[derive(Debug, Default)]
pub struct Protected(BTreeMap<PathBuf, String>);

impl Protected {
    /// `role` comes before the path in a message, as in `the lock matrix.lock`.
    pub fn add(&mut self, role: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = path.as_ref();
            let description = format!("{role} {}", path.display());
            self.0.entry(files::resolved(path)).or_insert(description);
        }
    }

    /// Adds the files that a run of these cells reads beside the matrix and its lock.
    pub fn add_inputs_of(&mut self, matrix: &Matrix, goldens: &Store, cells: &[Cell]) {
        self.add("the matrix's file", matrix.files());
        self.add("the golden", goldens.files());
        for subject in cells.iter().flat_map(|cell| &cell.subjects) {
            self.add("the profiler", subject.binaries.values());
        }
    }

    /// Refuses if one of `outputs` is protected.
    pub fn check(
        &self,
        outputs: impl IntoIterator<Item = impl AsRef<Path>>,
        advice: &str,
    ) -> Result<()> {
        for output in outputs {
            let output = output.as_ref();
            if let Some(input) = self.0.get(&files::resolved(output)) {
                bail!(
                    "writing {} would replace {input}; {advice}",
                    output.display()
                );
            }
        }
        Ok(())
    }
}
