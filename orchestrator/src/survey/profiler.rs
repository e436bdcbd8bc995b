//! Gathers another profiler's files for a guest, so that it needs nothing of the guest's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use stackproof_guest::External;
use stackproof_images::{Cache, Debian, Source, Tree};
use stackproof_profiler::{
    Arch,
    inspect::{self, Dependencies, Loaded},
};

use super::file::Surroundings;
use crate::{backend::host::platform, matrix::Profiler};

/// For a binary of the other architecture, whose libraries the host does not have.
const COMMON_LIBRARIES: [&str; 4] = ["libc6", "libgcc-s1", "libstdc++6", "zlib1g"];

#[derive(Clone, Debug)]
pub struct Packed {
    pub external: External,
    /// By their path in the guest.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub sha256: String,
}

pub fn pack(cache: &Cache, profiler: &Profiler, arch: Arch) -> Result<Packed> {
    let name = &profiler.external.name;
    let path = profiler.binaries.get(&arch).with_context(|| {
        format!(
            "there is no {name} for {arch}; give one with `--profiler {name}=PATH`, or choose with --arch"
        )
    })?;
    let read = || {
        std::io::Result::Ok(Loaded {
            bytes: inspect::read_file(path)?,
            path: path.canonicalize()?,
        })
    };
    let program = read().with_context(|| format!("cannot read the profiler {}", path.display()))?;
    let sha256 = hex::encode(Sha256::digest(&program.bytes));
    let mut roots = Surroundings(program.path.ancestors().skip(1).map(Tree::at).collect());
    let look = |roots: &Surroundings| {
        inspect::dependencies(roots, program.clone(), None)
            .map_err(|error| anyhow::anyhow!("{} {error}", path.display()))
    };
    let mut found = look(&roots)?;
    ensure!(
        found.arch == arch,
        "{} is for {}, not {arch}; give `binary` for each architecture",
        path.display(),
        found.arch
    );
    if !found.missing.is_empty() && arch != Arch::HOST {
        roots.0.push(
            stackproof_images::rootfs(
                cache,
                &Source::Debian(Debian::of("trixie", &COMMON_LIBRARIES)),
                platform(arch),
            )?
            .tree,
        );
        found = look(&roots)?;
    }
    let Dependencies { files, missing, .. } = found;
    ensure!(
        missing.is_empty(),
        "{} loads {missing:?}, which this machine lacks; put them in a `lib` folder above it",
        path.display()
    );

    let folder = Path::new(External::FOLDER).join(name);
    let place = |index: usize, asked: &Path| {
        folder.join(if index == 0 { "bin" } else { "lib" }).join(
            asked
                .file_name()
                .filter(|_| index > 0)
                .unwrap_or(name.as_ref()),
        )
    };
    let files: Vec<_> = files
        .into_iter()
        .enumerate()
        .map(|(index, (asked, file))| (place(index, &asked), file.bytes))
        .collect();
    // The loader takes the folder as an argument, so that no child of the profiler inherits it.
    let words = match files.as_slice() {
        [(program, _), (loader, _), ..] => {
            vec![
                loader.clone(),
                "--library-path".into(),
                folder.join("lib"),
                program.clone(),
            ]
        }
        alone => alone.iter().map(|(program, _)| program.clone()).collect(),
    };
    let program = words
        .iter()
        .map(|word| word.display().to_string())
        .collect();
    Ok(Packed {
        external: External {
            program,
            ..profiler.external.clone()
        },
        files,
        sha256,
    })
}
