//! The files under `--out`. Only files with these names are ever replaced or removed.

use std::{
    fs::{self, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use serde::Serialize;

use crate::matrix::Cell;

#[derive(Debug)]
pub struct CellFolder(PathBuf);

impl CellFolder {
    pub fn relative(cell: &Cell) -> PathBuf {
        Path::new("cells").join(cell.id())
    }

    pub fn at(out: &Path, relative: &Path) -> Self {
        Self(out.join(relative))
    }

    /// Clears an earlier run's files, which would pass for this run's.
    pub fn prepare(&self) -> anyhow::Result<()> {
        fs::create_dir_all(&self.0).with_context(|| format!("cannot create {}", self.0.display()))?;
        for path in [self.console(), self.evidence(), self.result()] {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed.with_context(|| format!("cannot replace {}", path.display()))?,
            }
        }
        Ok(())
    }

    pub fn console(&self) -> PathBuf {
        self.0.join("console.log")
    }

    pub fn evidence(&self) -> PathBuf {
        self.0.join("evidence.json")
    }

    pub fn result(&self) -> PathBuf {
        self.0.join("result.json")
    }
}

/// By rename, so that a reader never sees half a file.
pub fn write_json(path: &Path, value: &impl Serialize) -> anyhow::Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        let mut writer = BufWriter::new(file);
        serde_json::to_writer_pretty(&mut writer, value)?;
        writeln!(writer)?;
        writer.into_inner()?.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}; give another folder with --out", path.display()))
}
