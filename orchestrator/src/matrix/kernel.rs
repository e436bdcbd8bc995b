//! A kernel as the matrix writes it.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use stackproof_images::KernelSource;
use stackproof_profiler::Arch;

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
    arch: Option<Vec<Keyword<Arch>>>,
}

impl KernelEntry {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        match self {
            Self {
                debian: Some(_),
                path: None,
                modules: None,
                ..
            }
            | Self {
                path: Some(_),
                debian: None,
                flavour: None,
                ..
            } => Ok(()),
            _ => Err(
                "a kernel has `debian` and perhaps `flavour`, or else `path` and perhaps `modules`",
            ),
        }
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
        let located =
            |paths: &Option<ByArch<PathBuf>>| Some(folder.join(paths.as_ref()?.get(arch)?));
        Some(match &self.debian {
            Some(suite) => KernelSource::Debian {
                suite: (**suite).into(),
                flavour: self.flavour.as_ref().map(Name::to_string),
            },
            None => KernelSource::Path {
                image: located(&self.path)?,
                modules: located(&self.modules),
            },
        })
    }
}
