//! Finds the interpreters in a live process, by what it has mapped.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs::File,
    io::{Read, Seek},
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use anyhow::{Context, Result};
use stackproof_profiler::{
    inspect::{Loaded, Program, Role},
    sampler::Mapping,
};

use crate::survey::file::Uninspectable;

/// No larger file is read to see whether it holds an interpreter.
const MAX_FILE_BYTES: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Interpreter {
    /// The interpreter's file, as the process's maps name it.
    pub module: PathBuf,
    pub program: &'static Program,
}

#[derive(Debug, Default)]
pub(super) struct Found {
    pub interpreters: Vec<Interpreter>,
    /// Each of these sentences tells of a file that holds, or may hold, one more.
    pub doubts: Vec<String>,
}

/// A file's device, its inode and the time of its last change.
type FileId = (u64, u64, i64, i64);

/// Remembers what it has inspected, so that a forked worker is held only for a moment.
#[derive(Debug, Default)]
pub(super) struct Interpreters {
    roles: HashMap<FileId, Role>,
    /// The key is the interpreter's file, followed by those of its libc.
    programs: HashMap<Vec<FileId>, &'static Program>,
}

struct Opened<'a> {
    mapping: &'a Mapping,
    id: FileId,
    file: File,
}

impl Interpreters {
    /// It is an error if the process has interpreters, and none of them can be inspected.
    pub fn among(&mut self, pid: u32, code_files: &[Mapping]) -> Result<Found> {
        let mut found = Found::default();
        let mut modules = Vec::new();
        let mut libc = Vec::new();
        for mapping in code_files {
            let path = mapping.path.display();
            let Some(opened) = Opened::of(pid, mapping) else {
                found.doubts.push(format!("{path} cannot be opened"));
                continue;
            };
            let role = match self.roles.entry(opened.id) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Role::of(&opened.load()?.bytes)),
            };
            match role {
                Role::Interpreter => modules.push(opened),
                Role::Libc => libc.push(opened),
                Role::Unusable(why) => found.doubts.push(format!("{path} {why}")),
                Role::Other => {}
            }
        }
        let mut first_error = None;
        for module in &modules {
            match self.program(module, &libc) {
                Ok(program) => found.interpreters.push(Interpreter {
                    module: module.mapping.path.clone(),
                    program,
                }),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        match first_error {
            Some(error) if found.interpreters.is_empty() => Err(error),
            _ => Ok(found),
        }
    }

    fn program(&mut self, module: &Opened, libc: &[Opened]) -> Result<&'static Program> {
        let files = || [module].into_iter().chain(libc);
        let new = match self.programs.entry(files().map(|file| file.id).collect()) {
            Entry::Occupied(known) => return Ok(known.get()),
            Entry::Vacant(new) => new,
        };
        let loaded = files().map(Opened::load).collect::<Result<Vec<_>>>()?;
        let program = Program::of(&loaded).map_err(|error| Uninspectable {
            path: module.mapping.path.clone(),
            error,
        })?;
        // Targets borrow it until `record` exits, and there is only one for each build.
        Ok(new.insert(Box::leak(Box::new(program))))
    }
}

impl<'a> Opened<'a> {
    fn of(pid: u32, mapping: &'a Mapping) -> Option<Self> {
        let file = mapping.open(pid)?;
        let about = file.metadata().ok()?;
        let id = (about.dev(), about.ino(), about.mtime(), about.mtime_nsec());
        (about.len() <= MAX_FILE_BYTES).then_some(Self { mapping, id, file })
    }

    fn load(&self) -> Result<Loaded> {
        let path = self.mapping.path.clone();
        let mut bytes = Vec::new();
        let mut file = &self.file;
        file.rewind()
            .and_then(|()| file.read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Loaded { path, bytes })
    }
}
