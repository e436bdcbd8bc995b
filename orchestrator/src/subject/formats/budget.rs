//! Bounds the frames that a reader makes. Formats that share frames can say far more than their
//! size.

use anyhow::{Result, ensure};
use stackproof_profiler::Frame;

/// The limit for all samples of one output together. A long name counts as several frames.
const MAX_FRAMES: usize = 2_000_000;
const BYTES_PER_FRAME: usize = 128;
const MAX_NAME_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Budget {
    spent: usize,
}

impl Budget {
    /// Counts work that is worth this many frames.
    pub fn spend(&mut self, frames: usize) -> Result<()> {
        self.spent += frames;
        ensure!(
            self.spent <= MAX_FRAMES,
            "it holds more than {MAX_FRAMES} frames"
        );
        Ok(())
    }

    pub fn frame(&mut self, function: &str, file: Option<&str>, line: u64) -> Result<Frame> {
        self.spend(1 + (function.len() + file.map_or(0, str::len)) / BYTES_PER_FRAME)?;
        ensure!(
            function.len() <= MAX_NAME_BYTES,
            "it holds a name of over {MAX_NAME_BYTES} bytes"
        );
        Ok(Frame {
            function: function.into(),
            file: file.filter(|file| !file.is_empty()).map(String::from),
            line: line.try_into().unwrap_or(0),
        })
    }
}
