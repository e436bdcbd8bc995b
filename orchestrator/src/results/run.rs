//! The results of a whole run, as `results.json` holds them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use stackproof_images::Policy;

use super::{
    cell::CellResult,
    folder::{self, CellFolder},
    gate::{Asked, Comparison},
    occasion::Occasion,
};
use crate::{
    matrix::{Known, SelectedProfilers, Shard},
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
    #[serde(flatten)]
    pub occasion: Occasion,
    pub shard: Option<Shard>,
    pub cells: Vec<CellResult>,
    /// The cells of the `auto` backend that this machine cannot run.
    pub left_out: Vec<LeftOut>,
    /// The cells that no selected profiler can be judged in, such as a release that none claims.
    /// Each has the reason of each profiler.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unclaimed: BTreeMap<String, BTreeMap<String, String>>,
    /// With `--baseline`, how each cell compares with it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub against_baseline: BTreeMap<String, Comparison>,
}

/// What was asked for, and of which inputs. The shards of one run agree in all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunInfo {
    pub stackproof: String,
    pub commit: Option<String>,
    pub profile: Option<String>,
    pub policy: Policy,
    pub fail_on: FailOn,
    /// The SHA-256 of `matrix`, `lock`, `goldens`, the user's own `workloads` and a `baseline`.
    pub inputs: BTreeMap<String, String>,
    /// The cells of all shards, in order.
    pub selected: Vec<String>,
    /// All the cells of a qualifying profile, whatever else was selected.
    pub required: Option<Vec<String>>,
    pub builds_not_selected: Vec<String>,
    /// The workloads that any cell of any shard runs.
    #[serde(default)]
    pub workloads: BTreeSet<String>,
    #[serde(default)]
    pub profilers: SelectedProfilers,
    /// The cells that did not run because no selected profiler reads their language. Each has the
    /// reason of each profiler.
    #[serde(default)]
    pub unread: BTreeMap<String, BTreeMap<String, String>>,
    /// The `known:` entries that are reported if they match no check.
    #[serde(default)]
    pub known: Vec<Known>,
    /// The cells that the profile lets be green without a golden.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub may_be_new: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

impl Results {
    /// The key of the baseline's digest among the run's inputs.
    pub const BASELINE: &str = "baseline";

    pub fn new(
        run: RunInfo,
        shard: Option<Shard>,
        cells: Vec<CellResult>,
        left_out: Vec<LeftOut>,
    ) -> Self {
        Self {
            schema: SCHEMA,
            run,
            occasion: Occasion::now(),
            shard,
            cells,
            left_out,
            unclaimed: BTreeMap::new(),
            against_baseline: BTreeMap::new(),
        }
    }

    /// Moves the cells that have no verdict out of `cells`.
    pub fn set_unclaimed_aside(&mut self) {
        for cell in self.cells.extract_if(.., |cell| cell.is_unclaimed()) {
            self.unclaimed.insert(cell.id, cell.not_judged);
        }
    }

    pub fn has_a_baseline(&self) -> bool {
        self.run.inputs.contains_key(Self::BASELINE)
    }

    /// From now on only what has got worse fails the run.
    pub fn compare_with(&mut self, baseline: &Self) {
        let earlier: BTreeMap<_, _> = baseline.cells.iter().map(|cell| (&cell.id, cell)).collect();
        let asked = Asked {
            profilers: &self.run.profilers.selected,
            workloads: &self.run.workloads,
        };
        let left_out = self.left_out.iter().map(|cell| &cell.id);
        let without_result = left_out
            .chain(self.unclaimed.keys())
            .chain(self.run.unread.keys());
        let with_result = self.cells.iter().map(|cell| (&cell.id, Some(cell)));
        let compared = with_result.chain(without_result.map(|id| (id, None)));
        self.against_baseline = compared
            .map(|(id, now)| {
                (
                    id.clone(),
                    Comparison::of(earlier.get(id).copied(), now, asked),
                )
            })
            .filter(|(_, comparison)| *comparison != Comparison::default())
            .collect();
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
            ensure!(
                results.cells.iter().all(has_a_sound_id),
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

    pub fn exit_of(&self, cell: &CellResult) -> Exit {
        let needs_golden =
            self.run.policy != Policy::Pinned && !self.run.may_be_new.contains(&cell.id);
        let plain = cell.verdict.exit(self.run.fail_on, needs_golden);
        let comparison = self.against_baseline.get(&cell.id);
        comparison.map_or(plain, |it| it.exit(cell, plain, self.run.fail_on))
    }

    /// Whether these are all the cells of the run, and not one shard of several.
    pub fn is_whole(&self) -> bool {
        self.shard.is_none_or(|shard| shard.count == 1)
    }

    /// How many cells have each verdict.
    pub fn tally(&self) -> BTreeMap<Verdict, usize> {
        let mut tally = BTreeMap::new();
        for cell in &self.cells {
            *tally.entry(cell.verdict).or_default() += 1;
        }
        tally
    }

    /// The files under `out` that hold these results, without the reports.
    pub fn files(&self, out: &Path) -> Vec<PathBuf> {
        let mut files = vec![Self::path(out), Self::lock_path(out)];
        for cell in &self.cells {
            files.extend(CellFolder::at(out, &cell.id).files());
        }
        files
    }

    pub fn lock_path(out: &Path) -> PathBuf {
        out.join(folder::LOCK)
    }

    pub fn path(out: &Path) -> PathBuf {
        out.join(FILE)
    }
}

/// An id becomes a path, so it has to be made of names that were checked.
fn has_a_sound_id(cell: &CellResult) -> bool {
    let CellResult {
        distro,
        build,
        arch,
        backend,
        ..
    } = cell;
    let last_name = backend
        .split_once('-')
        .map_or(&**backend, |(_, kernel)| kernel);
    last_name.parse::<Name>().is_ok()
        && !backend.contains('/')
        && cell.id == format!("{distro}/{build}/{arch}/{backend}")
}
