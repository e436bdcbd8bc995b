//! Where goldens lie, and how they are read and written.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use stackproof_profiler::Value;

use super::Golden;
use crate::{
    matrix::Cell,
    yaml::{self, Document},
};

/// The folder of the kernels' goldens, beside those of the distros.
pub const KERNELS: &str = "kernels";

const HEADING: &str = "# Written by `stackproof bless` from a run that agreed with truth.\n";

#[derive(Clone, Debug)]
pub struct Store(pub PathBuf);

impl Store {
    pub fn build_path(&self, cell: &Cell) -> PathBuf {
        self.0.join(format!("{}/{}/{}.yaml", cell.distro, cell.build, cell.arch))
    }

    pub fn kernel_path(&self, cell: &Cell) -> Option<PathBuf> {
        cell.venue.kernel().map(|kernel| self.0.join(format!("{KERNELS}/{kernel}/{}.yaml", cell.arch)))
    }
}

impl Golden {
    pub fn read(path: &Path) -> Result<Option<Self>, yaml::Error> {
        match Document::read(path) {
            Err(error) if error.is_not_found() => Ok(None),
            document => document?.parse().map(Self::with_numbers_unquoted).map(Some),
        }
    }

    /// A quoted `"72"` would otherwise drift to `72`.
    fn with_numbers_unquoted(mut self) -> Self {
        for value in self.facts.values_mut() {
            if let Ok(number) = value.to_string().parse() {
                *value = Value::Number(number);
            }
        }
        self
    }

    /// By rename, so that a kill leaves the old file or the new one.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let text = serde_yaml::to_string(self).map_err(io::Error::other)?;
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        write!(file, "{HEADING}{text}")?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
