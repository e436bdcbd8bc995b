//! Makes a subject's program start in a guest, so that it needs nothing of the guest's own.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use memchr::memmem;
use stackproof_guest::Language;
use stackproof_images::{Cache, Debian, Source, Tree};
use stackproof_profiler::{
    Arch,
    inspect::{self, Loaded},
};

use crate::{backend::host::platform, survey::file::Surroundings};

/// These packages serve a program for which the host has no libraries, or too old a glibc.
const COMMON_LIBRARIES: [&str; 4] = ["libc6", "libgcc-s1", "libstdc++6", "zlib1g"];
/// They come from the first of these suites that is new enough.
const SUITES: [&str; 2] = ["trixie", "sid"];

/// How a program starts in a guest.
#[derive(Default)]
pub(super) struct Executable {
    pub words: Vec<String>,
    pub loader_check: Option<Vec<String>>,
    /// The content of each file that it needs, by its path in the guest.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

/// Where an ELF file's libraries are looked for before Debian's.
pub(super) enum Libraries {
    /// In each folder above the file, and so at last among the host's.
    Around,
    In(Tree),
    /// Nowhere, so that the host has no part in what runs.
    Debians,
}

pub(super) fn is_script(bytes: &[u8]) -> bool {
    bytes.starts_with(b"#!")
}

impl Executable {
    /// A script in the build's own language runs on the build's `interpreter`, whatever its first
    /// line calls that.
    pub fn script(bytes: &[u8], in_guest: &Path, language: &Language, interpreter: &Path) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let line = text.lines().next().unwrap_or_default();
        let words = line.trim_start_matches("#!").split_whitespace();
        let words = words.skip_while(|word| word.ends_with("/env") || *word == "-S");
        let mut words: Vec<_> = words.map(String::from).collect();
        if let Some(first) = words.first_mut()
            && let (Some(name), Some(known_as)) = (first.rsplit('/').next(), &language.known_as)
            && name.starts_with(known_as)
        {
            *first = text_of(interpreter);
        }
        words.push(text_of(in_guest));
        Self {
            words,
            ..Self::default()
        }
    }

    /// An ELF file brings its loader and its libraries, which go into `lib` beside its `bin`.
    pub fn elf(
        cache: &Cache,
        program: Loaded,
        in_guest: &Path,
        libraries: Libraries,
        arch: Arch,
    ) -> Result<Self> {
        let libraries = find_libraries(cache, &program, libraries, arch)?;
        let folder = in_guest.parent().unwrap_or(in_guest).with_file_name("lib");
        let place = |asked: &Path| folder.join(asked.file_name().unwrap_or_default());
        let mut executable = Self {
            words: vec![text_of(in_guest)],
            loader_check: None,
            files: vec![(in_guest.into(), program.bytes)],
        };
        if let Some((loader, _)) = libraries.first() {
            // The loader takes the folder as an argument, so that no child of the profiler inherits it.
            let loader = [
                text_of(&place(loader)),
                "--library-path".into(),
                text_of(&folder),
            ];
            executable.loader_check =
                Some([&loader[..], &["--list".into()], &executable.words].concat());
            executable.words.splice(..0, loader);
        }
        let libraries = libraries.into_iter();
        executable
            .files
            .extend(libraries.map(|(asked, file)| (place(&asked), file.bytes)));
        Ok(executable)
    }
}

fn text_of(path: &Path) -> String {
    path.display().to_string()
}

/// What the program loads, its loader first, each with the name that it is asked for by.
fn find_libraries(
    cache: &Cache,
    program: &Loaded,
    libraries: Libraries,
    arch: Arch,
) -> Result<Vec<(PathBuf, Loaded)>> {
    let path = program.path.display();
    let nearby = match libraries {
        Libraries::Around => program.path.ancestors().skip(1).map(Tree::at).collect(),
        Libraries::In(tree) => vec![tree],
        Libraries::Debians => Vec::new(),
    };
    let look = |roots: Vec<Tree>| {
        inspect::dependencies(
            &Surroundings {
                trees: roots,
                headers: None,
            },
            program.clone(),
            None,
        )
        .map_err(|error| anyhow!("{path} {error}"))
    };
    let mut found = look(nearby.clone())?;
    ensure!(
        found.arch == arch,
        "{path} is for {}, not {arch}; give `binary` for each architecture",
        found.arch
    );
    for (tried, suite) in SUITES.into_iter().enumerate() {
        // A newer suite has no more libraries than an older one.
        let is_worth_trying =
            tried == 0 && !found.missing.is_empty() || needs_newer_glibc(&found.files);
        if !is_worth_trying {
            break;
        }
        let source = Source::Debian(Debian::of(suite, &COMMON_LIBRARIES));
        let debians = stackproof_images::rootfs(cache, &source, platform(arch))?.tree;
        found = look([&[debians], &nearby[..]].concat())?;
    }
    if !found.missing.is_empty() {
        bail!(
            "{path} loads {:?}, which this machine lacks; put them in a `lib` folder above it",
            found.missing
        );
    }
    Ok(found.files.split_off(1))
}

/// Whether some file names a newer version of glibc's symbols than its glibc has.
fn needs_newer_glibc(files: &[(PathBuf, Loaded)]) -> bool {
    let newest = |(_, file): &(PathBuf, Loaded)| newest_glibc(&file.bytes);
    let libc = files.iter().find(|(name, _)| name.ends_with("libc.so.6"));
    libc.is_some_and(|libc| files.iter().map(newest).max() > Some(newest(libc)))
}

fn newest_glibc(bytes: &[u8]) -> Option<u32> {
    const START: &[u8] = b"\0GLIBC_2.";
    let minors = memmem::find_iter(bytes, START).filter_map(|at| {
        let mut digits = bytes[at + START.len()..].split(|byte| !byte.is_ascii_digit());
        str::from_utf8(digits.next()?).ok()?.parse().ok()
    });
    minors.max()
}
