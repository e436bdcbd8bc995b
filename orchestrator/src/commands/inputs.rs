//! What every command that takes selectors starts with: the matrix, its lock, the cache and the cells.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use sha2::{Digest, Sha256};
use stackproof_images::{Cache, Pins, Policy};

use super::Paths;
use crate::{
    backend::host::platform,
    golden::Store,
    lock,
    matrix::{Matrix, Selection, Selectors},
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
        let matrix = paths.matrix()?;
        let policy = match versions {
            Versions { latest: true, .. } => Policy::Latest,
            Versions { locked: true, .. } => Policy::Locked,
            _ => selectors.policy(&matrix),
        };
        let lock = lock::read(&paths.lock_path())?;
        let cache = open_cache(versions.offline)?.pinned(policy, lock.clone());
        let selection = select(selectors, &matrix, &cache)?;
        Ok(Self {
            matrix,
            lock,
            policy,
            cache,
            selection,
        })
    }

    pub fn describe(&self, selectors: &Selectors, paths: &Paths) -> Result<RunInfo> {
        let ids = |selection: &Selection| selection.cells.iter().map(|cell| cell.id()).collect();
        let required = self
            .selection
            .qualify
            .then(|| select(&selectors.only_profile(), &self.matrix, &self.cache));
        let inputs = [
            ("matrix", digest([paths.matrix_path().to_owned()], None)),
            ("lock", digest([paths.lock_path()], None)),
            ("goldens", digest_of_all(&paths.goldens(&self.matrix))),
        ];
        Ok(RunInfo {
            stackproof: env!("CARGO_PKG_VERSION").into(),
            commit: option_env!("STACKPROOF_COMMIT").map(String::from),
            profile: selectors.profile.clone(),
            policy: self.policy,
            fail_on: self.selection.fail_on,
            inputs: inputs
                .into_iter()
                .filter_map(|(name, digest)| Some((name.into(), digest?)))
                .collect::<BTreeMap<_, _>>(),
            selected: ids(&self.selection),
            required: required.transpose()?.as_ref().map(ids),
            builds_not_selected: self.selection.left_aside.clone(),
        })
    }
}

fn select(selectors: &Selectors, matrix: &Matrix, cache: &Cache) -> Result<Selection, Untested> {
    let minors = |source: &_, arch| {
        stackproof_images::minors(cache, source, platform(arch)).map_err(|error| error.to_string())
    };
    selectors.select(matrix, &minors)
}

fn digest_of_all(store: &Store) -> Option<String> {
    digest(store.files(), Some(&store.0))
}

/// Of the files that exist, with their names within `folder` if there is one.
fn digest(files: impl IntoIterator<Item = PathBuf>, folder: Option<&Path>) -> Option<String> {
    let mut hasher = None;
    for (path, bytes) in files
        .into_iter()
        .filter_map(|path| fs::read(&path).ok().map(|bytes| (path, bytes)))
    {
        let hasher = hasher.get_or_insert_with(Sha256::new);
        hasher.update(
            folder
                .and_then(|folder| path.strip_prefix(folder).ok())
                .unwrap_or("".as_ref())
                .as_os_str()
                .as_encoded_bytes(),
        );
        hasher.update(bytes);
    }
    hasher.map(|hasher| hex::encode(hasher.finalize()))
}
