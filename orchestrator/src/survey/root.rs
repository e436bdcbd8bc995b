//! A root filesystem's files as the guest would find them.

use std::path::{Path, PathBuf};

use stackproof_images::Rootfs;
use stackproof_profiler::inspect::{Loaded, Root, read_file};

use super::{outcome::SurveyError, setup::Setup};

/// In this root, the debug packages show through, as if they were installed too.
pub struct GuestRoot<'a>(pub &'a Rootfs);

impl GuestRoot<'_> {
    /// The path to start, and the file behind it. A bare name is looked for in the guest's `PATH`.
    pub fn command(&self, name: &str) -> Option<(PathBuf, Loaded)> {
        let folders = if name.contains('/') {
            vec!["/".into()]
        } else {
            self.folders("PATH")
        };
        let mut candidates = folders.into_iter().map(|folder| folder.join(name));
        candidates.find_map(|path| Some((path.clone(), load(&self.0.tree, &path)?)))
    }

    /// The build's `library` if it names one, since its command then only starts that file.
    pub fn library_or(&self, executable: Loaded, setup: &Setup) -> Result<Loaded, SurveyError> {
        let Some(path) = &setup.library else {
            return Ok(executable);
        };
        self.load(path).ok_or_else(|| {
            SurveyError::Mismatch(format!(
                "the build has no {}; check its `library`",
                path.display()
            ))
        })
    }

    fn folders(&self, variable: &str) -> Vec<PathBuf> {
        let list = self.0.env.iter().rfind(|(name, _)| name == variable);
        list.into_iter()
            .flat_map(|(_, list)| list.split(':').map(PathBuf::from))
            .collect()
    }
}

impl Root for GuestRoot<'_> {
    fn load(&self, path: &Path) -> Option<Loaded> {
        [&self.0.tree]
            .into_iter()
            .chain(&self.0.debug)
            .find_map(|tree| load(tree, path))
    }

    fn headers(&self) -> Option<Vec<u8>> {
        read_file(self.0.headers.as_ref()?).ok()
    }

    fn library_path(&self) -> Vec<PathBuf> {
        self.folders("LD_LIBRARY_PATH")
    }
}

pub fn load(tree: &stackproof_images::Tree, path: &Path) -> Option<Loaded> {
    let path = tree.canonical(path).ok()?;
    Some(Loaded {
        bytes: read_file(&tree.host_path(&path).ok()?).ok()?,
        path,
    })
}
