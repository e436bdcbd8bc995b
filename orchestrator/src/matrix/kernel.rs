//! A kernel as the matrix writes it.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_images::{KernelSource, Source, tarball::Location};
use stackproof_profiler::Arch;

use super::image::image_source;
use crate::values::{ByArch, Keyword, Name};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a kernel, such as `{ debian: trixie }`"
)]
#[schemars(rename = "Kernel")]
pub(super) struct KernelEntry {
    debian: Option<Name>,
    flavour: Option<Name>,
    path: Option<ByArch<PathBuf>>,
    modules: Option<ByArch<PathBuf>>,
    /// An image in which one kernel is installed, once the steps of `run` have run.
    image: Option<String>,
    run: Option<Vec<String>>,
    /// The URL or the path of a tarball with `boot` and `lib/modules`.
    archive: Option<ByArch<String>>,
    arch: Option<Vec<Keyword<Arch>>>,
}

impl KernelEntry {
    pub(super) fn check(&self) -> Result<(), String> {
        let sources = [
            (self.debian.is_some(), self.flavour.is_some()),
            (self.path.is_some(), self.modules.is_some()),
            (self.image.is_some(), self.run.is_some()),
            (self.archive.is_some(), false),
        ];
        let named = sources.iter().filter(|(source, _)| *source).count();
        let has_a_stray_key = sources.contains(&(false, true));
        if named != 1 || has_a_stray_key {
            return Err(
                "a kernel has `debian` and perhaps `flavour`, or else `path` and perhaps \
                        `modules`, or `image` and perhaps `run`, or `archive`"
                    .into(),
            );
        }
        if self.run.as_ref().is_some_and(Vec::is_empty) {
            return Err("`run` is empty; give it a step, or leave it out".into());
        }
        let mut archs = Arch::ALL.into_iter();
        archs.try_for_each(|arch| self.parse(Path::new(""), arch).map(drop))
    }

    /// Gives `None` if the kernel is not for that architecture.
    pub(super) fn source(&self, folder: &Path, arch: Arch) -> Option<KernelSource> {
        if self
            .arch
            .as_ref()
            .is_some_and(|listed| !listed.contains(&Keyword(arch)))
        {
            return None;
        }
        // `check` has refused whatever does not parse.
        self.parse(folder, arch).ok().flatten()
    }

    fn parse(&self, folder: &Path, arch: Arch) -> Result<Option<KernelSource>, String> {
        if let Some(suite) = &self.debian {
            return Ok(Some(KernelSource::Debian {
                suite: (**suite).into(),
                flavour: self.flavour.as_ref().map(Name::to_string),
            }));
        }
        if let Some(image) = &self.image {
            let image = image_source(image, folder, false)?;
            return Ok(Some(KernelSource::Installed(match self.run.clone() {
                Some(steps) => Source::Run {
                    base: image.into(),
                    steps,
                },
                None => image,
            })));
        }
        if let Some(archive) = self.archive.as_ref().and_then(|written| written.get(arch)) {
            let location = Location::parse(archive.trim(), folder)?;
            return Ok(Some(KernelSource::Archive(location)));
        }
        let located =
            |paths: &Option<ByArch<PathBuf>>| Some(folder.join(paths.as_ref()?.get(arch)?));
        Ok(located(&self.path).map(|image| KernelSource::Path {
            image,
            modules: located(&self.modules),
        }))
    }

    /// The files of the user's that it names, as they are written.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        let of_arch = |arch| match self.source(Path::new(""), arch)? {
            KernelSource::Path { image, .. } => Some(image),
            KernelSource::Archive(Location::File { path, .. }) => Some(path),
            _ => None,
        };
        let saved_image = self.image.iter().filter(|it| it.starts_with(['.', '/']));
        let files = Arch::ALL.into_iter().filter_map(of_arch);
        files.chain(saved_image.map(PathBuf::from)).collect()
    }
}
