//! One file for each command, and the paths that all of them take.

pub mod bisect;
pub mod bless;
pub mod cache;
pub mod check;
pub mod decode;
pub mod diff;
pub mod doctor;
pub mod hooks;
pub mod init;
mod inputs;
pub mod inspect;
pub mod list;
mod one_build;
mod protected;
pub mod record;
pub mod replay;
pub mod report;
pub mod run;
pub mod shell;
pub mod sweep;
pub mod update;
mod watching;

use std::{
    path::{Path, PathBuf},
    sync::Once,
};

use anyhow::bail;
use stackproof_images::{Cache, Pins};
use tokio::sync::Semaphore;

use crate::{
    backend::{InjectedFault, qemu::AcceleratorChoice},
    golden::Store,
    matrix::Matrix,
    output::warn,
    pipeline::Pipeline,
    text::quoted,
};
use protected::Protected;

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
                static SAID: Once = Once::new();
                let message = "there is no matrix.yaml here, so this is stackproof's own; \
                               `stackproof init` writes one";
                SAID.call_once(|| warn(message));
                Ok(Matrix::built_in(self.matrix_path())?)
            }
            Err(error) if error.is_not_found() => {
                let advice = "run stackproof in the folder that has the matrix";
                bail!("{error}; {advice}, or give --matrix FILE")
            }
            matrix => Ok(matrix?),
        }
    }

    fn goldens(&self, matrix: &Matrix) -> Store {
        static SAID: Once = Once::new();
        let Some(folder) = &self.golden else {
            return Store(matrix.golden.clone());
        };
        if !folder.is_dir() {
            let message = format!(
                "warning: --golden {}: there is no such folder, so no cell has a golden",
                folder.display()
            );
            SAID.call_once(|| warn(message));
        }
        Store(folder.clone())
    }

    /// The matrix and its lock. The lock beside the matrix is protected even if `--lock` names
    /// another.
    fn protected(&self) -> Protected {
        let mut protected = Protected::default();
        protected.add("the matrix", [self.matrix_path()]);
        protected.add(
            "the lock",
            [self.lock_path(), self.matrix_path().with_extension("lock")],
        );
        protected
    }

    fn pipeline(&self, matrix: Matrix, cache: Cache) -> anyhow::Result<Pipeline> {
        Ok(Pipeline {
            cache,
            goldens: self.goldens(&matrix),
            lock_path: self.lock_path(),
            lock: Pins::new(),
            out: self.out().to_owned(),
            timeouts: matrix.timeouts,
            memory: matrix.memory,
            guest_slots: Semaphore::new(1),
            repeats: 1,
            reuses: false,
            cold_boot: false,
            accelerator: AcceleratorChoice::Auto,
            fault: InjectedFault::from_env()?,
            known: matrix.known,
            always_capture: false,
            dumps_cores: false,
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
        let mut line = vec!["stackproof".to_owned()];
        line.extend(words.into_iter().map(|word| quoted(&word)));
        for (flag, path) in paths {
            if let Some(path) = path {
                line.extend([flag.to_owned(), quoted(&path.to_string_lossy())]);
            }
        }
        line.join(" ")
    }
}
