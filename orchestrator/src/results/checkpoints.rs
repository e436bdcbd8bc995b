//! Writes `results.json` as cells finish, so that a run that is killed keeps them.

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use super::{folder::write_json, run::Results};

/// The file grows with the run. After a write comes a pause of this many times its length.
const PAUSE: u32 = 20;

#[derive(Debug)]
pub struct Checkpoints {
    path: PathBuf,
    unfinished: usize,
    due: Instant,
}

impl Checkpoints {
    pub fn new(out: &Path, cells: usize) -> Self {
        Self {
            path: Results::path(out),
            unfinished: cells,
            due: Instant::now(),
        }
    }

    pub fn after_a_cell(&mut self, results: &Results) {
        self.unfinished -= 1;
        let started = Instant::now();
        if self.unfinished > 0 && started >= self.due {
            // The run writes it once more at its end, and then reports a failure.
            let _ = write_json(&self.path, results);
            self.due = Instant::now() + PAUSE * started.elapsed();
        }
    }
}
