//! `--watch`, and the matrix's `watch:`, for the commands that read binaries.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Paths;
use crate::{matrix::Matrix, nearest, output::warn, releases::Reading, verdict::Exit};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// Also read a field, as `_ts.interp`; a size, as `_ts`; or a whole struct, as '_ts.*'
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    pub watch: Vec<String>,
}

/// The names that are watched, and which of them no file has had so far.
pub struct Watching {
    pub names: Vec<String>,
    on_the_command_line: Vec<String>,
    never_found: Vec<String>,
    /// The files' own names that are spelt almost as a watched one.
    near: BTreeSet<String>,
}

impl Args {
    pub fn with_those_of_the_matrix(&self, paths: &Paths) -> Result<Watching> {
        let mut names = match Matrix::load(paths.matrix_path()) {
            Ok(matrix) => matrix.watch,
            Err(error) if paths.matrix.is_some() => return Err(error.into()),
            Err(error) if error.is_not_found() => Vec::new(),
            // A file of that name may be another tool's.
            Err(error) => {
                warn(format!(
                    "warning: nothing of the matrix is watched: {error}"
                ));
                Vec::new()
            }
        };
        let bare = |name: &String| name.trim().trim_start_matches("watch.").to_owned();
        let on_the_command_line = Vec::from_iter(self.watch.iter().map(bare));
        names.extend(on_the_command_line.clone());
        let names = Vec::from_iter(BTreeSet::from_iter(names));
        Ok(Watching {
            never_found: names.clone(),
            names,
            on_the_command_line,
            near: BTreeSet::new(),
        })
    }
}

impl Watching {
    pub fn note(&mut self, reading: &Reading) {
        self.never_found
            .retain(|it| reading.not_watched.contains(it));
        let misspelt = reading.misspelt.iter();
        self.near.extend(misspelt.flat_map(|it| it.near.clone()));
    }

    /// Says what was never found. One list in a matrix can serve several runtimes, so only a name
    /// on the command line makes that an error.
    pub fn finish(self) -> Exit {
        let mut exit = Exit::Success;
        for name in &self.never_found {
            let is_asked_for = self.on_the_command_line.contains(name);
            let advice = if self.near.is_empty() {
                "it takes DWARF, headers or `_Py_DebugOffsets` with that name".into()
            } else {
                nearest::advice(name, self.near.iter().map(String::as_str))
            };
            let label = if is_asked_for { "error" } else { "warning" };
            warn(format!("{label}: `{name}` was not watched; {advice}"));
            if is_asked_for {
                exit = Exit::Untested;
            }
        }
        exit
    }
}
