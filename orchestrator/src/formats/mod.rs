//! The file formats of profiles.

mod collapsed;
mod pprof;
mod speedscope;

use std::{collections::BTreeMap, io, path::Path};

use stackproof_profiler::Frame;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub title: String,
    pub hertz: u32,
    /// How often each stack was seen. The outermost frame is first.
    pub stacks: BTreeMap<Vec<Frame>, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Collapsed,
    Pprof,
    Speedscope,
    Flamegraph,
}

impl Format {
    pub fn of_name(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("svg") => Self::Flamegraph,
            Some("json") => Self::Speedscope,
            Some("pprof" | "pb" | "gz") => Self::Pprof,
            _ => Self::Collapsed,
        }
    }

    pub fn write(self, profile: &Profile) -> io::Result<Vec<u8>> {
        match self {
            Self::Collapsed => Ok(collapsed::write(profile).into()),
            Self::Pprof => pprof::write(profile),
            Self::Speedscope => speedscope::write(profile),
            Self::Flamegraph => flame_graph(profile),
        }
    }
}

impl Profile {
    pub fn samples(&self) -> u64 {
        self.stacks.values().sum()
    }

    fn period_nanoseconds(&self) -> u64 {
        1_000_000_000 / u64::from(self.hertz.max(1))
    }
}

fn flame_graph(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut options = inferno::flamegraph::Options::default();
    options.title = crate::output::printable(&profile.title);
    // So that a function has the same colour in every graph.
    options.hash = true;
    let mut svg = Vec::new();
    inferno::flamegraph::from_lines(&mut options, collapsed::write(profile).lines(), &mut svg)?;
    Ok(svg)
}
