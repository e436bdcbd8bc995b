//! Finds the files that a program loads, without running it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{error::InspectError, program::holds_interpreter};
use crate::{
    Arch,
    elf::{self, Binary, Loaded, Root},
    eval::Image,
};

const MAX_FILES: usize = 64;

/// What starting a program loads, each file with the name that it is asked for by.
#[derive(Debug)]
pub struct Dependencies {
    /// The program comes first, then its loader if it has one, then the libraries.
    pub files: Vec<(PathBuf, Loaded)>,
    pub missing: Vec<PathBuf>,
    pub arch: Arch,
}

/// `opens` is a library that the program loads only once it runs.
pub fn dependencies(
    root: &dyn Root,
    program: Loaded,
    opens: Option<&Path>,
) -> Result<Dependencies, InspectError> {
    let arch = Binary::parse(&program.bytes)?.arch();
    let mut found = Dependencies {
        files: vec![(program.path.clone(), program)],
        missing: Vec::new(),
        arch,
    };
    let mut named: BTreeSet<PathBuf> = BTreeSet::new();
    let mut next = 0;
    while next < found.files.len() && found.files.len() < MAX_FILES {
        let (_, file) = &found.files[next];
        let binary = Binary::parse(&file.bytes).ok();
        let libraries = binary.map(|binary| {
            elf::libraries(root, &file.path, &binary, opens, |name| {
                named.insert(name.into())
            })
        });
        for (name, library) in libraries.into_iter().flatten() {
            let Some(library) = library else {
                found.missing.push(name);
                continue;
            };
            if found
                .files
                .iter()
                .all(|(_, known)| known.path != library.path)
            {
                found.files.push((name, library));
            }
        }
        next += 1;
    }
    Ok(found)
}

/// The files of [`dependencies`], unless the interpreter may be in one that is missing.
pub fn loaded_files(
    root: &dyn Root,
    program: Loaded,
    opens: Option<&Path>,
) -> Result<Vec<Loaded>, InspectError> {
    let Dependencies { files, missing, .. } = dependencies(root, program, opens)?;
    if missing.is_empty() || files.iter().any(|(_, file)| holds_interpreter(&file.bytes)) {
        return Ok(files.into_iter().map(|(_, file)| file).collect());
    }
    let names: Vec<_> = missing
        .iter()
        .map(|name| name.display().to_string())
        .collect();
    Err(InspectError::LibraryMissing(
        names.join(" or ").escape_debug().to_string(),
    ))
}
