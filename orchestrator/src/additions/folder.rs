//! The folder that a `files` key names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::Dir;
use stackproof_images::{Cache, Tree};

use crate::{nearest, values::Refusal};

/// A `files` that starts with this names one of the folders that come with stackproof.
const BUILT_IN_PREFIX: &str = "built-in:";

#[derive(Clone, Debug)]
pub enum Folder {
    OfTheHost(PathBuf),
    BuiltIn(&'static Dir<'static>),
}

impl Folder {
    /// `start` is where a path starts, and `built_in` holds the folders that go by a name.
    pub fn named(
        text: &str,
        start: &Path,
        built_in: &'static Dir<'static>,
    ) -> Result<Self, Refusal> {
        let Some(name) = text.strip_prefix(BUILT_IN_PREFIX) else {
            return Ok(Self::OfTheHost(start.join(".").join(text)));
        };
        built_in.get_dir(name).map(Self::BuiltIn).ok_or_else(|| {
            let names = built_in.dirs().filter_map(|dir| dir.path().to_str());
            let advice = nearest::advice(name, names);
            Refusal::of_key("files", format!("no folder `{name}` is built in; {advice}"))
        })
    }

    /// Makes a copy of `tree` with the files at the guest path `at`. `results` is a folder of the
    /// host that is left out.
    pub fn add_to(&self, cache: &Cache, tree: &Tree, at: &Path, results: &Path) -> Result<Tree> {
        Ok(match self {
            Self::OfTheHost(folder) => tree.with_folder(cache, folder, at, &[results.into()])?,
            Self::BuiltIn(folder) => {
                let files = folder.files().map(|file| {
                    let name = file.path().file_name().unwrap_or_default();
                    (at.join(name), file.contents().to_vec())
                });
                tree.replacing(cache, &Vec::from_iter(files))?
            }
        })
    }
}
