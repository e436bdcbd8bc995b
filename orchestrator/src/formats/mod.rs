//! The file formats that `record` writes.

mod collapsed;
mod pprof;
pub mod pprof_messages;
mod profile;
mod speedscope;

use std::{io, path::Path};

pub use profile::Profile;

use crate::text::printable;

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

fn flame_graph(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut options = inferno::flamegraph::Options::default();
    options.title = printable(&profile.title);
    // So that a function has the same colour in every graph.
    options.hash = true;
    let mut svg = Vec::new();
    let stacks = printable(&collapsed::write(profile));
    inferno::flamegraph::from_lines(&mut options, stacks.lines(), &mut svg)?;
    Ok(svg)
}
