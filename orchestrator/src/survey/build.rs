//! Finds a build's command in its root filesystem, and surveys it with the language's reader.

use std::path::{Path, PathBuf};

use stackproof_guest::{Language, Reader};
use stackproof_images::Rootfs;
use stackproof_profiler::{
    Arch,
    inspect::{self, Loaded, Root},
};

use super::{
    interpreter, native,
    outcome::{Survey, SurveyError},
    root::GuestRoot,
    setup::Setup,
};

/// A build as a guest will find it. Its paths are the guest's.
#[derive(Debug)]
pub struct SurveyedBuild {
    pub command: PathBuf,
    /// The file that holds the interpreter: the command itself, or a library that it loads.
    pub module: PathBuf,
    pub module_hash: u64,
    pub os_release: Option<String>,
    /// With `strip: true`, the guest gets this file in place of the root filesystem's own.
    pub replaced: Option<(PathBuf, Vec<u8>)>,
    /// Other profilers can be tested on a build that ours cannot read.
    pub survey: Result<Survey, SurveyError>,
}

pub fn survey_build(
    rootfs: &Rootfs,
    language: &Language,
    arch: Arch,
    setup: &Setup,
) -> Result<SurveyedBuild, SurveyError> {
    let root = GuestRoot(rootfs);
    let (command, executable) = find_command(&root, setup)?;
    let (module, survey) = match language.reader {
        Some(Reader::Interpreter(runtime)) => {
            interpreter::survey(&root, executable, setup, runtime, arch)?
        }
        Some(Reader::FactsAlone) => {
            interpreter::survey_facts(&root, executable, setup, &language.name, arch)?
        }
        Some(Reader::Unwinder) => native::survey(&root, executable, setup, arch)?,
        None => {
            let mut module = root.library_or(executable, setup)?;
            if setup.strip {
                interpreter::strip(&mut module)?;
            }
            let why = format!("stackproof's own profiler does not read {}", language.name);
            (module, Err(SurveyError::Extraction(why)))
        }
    };
    let os_release = root
        .load(Path::new("/etc/os-release"))
        .or_else(|| root.load(Path::new("/usr/lib/os-release")));
    Ok(SurveyedBuild {
        command,
        module: module.path.clone(),
        module_hash: stackproof_guest::hash(&module.bytes),
        os_release: os_release.map(|file| String::from_utf8_lossy(&file.bytes).into_owned()),
        replaced: setup.strip.then_some((module.path, module.bytes)),
        survey,
    })
}

/// The build's command, and the libraries that it loads as it starts.
pub fn loaded_files(rootfs: &Rootfs, setup: &Setup) -> Result<Vec<Loaded>, SurveyError> {
    let root = GuestRoot(rootfs);
    let (command, executable) = find_command(&root, setup)?;
    inspect::loaded_files(&root, executable, setup.library.as_deref())
        .map_err(|error| SurveyError::of(&command, &error))
}

fn find_command(root: &GuestRoot<'_>, setup: &Setup) -> Result<(PathBuf, Loaded), SurveyError> {
    root.command(&setup.command).ok_or_else(|| {
        SurveyError::Mismatch(format!(
            "the build has no command `{}`; check its `command` and its packages",
            setup.command
        ))
    })
}

pub fn command_on_host(rootfs: &Rootfs, command: &str) -> Option<PathBuf> {
    let (in_guest, _) = GuestRoot(rootfs).command(command)?;
    rootfs.tree.host_path(&in_guest).ok()
}
