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

/// What another profiler may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Input {
    Collapsed,
    /// Collapsed stacks with Austin's frames, and one sample a line.
    Austin,
    Speedscope,
    Pprof,
}

/// Samples that are alike, as a file has them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seen {
    pub thread: Option<String>,
    /// Outermost first.
    pub frames: Vec<Frame>,
    pub count: u64,
}

/// Of all samples together. Formats that share frames can say far more than their size.
const MAX_FRAMES: usize = 2_000_000;
const MAX_NAME_BYTES: usize = 1024;

impl Input {
    pub fn read(self, bytes: &[u8]) -> anyhow::Result<Vec<Seen>> {
        let mut all = match self {
            Self::Collapsed | Self::Austin => {
                collapsed::read(&String::from_utf8_lossy(bytes), self == Self::Austin)
            }
            Self::Speedscope => speedscope::read(bytes),
            Self::Pprof => pprof::read(bytes),
        }?;
        all.iter_mut().for_each(Seen::lift_thread);
        Ok(all)
    }
}

impl Seen {
    /// py-spy writes `thread (ID): NAME` as the outermost frame.
    fn lift_thread(&mut self) {
        if let Some(rest) = self
            .frames
            .first()
            .and_then(|frame| frame.function.strip_prefix("thread ("))
        {
            self.thread = rest.split_once("): ").map(|(_, name)| name.into());
            self.frames.remove(0);
        }
    }
}

/// Counts the frames that a reader makes.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    fn frame(&mut self, function: &str, file: Option<&str>, line: u64) -> anyhow::Result<Frame> {
        self.0 += 1 + (function.len() + file.map_or(0, str::len)) / 128;
        anyhow::ensure!(
            self.0 <= MAX_FRAMES && function.len() <= MAX_NAME_BYTES,
            "it holds more than {MAX_FRAMES} frames, or a name of over {MAX_NAME_BYTES} bytes"
        );
        Ok(Frame {
            function: function.into(),
            file: file.filter(|file| !file.is_empty()).map(String::from),
            line: line.try_into().unwrap_or(0),
        })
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

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn example() -> Profile {
        let frames = vec![
            Frame {
                function: "block in <main>".into(),
                file: Some("my (1).rb".into()),
                line: 9,
            },
            Frame::named("each"),
        ];
        Profile {
            title: String::new(),
            hertz: 100,
            stacks: [(frames, 3)].into(),
        }
    }

    const PAIRS: [(Format, Input); 3] = [
        (Format::Collapsed, Input::Collapsed),
        (Format::Speedscope, Input::Speedscope),
        (Format::Pprof, Input::Pprof),
    ];

    #[test]
    fn what_record_writes_is_read_back() {
        for (format, input) in PAIRS {
            let seen = input.read(&format.write(&example()).unwrap()).unwrap();
            let mut stacks = BTreeMap::new();
            seen.into_iter()
                .for_each(|seen| *stacks.entry(seen.frames).or_default() += seen.count);
            assert_eq!(stacks, example().stacks, "{format:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn damaged_output_gives_an_error_or_few_samples(
            edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
        ) {
            for (format, input) in PAIRS.into_iter().chain([(Format::Collapsed, Input::Austin)]) {
                let mut bytes = pprof::gunzip(&format.write(&example()).unwrap()).unwrap();
                edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
                prop_assert!(input.read(&bytes).map_or(0, |seen| seen.len()) <= 8);
            }
        }
    }
}
