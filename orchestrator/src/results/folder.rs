//! The files under `--out`. Only files with these names are ever replaced or removed.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::Serialize;
use sha2::{Digest, Sha256};
use stackproof_profiler::inspect::read_file;

use crate::files;

const CONSOLE: &str = "console.log";
const CORES: &str = "cores";
const EVIDENCE: &str = "evidence.json";
const GOLDEN: &str = "golden.yaml";
const KERNEL_GOLDEN: &str = "kernel.yaml";
pub(super) const LOCK: &str = "matrix.lock";
const FILES: [&str; 7] = [
    CONSOLE,
    EVIDENCE,
    CellFolder::RESULT,
    CellFolder::CAPTURE,
    GOLDEN,
    KERNEL_GOLDEN,
    LOCK,
];

#[derive(Debug)]
pub struct CellFolder(PathBuf);

impl CellFolder {
    pub const CAPTURE: &str = "capture.json.gz";
    pub const RESULT: &str = "result.json";

    pub fn relative(id: &str) -> PathBuf {
        Path::new("cells").join(id)
    }

    pub fn at(out: &Path, id: &str) -> Self {
        Self(out.join(Self::relative(id)))
    }

    /// Every file that a run may write in the folder.
    pub fn files(&self) -> [PathBuf; FILES.len()] {
        FILES.map(|name| self.0.join(name))
    }

    /// The SHA-256 of each file that `bless` would take, by its name.
    pub fn digests(&self) -> BTreeMap<String, String> {
        let mut digests = BTreeMap::new();
        for name in [GOLDEN, KERNEL_GOLDEN, LOCK] {
            if let Ok(bytes) = read_file(&self.0.join(name)) {
                digests.insert(name.to_owned(), hex::encode(Sha256::digest(bytes)));
            }
        }
        digests
    }

    /// Clears an earlier run's files, which would pass for this run's. `input` is a file that this
    /// run has read, and it stays if it is one of them.
    pub fn prepare(&self, input: Option<&Path>) -> anyhow::Result<()> {
        fs::create_dir_all(&self.0)
            .with_context(|| format!("cannot create {}", self.0.display()))?;
        for path in self.files() {
            if input.is_some_and(|input| files::is_same(input, &path)) {
                continue;
            }
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed.with_context(|| format!("cannot replace {}", path.display()))?,
            }
        }
        let cores = self.cores();
        if cores.exists() {
            fs::remove_dir_all(&cores)
                .with_context(|| format!("cannot replace {}", cores.display()))?;
        }
        Ok(())
    }

    pub fn copy_from(&self, other: &Self) -> anyhow::Result<()> {
        self.prepare(None)?;
        // A link in downloaded results could lead to any file of this machine.
        let is_plain = |name: &&str| {
            other
                .0
                .join(name)
                .symlink_metadata()
                .is_ok_and(|file| file.is_file())
        };
        for name in FILES.into_iter().filter(is_plain) {
            fs::copy(other.0.join(name), self.0.join(name))
                .with_context(|| format!("cannot write in {}", self.0.display()))?;
        }
        Ok(())
    }

    pub fn console(&self) -> PathBuf {
        self.0.join(CONSOLE)
    }

    /// The folder that has one for each core file.
    pub fn cores(&self) -> PathBuf {
        self.0.join(CORES)
    }

    pub fn evidence(&self) -> PathBuf {
        self.0.join(EVIDENCE)
    }

    pub fn result(&self) -> PathBuf {
        self.0.join(Self::RESULT)
    }

    pub fn capture(&self) -> PathBuf {
        self.0.join(Self::CAPTURE)
    }

    /// What `bless` would write for the build and for the kernel, if the cell has proven it.
    pub fn proposals(&self) -> [PathBuf; 2] {
        [GOLDEN, KERNEL_GOLDEN].map(|name| self.0.join(name))
    }

    /// What this cell resolved to.
    pub fn lock(&self) -> PathBuf {
        self.0.join(LOCK)
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    write_with(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(file))
    })
}

pub fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    write_with(path, |file| file.write_all(bytes))
}

fn write_with(
    path: &Path,
    write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    files::replace_with(path, write).with_context(|| {
        format!(
            "cannot write {}; give another folder with --out",
            path.display()
        )
    })
}
