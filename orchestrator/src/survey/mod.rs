//! What the host can learn of a build and of a kernel without running them.

pub mod file;
pub mod profiler;
mod root;

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use stackproof_images::{Kernel, Rootfs};
use stackproof_profiler::{
    Arch, Blueprint, Facts, Runtime, Value,
    inspect::{self, CodeLayout, FileTruth, InspectError, Inspection, Loaded, Program, Root},
    kernel::TPBASE,
};

use crate::{
    matrix::Setup,
    native::{self, hooks::Guarded},
};
use root::GuestRoot;

/// A build as a guest will find it.
#[derive(Debug)]
pub struct Build {
    /// In the guest, as are the paths below.
    pub command: PathBuf,
    /// The file that holds the interpreter: the command itself, or a library that it loads.
    pub module: PathBuf,
    pub module_hash: u64,
    pub os_release: Option<String>,
    /// With `strip: true`: the file that the guest gets in place of the root filesystem's own.
    pub replaced: Option<(PathBuf, Vec<u8>)>,
    /// Other profilers can be tested on a build that ours cannot read.
    pub survey: Result<Survey, SurveyError>,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub version: String,
    /// The interpreter's, and those of its libc that a way uses.
    pub facts: Facts,
    /// The fields under `watch:`, by the name of their fact.
    pub watched: Facts,
    pub not_watched: Vec<String>,
    pub code: CodeLayout,
    /// Of an interpreter.
    pub blueprint: Option<Blueprint>,
    pub hooks: Guarded,
    /// The facts that a stack cannot be right without.
    pub shown_by_stacks: BTreeSet<String>,
    pub file_truth: FileTruth,
    /// For a build with symbols: what a stripped copy gives.
    pub stripped: Option<Result<Program, String>>,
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

pub fn build(
    rootfs: &Rootfs,
    runtime: Runtime,
    arch: Arch,
    setup: &Setup,
) -> Result<Build, SurveyError> {
    let (root, command) = (GuestRoot(rootfs), &setup.command);
    let (command, executable) = root.command(command).ok_or_else(|| {
        SurveyError::Mismatch(format!(
            "the build has no command `{command}`; check its `command` and its packages"
        ))
    })?;
    let (module, survey) = if runtime == Runtime::Native {
        let files = native_files(&root, executable, setup)?;
        (files[0].clone(), native::survey::program(&files, arch))
    } else {
        let files = inspect::loaded_files(&root, executable, setup.library.as_deref())
            .map_err(|error| blame(&command, error))?;
        interpreter(files, &root, setup, (runtime, arch))?
    };
    let os_release = ["/etc/os-release", "/usr/lib/os-release"]
        .iter()
        .find_map(|path| root.load(path.as_ref()));
    Ok(Build {
        module: module.path.clone(),
        module_hash: stackproof_guest::hash(&module.bytes),
        os_release: os_release.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()),
        replaced: setup.strip.then_some((module.path, module.bytes)),
        survey,
        command,
    })
}

/// The program, which is `library` if the command only starts it, and what it loads.
fn native_files(
    root: &dyn Root,
    command: Loaded,
    setup: &Setup,
) -> Result<Vec<Loaded>, SurveyError> {
    let load = |path: &PathBuf| {
        root.load(path).ok_or_else(|| {
            SurveyError::Mismatch(format!(
                "the build has no {}; check its `library`",
                path.display()
            ))
        })
    };
    let program = setup.library.as_ref().map_or(Ok(command), load)?;
    let loaded = inspect::dependencies(root, program.clone(), None);
    Ok(loaded.map_or(vec![program], |loaded| {
        loaded.files.into_iter().map(|(_, file)| file).collect()
    }))
}

