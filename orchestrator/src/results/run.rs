//! The results of a whole run, as `results.json` holds them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use stackproof_images::Policy;

use super::{cell::CellResult, folder};
use crate::{
    matrix::Shard,
    values::Name,
    verdict::{Exit, FailOn, Verdict},
};

const SCHEMA: u32 = 1;
const FILE: &str = "results.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    schema: u32,
    #[serde(flatten)]
    pub run: RunInfo,
    pub shard: Option<Shard>,
    pub cells: Vec<CellResult>,
    /// The cells of the `auto` backend that this machine cannot run.
    pub left_out: Vec<LeftOut>,
}

/// What was asked for, and of which inputs. The shards of one run agree in all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInfo {
    pub stackproof: String,
    pub commit: Option<String>,
    pub profile: Option<String>,
    pub policy: Policy,
    pub fail_on: FailOn,
    /// The SHA-256 of `matrix`, `lock` and `goldens`.
    pub inputs: BTreeMap<String, String>,
    /// The cells of all shards, in order.
    pub selected: Vec<String>,
    /// All the cells of a qualifying profile, whatever else was selected.
    pub required: Option<Vec<String>>,
    pub builds_not_selected: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

impl Results {
    pub fn new(
        run: RunInfo,
        shard: Option<Shard>,
        cells: Vec<CellResult>,
        left_out: Vec<LeftOut>,
    ) -> Self {
        Self {
            schema: SCHEMA,
            run,
            shard,
            cells,
            left_out,
        }
    }

    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            schema: u32,
        }
        let path = Self::path(folder);
        let read = || {
            let bytes = stackproof_profiler::inspect::read_file(&path)?;
            let Header { schema } = serde_json::from_slice(&bytes)?;
            ensure!(
                schema <= SCHEMA,
                "format version {schema} is newer than this stackproof, which reads {SCHEMA}"
            );
            let results: Self = serde_json::from_slice(&bytes)?;
            // An id becomes a path.
            let is_sound = |cell: &CellResult| {
                cell.backend
                    .split_once('-')
                    .map_or(&*cell.backend, |(_, kernel)| kernel)
                    .parse::<Name>()
                    .is_ok()
                    && !cell.backend.contains('/')
                    && cell.id
                        == format!(
                            "{}/{}/{}/{}",
                            cell.distro, cell.build, cell.arch, cell.backend
                        )
            };
            ensure!(
                results.cells.iter().all(is_sound),
                "a cell's id is not made of its names"
            );
            Ok(results)
        };
        read().with_context(|| {
            format!(
                "cannot read {}, which a run writes in its --out folder",
                path.display()
            )
        })
    }

    pub fn exit_of(&self, verdict: Verdict) -> Exit {
        verdict.exit(self.run.fail_on, self.run.policy != Policy::Pinned)
    }

    pub fn exit(&self) -> Exit {
        let worst = self
            .cells
            .iter()
            .map(|cell| self.exit_of(cell.verdict))
            .max()
            .unwrap_or(Exit::Untested);
        let is_incomplete =
            self.run.required.is_some() && self.shard.is_none() && !self.gaps().is_empty();
        worst.max(if is_incomplete {
            Exit::Untested
        } else {
            Exit::Success
        })
    }

    pub fn lock_path(out: &Path) -> PathBuf {
        out.join(folder::LOCK)
    }

    pub fn path(out: &Path) -> PathBuf {
        out.join(FILE)
    }
}
