//! One file for each command, and the paths that all of them take.

pub mod bisect;
pub mod bless;
pub mod cache;
pub mod decode;
pub mod diff;
pub mod doctor;
pub mod hooks;
pub mod init;
mod inputs;
pub mod inspect;
pub mod list;
pub mod record;
pub mod replay;
pub mod report;
pub mod run;
pub mod shell;
pub mod sweep;
pub mod update;

use std::path::{Path, PathBuf};

use anyhow::bail;
use stackproof_images::Cache;
use tokio::sync::Semaphore;

use crate::{
    backend::InjectedFault, golden::Store, matrix::Matrix, output::warn, pipeline::Pipeline,
};

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Paths")]
pub struct Paths {
    /// What to test [default: matrix.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    matrix: Option<PathBuf>,
    /// The lock [default: the matrix's path, ending in .lock]
    #[arg(long, global = true, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// The goldens [default: the matrix's `golden`]
    #[arg(long, global = true, value_name = "DIR")]
    golden: Option<PathBuf>,
    /// Where results go [default: results]
    #[arg(long, global = true, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Paths {
    fn matrix_path(&self) -> &Path {
        self.matrix.as_deref().unwrap_or("matrix.yaml".as_ref())
    }

    fn lock_path(&self) -> PathBuf {
        self.lock
            .clone()
            .unwrap_or_else(|| self.matrix_path().with_extension("lock"))
    }

    fn matrix(&self) -> anyhow::Result<Matrix> {
        match Matrix::load(self.matrix_path()) {
            Err(error) if error.is_not_found() && self.matrix.is_none() => {
                static SAID: std::sync::Once = std::sync::Once::new();
                SAID.call_once(|| warn("there is no matrix.yaml here, so this is stackproof's own; `stackproof init` writes one"));
                Ok(Matrix::built_in(self.matrix_path())?)
            }
            Err(error) if error.is_not_found() => {
                bail!(
                    "{error}; run stackproof in the folder that has the matrix, or give --matrix FILE"
                )
            }
            matrix => Ok(matrix?),
        }
    }

    fn goldens(&self, matrix: &Matrix) -> Store {
        Store(self.golden.as_ref().unwrap_or(&matrix.golden).clone())
    }

    fn pipeline(&self, matrix: Matrix, cache: Cache) -> anyhow::Result<Pipeline> {
        let (goldens, out, fault) = (
            self.goldens(&matrix),
            self.out().to_owned(),
            InjectedFault::from_env()?,
        );
        Ok(Pipeline {
            cache,
            goldens,
            out,
            timeouts: matrix.timeouts,
            memory: matrix.memory,
            guest_slots: Semaphore::new(1),
            cold_boot: false,
            fault,
            known: matrix.known,
            always_capture: false,
            terminal: None,
        })
    }

    fn out(&self) -> &Path {
        self.out.as_deref().unwrap_or("results".as_ref())
    }

    /// A command to paste into a shell: `words`, and then the paths that this one was given.
    fn command_line(&self, words: impl IntoIterator<Item = String>) -> String {
        let paths = [
            ("--matrix", &self.matrix),
            ("--lock", &self.lock),
            ("--golden", &self.golden),
            ("--out", &self.out),
        ];
        let given = paths
            .into_iter()
            .filter_map(|(flag, path)| Some((flag, path.as_ref()?)));
        let flags = given.flat_map(|(flag, path)| [flag.to_owned(), path.display().to_string()]);
        let words: Vec<_> = ["stackproof".to_owned()]
            .into_iter()
            .chain(words)
            .chain(flags)
            .collect();
        words
            .iter()
            .map(|word| crate::text::quoted(word))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
