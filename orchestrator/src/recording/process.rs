//! Finds the interpreter in a live process, by what it has mapped.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use stackproof_profiler::{
    inspect::{self, InspectError, Loaded, Program, read_file},
    sampler::{Mapping, mappings},
};

use crate::survey::file::Uninspectable;

#[derive(Debug)]
pub struct Interpreter {
    /// The interpreter's file, as the process's maps name it.
    pub module: PathBuf,
    pub program: Program,
}

/// A search that can be repeated while a process starts, and that reads each file only once.
#[derive(Debug, Default)]
pub struct Search {
    seen: HashSet<PathBuf>,
    files: Vec<Loaded>,
}

impl Search {
    /// Gives `None` while the process has no interpreter.
    pub fn look(&mut self, pid: u32) -> Result<Option<Interpreter>> {
        let mapped = match mappings(pid) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            mapped => mapped
                .with_context(|| format!("cannot read process {pid}"))
                .map_err(|error| advised(error, "run as the process's owner, or as root"))?,
        };
        // A wrapper that has replaced itself leaves files behind that are no longer its own.
        self.seen
            .retain(|path| mapped.iter().any(|mapping| mapping.path == *path));
        self.files.retain(|file| self.seen.contains(&file.path));
        for mapping in mapped
            .iter()
            .filter(|mapping| mapping.executable && mapping.path.is_absolute())
        {
            if self.seen.insert(mapping.path.clone())
                && let Some(bytes) =
                    read_mapped(pid, mapping).filter(|bytes| inspect::is_part_of_program(bytes))
            {
                self.files.push(Loaded {
                    path: mapping.path.clone(),
                    bytes,
                });
            }
        }
        match Program::of(&self.files) {
            Ok(program) => Ok(Some(Interpreter {
                module: self.files[program.module].path.clone(),
                program,
            })),
            Err(InspectError::NoInterpreter) => Ok(None),
            Err(error) => Err(Uninspectable {
                path: format!("process {pid}").into(),
                error,
            }
            .into()),
        }
    }
}

/// `map_files` has even a file that was deleted or replaced, but only root may open it.
fn read_mapped(pid: u32, mapping: &Mapping) -> Option<Vec<u8>> {
    let process = Path::new("/proc").join(pid.to_string());
    let by_range = process.join(format!(
        "map_files/{:x}-{:x}",
        mapping.range.start, mapping.range.end
    ));
    let by_name = process
        .join("root")
        .join(mapping.path.strip_prefix("/").ok()?);
    let executable = Some(process.join("exe"))
        .filter(|link| link.read_link().is_ok_and(|to| to == mapping.path));
    [by_range]
        .into_iter()
        .chain(executable)
        .chain([by_name])
        .find_map(|path| read_file(&path).ok())
}

/// A process that has ended has no memory, even before its parent has waited for it.
pub fn is_alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/statm")).is_ok_and(|pages| !pages.starts_with("0 "))
}

pub fn has_mapped(pid: u32, file: &Path) -> bool {
    mappings(pid).is_ok_and(|mapped| mapped.iter().any(|mapping| mapping.path == file))
}

pub fn name(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/comm"))
        .unwrap_or_default()
        .trim_end()
        .to_owned()
}

/// Advice on privileges is of no use to root.
pub(super) fn advised(error: anyhow::Error, advice: &'static str) -> anyhow::Error {
    if rustix::process::geteuid().is_root() {
        error
    } else {
        error.context(advice)
    }
}
