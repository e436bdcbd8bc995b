//! Gathers a subject's files for a guest, so that it needs nothing of the guest's own.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use sha2::{Digest, Sha256};
use stackproof_guest::SubjectCommands;
use stackproof_images::{Cache, Debian, Source, Tree};
use stackproof_profiler::{
    Arch,
    inspect::{self, Loaded},
};

use super::description::Subject;
use crate::{backend::host::platform, survey::file::Surroundings};

/// These packages serve a binary of the other architecture, whose libraries the host lacks.
const COMMON_LIBRARIES: [&str; 4] = ["libc6", "libgcc-s1", "libstdc++6", "zlib1g"];

#[derive(Clone, Debug)]
pub struct Packed {
    pub commands: SubjectCommands,
    /// The content of each file, by its path in the guest.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub sha256: String,
}

pub fn pack(cache: &Cache, subject: &Subject, arch: Arch) -> Result<Packed> {
    let name = subject.name();
    let path = subject.binaries.get(&arch).with_context(|| {
        format!(
            "there is no {name} for {arch}; give one with `--profiler {name}=PATH`, or choose with \
             --arch"
        )
    })?;
    let read = || {
        io::Result::Ok(Loaded {
            bytes: inspect::read_file(path)?,
            path: path.canonicalize()?,
        })
    };
    let program = read().with_context(|| format!("cannot read the profiler {}", path.display()))?;
    let libraries = libraries(cache, &program, path, arch)?;

    let folder = Path::new(SubjectCommands::FOLDER).join(name);
    let in_guest = folder.join("bin").join(name);
    let library_folder = folder.join("lib");
    let place = |asked: &Path| library_folder.join(asked.file_name().unwrap_or(name.as_ref()));
    // The loader takes the folder as an argument, so that no child of the profiler inherits it.
    let text = |path: &Path| path.display().to_string();
    let mut words = vec![text(&in_guest)];
    let mut loader_check = None;
    if let Some((loader, _)) = libraries.first() {
        let loader = [
            text(&place(loader)),
            "--library-path".into(),
            text(&library_folder),
        ];
        loader_check = Some([&loader[..], &["--list".into()], &words].concat());
        words = [&loader[..], &words].concat();
    }
    let sha256 = hex::encode(Sha256::digest(&program.bytes));
    let mut files = vec![(in_guest, program.bytes)];
    files.extend(
        libraries
            .into_iter()
            .map(|(asked, file)| (place(&asked), file.bytes)),
    );
    let commands = SubjectCommands {
        program: words,
        loader_check,
        ..subject.commands.clone()
    };
    Ok(Packed {
        commands,
        files,
        sha256,
    })
}

/// What the program loads, its loader first, each with the name that it is asked for by. `path` is
/// how the user named the program.
fn libraries(
    cache: &Cache,
    program: &Loaded,
    path: &Path,
    arch: Arch,
) -> Result<Vec<(PathBuf, Loaded)>> {
    let path = path.display();
    let mut roots = Surroundings(program.path.ancestors().skip(1).map(Tree::at).collect());
    let look = |roots: &Surroundings| {
        inspect::dependencies(roots, program.clone(), None)
            .map_err(|error| anyhow!("{path} {error}"))
    };
    let mut found = look(&roots)?;
    ensure!(
        found.arch == arch,
        "{path} is for {}, not {arch}; give `binary` for each architecture",
        found.arch
    );
    if !found.missing.is_empty() && arch != Arch::HOST {
        let source = Source::Debian(Debian::of("trixie", &COMMON_LIBRARIES));
        roots
            .0
            .push(stackproof_images::rootfs(cache, &source, platform(arch))?.tree);
        found = look(&roots)?;
    }
    ensure!(
        found.missing.is_empty(),
        "{path} loads {:?}, which this machine lacks; put them in a `lib` folder above it",
        found.missing
    );
    Ok(found.files.split_off(1))
}
