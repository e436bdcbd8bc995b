//! An interpreter together with its libc: all that a blueprint is made from.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{InspectError, Inspection, Loaded, Root, findings::Findings, libc::Libc};
use crate::{
    Arch, Blueprint, Runtime,
    elf::{self, Binary},
    eval::Image,
};

const MAX_FILES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub runtime: Runtime,
    /// Which of the files holds the interpreter.
    pub module: usize,
    /// With those of the libc's facts that a way uses.
    pub inspection: Inspection,
    /// The facts that a stack cannot be right without.
    pub walked: BTreeSet<String>,
    pub blueprint: Blueprint,
}

impl Program {
    /// `files` are those of one process, in the order in which they define symbols.
    pub fn of(files: &[Loaded]) -> Result<Self, InspectError> {
        let found = files.iter().enumerate().find_map(|(index, file)| {
            let binary = Binary::parse(&file.bytes).ok()?;
            Some((index, super::runtime_of(&binary)?, binary))
        });
        let (module, runtime, binary) = found.ok_or(InspectError::NoInterpreter)?;
        let mut findings = Findings::new(&binary);
        let mut draft = super::draft(runtime, &mut findings)?;
        for lead in &draft.leads {
            draft
                .blueprint
                .ways
                .extend(lead.ways(&mut findings, &Libc { files })?);
        }
        let Findings {
            facts,
            code,
            walked,
            ..
        } = findings;
        let (kind, version, arch) = (runtime.name(), Some(draft.version), binary.arch());
        let inspection = Inspection {
            kind,
            version,
            arch,
            facts,
            code,
        };
        Ok(Self {
            runtime,
            module,
            inspection,
            walked,
            blueprint: draft.blueprint,
        })
    }
}

pub fn holds_interpreter(bytes: &[u8]) -> bool {
    Binary::parse(bytes).is_ok_and(|binary| super::runtime_of(&binary).is_some())
}

/// What starting a program loads, each file with the name that it is asked for by.
#[derive(Debug)]
pub struct Dependencies {
    /// The program first, then its loader if it has one.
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
    while let Some((_, file)) = found
        .files
        .get(next)
        .filter(|_| found.files.len() < MAX_FILES)
    {
        let binary = Binary::parse(&file.bytes).ok();
        let libraries = binary.map(|binary| {
            elf::libraries(root, &file.path, &binary, opens, |name| {
                named.insert(name.into())
            })
        });
        for (name, library) in libraries.into_iter().flatten() {
            match library {
                Some(library)
                    if found
                        .files
                        .iter()
                        .all(|(_, known)| known.path != library.path) =>
                {
                    found.files.push((name, library))
                }
                Some(_) => {}
                None => found.missing.push(name),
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

/// Whether [`Program::of`] has a use for this file: it holds an interpreter, or a part of a libc.
pub fn is_part_of_program(bytes: &[u8]) -> bool {
    Binary::parse(bytes)
        .is_ok_and(|binary| super::runtime_of(&binary).is_some() || Libc::includes(&binary))
}