/// The file that holds it, as the guest will have it, and its survey.
fn interpreter(
    mut files: Vec<Loaded>,
    root: &dyn Root,
    setup: &Setup,
    (runtime, arch): (Runtime, Arch),
) -> Result<(Loaded, Result<Survey, SurveyError>), SurveyError> {
    let command = files[0].path.clone();
    let module = files
        .iter()
        .position(|file| inspect::holds_interpreter(&file.bytes))
        .unwrap_or(0);
    // What stripping takes away is still good as truth.
    let unstripped = setup.strip.then(|| files[module].clone());
    if setup.strip {
        files[module].bytes =
            inspect::strip(&files[module].bytes).map_err(|error| blame(&command, error.into()))?;
    }
    let program = Program::of(&files).map_err(|error| blame(&command, error));
    if let Ok(Program {
        runtime: is,
        inspection: Inspection { arch: on, .. },
        ..
    }) = program
        && (is, on) != (runtime, arch)
    {
        return Err(SurveyError::Mismatch(format!(
            "{} is {is} for {on}, and the cell is {runtime} for {arch}",
            command.display()
        )));
    }
    Ok((
        files[module].clone(),
        program.map(|program| survey(program, files, unstripped.as_ref(), root, setup)),
    ))
}

fn survey(
    program: Program,
    mut files: Vec<Loaded>,
    unstripped: Option<&Loaded>,
    root: &dyn Root,
    setup: &Setup,
) -> Survey {
    let watch = &setup.watch;
    let fullest = unstripped.unwrap_or(&files[program.module]);
    let (file_truth, watched) = (
        FileTruth::of(&program, fullest, root),
        inspect::watch(watch, fullest, root),
    );
    Survey {
        version: program.inspection.version.unwrap_or_default(),
        facts: program.inspection.facts,
        not_watched: watch
            .iter()
            .filter(|name| !watched.contains_key(*name))
            .cloned()
            .collect(),
        watched: watched
            .into_iter()
            .map(|(name, fact)| (format!("watch.{name}"), fact))
            .collect(),
        code: program.inspection.code,
        blueprint: Some(program.blueprint),
        hooks: native::hooks::guard(&setup.hooks, &fullest.bytes),
        shown_by_stacks: program.walked,
        stripped: (file_truth.has_symbols && unstripped.is_none())
            .then(|| stripped(&mut files, program.module)),
        file_truth,
    }
}

pub fn command_on_host(rootfs: &Rootfs, command: &str) -> Option<PathBuf> {
    rootfs
        .tree
        .host_path(&GuestRoot(rootfs).command(command)?.0)
        .ok()
}

fn stripped(files: &mut [Loaded], module: usize) -> Result<Program, String> {
    files[module].bytes =
        inspect::strip(&files[module].bytes).map_err(|error| error.to_string())?;
    Program::of(files).map_err(|error| error.to_string())
}

/// Most cells share one kernel, so each is read once.
pub fn kernel(kernel: &Kernel, arch: Arch) -> Result<KernelSurvey, SurveyError> {
    static SURVEYED: Mutex<BTreeMap<(PathBuf, Arch), KernelSurvey>> = Mutex::new(BTreeMap::new());
    match SURVEYED
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .entry((kernel.image.clone(), arch))
    {
        Entry::Occupied(known) => Ok(known.get().clone()),
        Entry::Vacant(slot) => Ok(slot.insert(read_kernel(kernel, arch)?).clone()),
    }
}

fn read_kernel(kernel: &Kernel, arch: Arch) -> Result<KernelSurvey, SurveyError> {
    let path = kernel.image.display();
    let image = fs::read(&kernel.image)
        .map_err(|error| SurveyError::Mismatch(format!("cannot read {path}: {error}")))?;
    let found = inspect::inspect(&image).map_err(|error| blame(&kernel.image, error))?;
    if (found.kind, found.arch) != ("linux", arch) {
        let (is, on) = (found.kind, found.arch);
        return Err(SurveyError::Mismatch(format!(
            "{path} is {is} for {on}, and the cell needs linux for {arch}"
        )));
    }
    let Some(&Value::Number(tpbase)) = found.facts.get(TPBASE).map(|fact| &fact.value) else {
        return Err(SurveyError::Extraction(format!("{path} gives no {TPBASE}")));
    };
    let release = kernel.release.clone().or(found.version).unwrap_or_default();
    Ok(KernelSurvey {
        release,
        tpbase: tpbase.cast_unsigned(),
        facts: found.facts,
    })
}

fn blame(file: &Path, error: InspectError) -> SurveyError {
    let message = format!("{} {error}", file.display());
    if error.is_wrong_file() {
        SurveyError::Mismatch(message)
    } else {
        SurveyError::Extraction(message)
    }
}
