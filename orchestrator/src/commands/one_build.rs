//! The one build that `inspect` or `diff` is given: a file, or a spec.

use std::path::Path;

use anyhow::{Result, bail};
use stackproof_profiler::Arch;

use super::{inputs::open_cache, watching::Watching};
use crate::{
    output::warn,
    releases::{self, Reading, Wish},
    survey::file::Located,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The architecture of a spec's release
    #[arg(long, default_value_t = Arch::HOST)]
    arch: Arch,
    /// Download nothing
    #[arg(long)]
    offline: bool,
}

impl Args {
    pub fn read(&self, word: &Path, watching: &mut Watching) -> Result<Reading> {
        let reading = if releases::is_a_spec(word) {
            self.read_spec(&word.to_string_lossy(), watching)?
        } else {
            Reading::of(&Located::at(word)?, &watching.names)?
        };
        watching.note(&reading);
        reading.note.iter().for_each(warn);
        Ok(reading)
    }

    fn read_spec(&self, spec: &str, watching: &Watching) -> Result<Reading> {
        let cache = open_cache(self.offline)?;
        let wish = Wish {
            arch: self.arch,
            watch: watching.names.clone(),
            headers: false,
        };
        match &releases::of_spec(&cache, spec, self.arch)?[..] {
            [first, .., last] => bail!(
                "`{spec}` is more than one release, from {} to {}; name one, or use `sweep`",
                first.label,
                last.label
            ),
            one => Reading::of_release(&one[0], &cache, &wish),
        }
    }
}
