//! Counts the samples that a profile lacks, or has only in part.

use crate::text::count;

#[derive(Clone, Copy, Debug, Default)]
pub struct Losses {
    /// The kernel could not hand these over, as when its buffer was full.
    pub dropped: u64,
    /// No frame of these could be named.
    pub unreadable: u64,
    /// These are in the profile, with `[unreadable]` in the place of some frames.
    pub incomplete: u64,
    /// These led to no frames, as is right for a thread that runs no interpreted code.
    pub frameless: u64,
}

impl Losses {
    /// One line for each kind that has occurred.
    pub fn lines(self) -> Vec<String> {
        let kinds = [
            (
                self.dropped,
                "lost in the kernel; the shares may be skewed, so lower --hertz",
            ),
            (self.unreadable, "lost, since no frame could be read"),
            (self.incomplete, "kept with an [unreadable] frame"),
            (
                self.frameless,
                "left out, since the thread had no interpreted frames",
            ),
        ];
        let occurred = kinds.into_iter().filter(|&(samples, _)| samples > 0);
        occurred
            .map(|(samples, fate)| format!("{} {fate}", count(samples as usize, "sample")))
            .collect()
    }
}
