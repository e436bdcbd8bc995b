//! Inspects a file that the user names, wherever it lies.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use stackproof_images::Tree;
use stackproof_profiler::inspect::{self, InspectError, Inspection, Loaded, Root};

/// A file with what lies around it.
#[derive(Debug)]
pub struct Located {
    /// The file that was named, or the library with the interpreter that it loads.
    pub module: Loaded,
    pub surroundings: Surroundings,
}

#[derive(Debug)]
pub struct Inspected {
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

impl Located {
    pub fn at(path: &Path) -> anyhow::Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let bytes = inspect::read_file(path).with_context(unreadable)?;
        let real_path = path.canonicalize().with_context(unreadable)?;
        let surroundings = Surroundings::of(&real_path);
        let mut module = Loaded {
            path: path.into(),
            bytes,
        };
        // Only a program that holds nothing of its own stands for the library that it loads.
        if !inspect::holds_interpreter(&module.bytes)
            && let Err(InspectError::NoInterpreter) = inspect::inspect(&module.bytes)
        {
            module.path = real_path;
            module = library(module, &surroundings).map_err(|error| Uninspectable {
                path: path.into(),
                error,
            })?;
        }
        Ok(Self {
            module,
            surroundings,
        })
    }

    pub fn inspect(&self) -> Result<Inspected, Uninspectable> {
        let Loaded { path, bytes } = &self.module;
        let inspection = match inspect::inspect(bytes) {
            Err(InspectError::Elf(error)) => {
                let kernel = stackproof_images::unpack_kernel(bytes)
                    .ok()
                    .filter(|image| image != bytes);
                kernel.map_or(Err(error.into()), |image| inspect::inspect(&image))
            }
            inspection => inspection,
        };
        let path = path.clone();
        match inspection {
            Ok(inspection) => Ok(Inspected { path, inspection }),
            Err(error) => Err(Uninspectable { path, error }),
        }
    }
}

fn library(executable: Loaded, root: &Surroundings) -> Result<Loaded, InspectError> {
    let files = inspect::loaded_files(root, executable, None)?;
    files
        .into_iter()
        .find(|file| inspect::holds_interpreter(&file.bytes))
        .ok_or(InspectError::NoInterpreter)
}

/// The executable may lie in an unpacked image, so each folder above it is tried as the root,
/// nearest first.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub trees: Vec<Tree>,
    /// The file that the interpreter's headers were compiled to.
    pub headers: Option<PathBuf>,
}

impl Surroundings {
    pub fn of(file: &Path) -> Self {
        Self {
            trees: file.ancestors().skip(1).map(Tree::at).collect(),
            headers: None,
        }
    }
}

impl Root for Surroundings {
    fn headers(&self) -> Option<Vec<u8>> {
        inspect::read_file(self.headers.as_ref()?).ok()
    }

    fn load(&self, path: &Path) -> Option<Loaded> {
        self.trees.iter().find_map(|tree| {
            let file = super::root::load(tree, path)?;
            Some(Loaded {
                path: tree.host_path(&file.path).ok()?,
                ..file
            })
        })
    }
}
