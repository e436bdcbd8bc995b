//! Reads the profiles that subjects write.

mod budget;
mod lines;
mod pprof;
mod speedscope;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::Deserialize;

use crate::judge::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Collapsed,
    /// Austin's text format.
    Austin,
    Speedscope,
    Pprof,
}

impl OutputFormat {
    pub fn read(self, bytes: &[u8]) -> Result<Vec<Sample>> {
        let mut samples = match self {
            Self::Collapsed => lines::read_collapsed(&String::from_utf8_lossy(bytes)),
            Self::Austin => lines::read_austin(&String::from_utf8_lossy(bytes)),
            Self::Speedscope => speedscope::read(bytes),
            Self::Pprof => pprof::read(bytes),
        }?;
        samples.iter_mut().for_each(take_thread_label);
        Ok(samples)
    }
}

/// py-spy writes `thread (ID): NAME` as the outermost frame.
fn take_thread_label(sample: &mut Sample) {
    let outermost = sample.stack.frames.first();
    if let Some(label) = outermost.and_then(|frame| frame.function.strip_prefix("thread (")) {
        sample.thread_name = label.split_once("): ").map(|(_, name)| name.into());
        sample.stack.frames.remove(0);
    }
}
