//! Inspects a file that the user names, wherever it lies.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use stackproof_images::Tree;
use stackproof_profiler::inspect::{self, InspectError, Inspection, Loaded, Root};

#[derive(Debug)]
pub struct Inspected {
    /// The file that was named, or the library that it loads.
    pub path: PathBuf,
    pub inspection: Inspection,
}

impl fmt::Display for Inspected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Inspection {
            kind,
            version,
            arch,
            ..
        } = &self.inspection;
        let version = version
            .as_ref()
            .map(|version| format!(" {version}"))
            .unwrap_or_default();
        write!(f, "{} ({kind}{version}, {arch})", self.path.display())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{} {error}", path.display())]
pub struct Uninspectable {
    pub path: PathBuf,
    pub error: InspectError,
}

pub fn inspect(path: &Path) -> anyhow::Result<Inspected> {
    let unreadable = || format!("cannot read {}", path.display());
    let bytes = inspect::read_file(path).with_context(unreadable)?;
    let (path, inspection) = match inspect::inspect(&bytes) {
        Err(InspectError::NoInterpreter) => {
            match library(Loaded {
                path: path.canonicalize().with_context(unreadable)?,
                bytes,
            }) {
                Ok(library) => (library.path, inspect::inspect(&library.bytes)),
                Err(error) => (path.into(), Err(error)),
            }
        }
        Err(InspectError::Elf(error)) => {
            let kernel = stackproof_images::unpack_kernel(&bytes)
                .ok()
                .filter(|image| *image != bytes);
            (
                path.into(),
                kernel.map_or(Err(error.into()), |image| inspect::inspect(&image)),
            )
        }
        inspection => (path.into(), inspection),
    };
    match inspection {
        Ok(inspection) => Ok(Inspected { path, inspection }),
        Err(error) => Err(Uninspectable { path, error }.into()),
    }
}

fn library(executable: Loaded) -> Result<Loaded, InspectError> {
    let root = Surroundings(executable.path.ancestors().skip(1).map(Tree::at).collect());
    let files = inspect::loaded_files(&root, executable, None)?;
    files
        .into_iter()
        .find(|file| inspect::holds_interpreter(&file.bytes))
        .ok_or(InspectError::NoInterpreter)
}

/// The executable may lie in an unpacked image, so each folder above it is tried as the root,
/// nearest first.
pub struct Surroundings(pub Vec<Tree>);

impl Root for Surroundings {
    fn load(&self, path: &Path) -> Option<Loaded> {
        self.0.iter().find_map(|tree| {
            let file = super::root::load(tree, path)?;
            Some(Loaded {
                path: tree.host_path(&file.path).ok()?,
                ..file
            })
        })
    }
}
