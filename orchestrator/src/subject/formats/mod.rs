//! Reads the profiles that subjects write.

mod budget;
mod collapsed;
mod cpuprofile;
mod dialect;
mod gzip;
mod labels;
mod mojo;
mod otlp;
mod perf;
mod pprof;
mod pystack;
mod speedscope;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::dialect::Hints;
pub(super) use self::{
    dialect::{KERNEL_FILE, NATIVE_FILE, NO_FILE, UnknownDialect},
    gzip::gunzip,
};
use crate::judge::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Collapsed,
    /// Austin's binary format, or the text that it wrote to 3.7.
    Austin,
    Speedscope,
    Pprof,
    /// What `perf script` prints.
    Perf,
    Pystack,
    /// The JSON of V8's CPU profiler.
    Cpuprofile,
    /// OpenTelemetry's profiles, as they came to the collector.
    Otlp,
}

impl OutputFormat {
    #[cfg(any(fuzzing, test))]
    pub const ALL: [Self; 8] = [
        Self::Collapsed,
        Self::Austin,
        Self::Speedscope,
        Self::Pprof,
        Self::Perf,
        Self::Pystack,
        Self::Cpuprofile,
        Self::Otlp,
    ];

    /// What its reader normalises, as a report lists it.
    pub fn conventions(self) -> &'static [&'static str] {
        match self {
            Self::Otlp => &otlp::CONVENTIONS,
            _ => &[],
        }
    }

    /// Any format may come in gzip.
    pub fn read(self, bytes: &[u8], hints: Hints<'_>) -> Result<Vec<Sample>> {
        let bytes = gunzip(bytes)?;
        let text = || String::from_utf8_lossy(&bytes);
        let mut samples = match self {
            Self::Collapsed => collapsed::read(&text(), hints),
            Self::Austin if bytes.starts_with(mojo::MAGIC) => mojo::read(&bytes),
            Self::Austin => collapsed::read_austin(&text()),
            Self::Speedscope => speedscope::read(&bytes),
            Self::Pprof => pprof::read(&bytes, hints),
            Self::Perf => perf::read(&text()),
            Self::Pystack => pystack::read(&text()),
            Self::Cpuprofile => cpuprofile::read(&bytes),
            Self::Otlp => otlp::read(&bytes, hints),
        }?;
        samples.iter_mut().for_each(labels::take);
        Ok(samples)
    }
}
