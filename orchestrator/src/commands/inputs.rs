//! What every command that takes selectors starts with: the matrix, its lock, the cache and the
//! cells.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::Result;
use sha2::{Digest, Sha256};
use stackproof_images::{Cache, Pins, Policy};

use super::{Paths, protected::Protected};
use crate::{
    backend::host::platform,
    golden::Store,
    lock,
    matrix::{Cell, Matrix, Selection, Selectors},
    results::RunInfo,
    verdict::Untested,
};

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Versions")]
pub struct Versions {
    /// Take what the archives have now, and leave the lock alone
    #[arg(long, conflicts_with_all = ["locked", "offline"])]
    pub latest: bool,
    /// Take exactly what the lock has, or give an error
    #[arg(long)]
    pub locked: bool,
    /// Download nothing; a cell that is not in the cache is an error
    #[arg(long)]
    pub offline: bool,
}

#[derive(Debug)]
pub struct RunInputs {
    pub matrix: Matrix,
    pub lock: Pins,
    pub policy: Policy,
    pub cache: Cache,
    pub selection: Selection,
}

pub fn open_cache(offline: bool) -> Result<Cache, Untested> {
    Cache::default_root()
        .and_then(|root| Cache::open(&root, offline))
        .map_err(|error| Untested(error.to_string()))
}

impl RunInputs {
    pub fn new(selectors: &Selectors, versions: &Versions, paths: &Paths) -> Result<Self> {
        Self::guided_by(Clone::clone, selectors, versions, paths)
    }

    /// Resolves all anew, as if there were no lock.
    pub fn for_update(selectors: &Selectors, paths: &Paths) -> Result<Self> {
        let latest = Versions {
            latest: true,
            ..Versions::default()
        };
        Self::guided_by(|_| Pins::new(), selectors, &latest, paths)
    }

    /// `pins_of` gives what the cache gets to see of the lock.
    fn guided_by(
        pins_of: fn(&Pins) -> Pins,
        selectors: &Selectors,
        versions: &Versions,
        paths: &Paths,
    ) -> Result<Self> {
        let matrix = paths.matrix()?;
        let policy = match versions {
            Versions { latest: true, .. } => Policy::Latest,
            Versions { locked: true, .. } => Policy::Locked,
            _ => selectors.policy(&matrix),
        };
        let lock = lock::read(&paths.lock_path())?;
        let cache = open_cache(versions.offline)?.pinned(policy, pins_of(&lock));
        let selection = select(selectors, &matrix, &cache)?;
        Ok(Self {
            matrix,
            lock,
            policy,
            cache,
            selection,
        })
    }

    pub fn protected(&self, paths: &Paths) -> Protected {
        let mut protected = paths.protected();
        let goldens = paths.goldens(&self.matrix);
        protected.add_inputs_of(&self.matrix, &goldens, &self.selection.cells);
        protected
    }

    pub fn describe(&self, selectors: &Selectors, paths: &Paths) -> Result<RunInfo> {
        let Self {
            matrix, selection, ..
        } = self;
        let ids = |selection: &Selection| selection.cells.iter().map(Cell::id).collect();
        let mut required = None;
        if selection.qualify {
            required = Some(ids(&select(
                &selectors.only_profile(),
                matrix,
                &self.cache,
            )?));
        }
        let mut inputs = BTreeMap::new();
        for (name, digest) in [
            ("matrix", digest_of_file(paths.matrix_path())),
            ("lock", digest_of_file(&paths.lock_path())),
            ("goldens", digest_of_goldens(&paths.goldens(matrix))),
            ("workloads", matrix.digest_of_own_workloads()),
        ] {
            if let Some(digest) = digest {
                inputs.insert(name.to_owned(), digest);
            }
        }
        let workloads = selection.cells.iter().flat_map(|cell| &cell.workloads);
        let unread = selection.unread.iter();
        Ok(RunInfo {
            stackproof: env!("CARGO_PKG_VERSION").into(),
            commit: option_env!("STACKPROOF_COMMIT").map(String::from),
            profile: selectors.profile.clone(),
            policy: self.policy,
            fail_on: selection.fail_on,
            inputs,
            selected: ids(selection),
            required,
            builds_not_selected: selection.left_aside.clone(),
            workloads: workloads.map(|workload| workload.name.clone()).collect(),
            profilers: selection.profilers.clone(),
            unread: unread.map(|cell| (cell.id(), cell.not_judged())).collect(),
            known: selection.known_to_match(matrix),
            may_be_new: selection.may_be_new.clone(),
        })
    }
}

pub fn select(
    selectors: &Selectors,
    matrix: &Matrix,
    cache: &Cache,
) -> Result<Selection, Untested> {
    let minors = |source: &_, arch| {
        stackproof_images::minors(cache, source, platform(arch)).map_err(|error| error.to_string())
    };
    selectors.select(matrix, &minors)
}

/// The SHA-256 of a file, if it exists.
pub fn digest_of_file(path: &Path) -> Option<String> {
    Some(hex::encode(Sha256::digest(fs::read(path).ok()?)))
}

/// The SHA-256 of the goldens' names and contents, if there are any.
fn digest_of_goldens(store: &Store) -> Option<String> {
    let mut hasher = None;
    for path in store.files() {
        if let Ok(bytes) = fs::read(&path) {
            let name = path.strip_prefix(&store.0).unwrap_or(&path);
            let hasher = hasher.get_or_insert_with(Sha256::new);
            hasher.update(name.as_os_str().as_encoded_bytes());
            hasher.update(bytes);
        }
    }
    hasher.map(|hasher| hex::encode(hasher.finalize()))
}
