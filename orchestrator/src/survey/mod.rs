//! What the host can learn of a build and of a kernel without running them.

pub mod file;
mod root;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use stackproof_images::{Kernel, Rootfs};
use stackproof_profiler::{
    Arch, Blueprint, Facts, Runtime, Value,
    inspect::{self, CodeLayout, InspectError, Loaded, Program, Root, Testimony},
    kernel::TPBASE,
};

use crate::matrix::Setup;
use root::GuestRoot;

#[derive(Clone, Debug)]
pub struct Survey {
    pub version: String,
    /// In the guest, as are the paths below.
    pub command: PathBuf,
    /// The file that holds the interpreter: the command itself, or a library that it loads.
    pub module: PathBuf,
    pub module_hash: u64,
    pub os_release: Option<String>,
    /// The interpreter's, and those of its libc that a way uses.
    pub facts: Facts,
    /// The fields under `watch:`, by the name of their fact.
    pub watched: Facts,
    pub not_watched: Vec<String>,
    pub code: CodeLayout,
    pub blueprint: Blueprint,
    /// The facts that a stack cannot be right without.
    pub shown_by_stacks: BTreeSet<String>,
    pub testimony: Testimony,
    /// For a build with symbols: what a stripped copy gives.
    pub stripped: Option<Result<Program, String>>,
    /// With `strip: true`: the file that the guest gets in place of the root filesystem's own.
    pub replaced: Option<(PathBuf, Vec<u8>)>,
}

#[derive(Clone, Debug)]
pub struct KernelSurvey {
    /// What `uname -r` has to print.
    pub release: String,
    pub tpbase: u64,
    pub facts: Facts,
}

#[derive(Debug, thiserror::Error)]
pub enum SurveyError {
    /// The build is there, and the profiler cannot read it.
    #[error("{0}")]
    Extraction(String),
    /// The build is not what the matrix says, so there is nothing to test.
    #[error("{0}")]
    Mismatch(String),
}

pub fn build(rootfs: &Rootfs, runtime: Runtime, arch: Arch, setup: &Setup) -> Result<Survey, SurveyError> {
    let (root, command) = (GuestRoot(rootfs), &setup.command);
    let (command, executable) = root.command(command).ok_or_else(|| {
        SurveyError::Mismatch(format!(
            "the build has no command `{command}`; check its `command` and its packages"
        ))
    })?;
    let blame = |error| blame(&command, error);
    let mut files = inspect::loaded_files(&root, executable, setup.library.as_deref()).map_err(blame)?;
    // What stripping takes away is still good as truth.
    let mut unstripped = None;
    if setup.strip
        && let Some(module) = files.iter_mut().find(|file| inspect::holds_interpreter(&file.bytes))
    {
        unstripped = Some(module.clone());
        module.bytes = inspect::strip(&module.bytes).map_err(|error| blame(error.into()))?;
    }
    let program = Program::of(&files).map_err(blame)?;
    let found = (program.runtime, program.inspection.arch);
    if found != (runtime, arch) {
        let (path, (is, on)) = (command.display(), found);
        return Err(SurveyError::Mismatch(format!(
            "{path} is {is} for {on}, and the cell is {runtime} for {arch}"
        )));
    }
    let module = &files[program.module];
    let testimony = Testimony::on(&program, unstripped.as_ref().unwrap_or(module), &root);
    let watched = inspect::watch(&setup.watch, unstripped.as_ref().unwrap_or(module), &root);
    let os_release =
        ["/etc/os-release", "/usr/lib/os-release"].iter().find_map(|path| root.load(path.as_ref()));
    Ok(Survey {
        version: program.inspection.version.unwrap_or_default(),
        command,
        module: module.path.clone(),
        module_hash: stackproof_guest::hash(&module.bytes),
        os_release: os_release.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()),
        facts: program.inspection.facts,
        not_watched: setup.watch.iter().filter(|name| !watched.contains_key(*name)).cloned().collect(),
        watched: watched.into_iter().map(|(name, fact)| (format!("watch.{name}"), fact)).collect(),
        code: program.inspection.code,
        blueprint: program.blueprint,
        shown_by_stacks: program.walked,
        replaced: setup.strip.then(|| (module.path.clone(), module.bytes.clone())),
        stripped: (testimony.has_symbols && !setup.strip).then(|| stripped(&mut files, program.module)),
        testimony,
    })
}

pub fn command_on_host(rootfs: &Rootfs, command: &str) -> Option<PathBuf> {
    rootfs.tree.host_path(&GuestRoot(rootfs).command(command)?.0).ok()
}

fn stripped(files: &mut [Loaded], module: usize) -> Result<Program, String> {
    files[module].bytes = inspect::strip(&files[module].bytes).map_err(|error| error.to_string())?;
    Program::of(files).map_err(|error| error.to_string())
}

pub fn kernel(kernel: &Kernel, arch: Arch) -> Result<KernelSurvey, SurveyError> {
    let path = kernel.image.display();
    let image = fs::read(&kernel.image)
        .map_err(|error| SurveyError::Mismatch(format!("cannot read {path}: {error}")))?;
    let found = inspect::inspect(&image).map_err(|error| blame(&kernel.image, error))?;
    if (found.subject, found.arch) != ("linux", arch) {
        let (is, on) = (found.subject, found.arch);
        return Err(SurveyError::Mismatch(format!(
            "{path} is {is} for {on}, and the cell needs linux for {arch}"
        )));
    }
    let Some(&Value::Number(tpbase)) = found.facts.get(TPBASE).map(|fact| &fact.value) else {
        return Err(SurveyError::Extraction(format!("{path} gives no {TPBASE}")));
    };
    let release = kernel.release.clone().or(found.version).unwrap_or_default();
    Ok(KernelSurvey { release, tpbase: tpbase.cast_unsigned(), facts: found.facts })
}

fn blame(file: &Path, error: InspectError) -> SurveyError {
    let message = format!("{} {error}", file.display());
    if error.is_wrong_file() { SurveyError::Mismatch(message) } else { SurveyError::Extraction(message) }
}
