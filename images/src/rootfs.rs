//! The root filesystem that every source makes.

use std::path::{Path, PathBuf};

use crate::cache::Cache;
use crate::package::Package;
use crate::tree::{Tree, TreeError};

/// Debian and Docker both give root this `PATH`.
pub(crate) const DEFAULT_PATH: &str =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Debug)]
pub struct Rootfs {
    pub tree: Tree,
    /// The debug packages' own files. They are evidence for the host, and never reach the guest.
    pub debug: Option<Tree>,
    /// An ELF file with the types of the interpreter's headers, if those were asked for.
    pub headers: Option<PathBuf>,
    /// The packages that `tree` was made of.
    pub packages: Vec<Package>,
    /// The environment that programs in `tree` expect. Of two values for one name, the later holds.
    pub env: Vec<(String, String)>,
    /// The folder that they expect to start in.
    pub working_folder: String,
}

impl Rootfs {
    /// A root filesystem whose source says nothing of how its programs start.
    pub(crate) fn of(tree: Tree) -> Self {
        let env = [("PATH", DEFAULT_PATH), ("LANG", "C.UTF-8")];
        Self {
            tree,
            debug: None,
            headers: None,
            packages: Vec::new(),
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            working_folder: "/".into(),
        }
    }

    /// Adds files at the guest path `at`. Anywhere but at the root they are an install prefix, whose
    /// programs and libraries come before all others.
    pub(crate) fn with_installed(
        mut self,
        cache: &Cache,
        files: &Tree,
        at: &Path,
    ) -> Result<Self, TreeError> {
        self.tree = self.tree.overlaid(cache, files, at)?;
        if at != Path::new("/") {
            self.prepend("PATH", &at.join("bin"));
            self.prepend("LD_LIBRARY_PATH", &at.join("lib"));
        }
        Ok(self)
    }

    /// Puts `folder` first in the search path that `variable` holds.
    fn prepend(&mut self, variable: &str, folder: &Path) {
        let value = match self.env.iter().rfind(|(name, _)| name == variable) {
            Some((_, others)) => format!("{}:{others}", folder.display()),
            None => folder.display().to_string(),
        };
        self.env.push((variable.into(), value));
    }
}
