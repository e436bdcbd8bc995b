//! What a run leaves behind: `results.json`, and a folder for each cell.

mod folder;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

pub use folder::{CellFolder, write_json};
use serde::Serialize;
use stackproof_profiler::{Arch, Runtime};

use crate::{
    backend::qemu::Accelerator,
    judge::{Change, Findings, Judgement, ProvenFact},
    matrix::{Cell, Name, Venue},
    verdict::{Check, Exit, FailOn, Verdict},
};

const SCHEMA: u32 = 1;
const FILE: &str = "results.json";
const OUR_PROFILER: &str = "stackproof";

#[derive(Debug, Serialize)]
pub struct Results {
    schema: u32,
    pub fail_on: FailOn,
    pub cells: Vec<CellResult>,
    /// The cells of the `auto` backend that this machine cannot run.
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct CellResult {
    pub id: String,
    pub verdict: Verdict,
    pub distro: Name,
    pub build: Name,
    pub arch: Arch,
    pub backend: String,
    pub runtime: Runtime,
    /// Why the cell could not be tested.
    pub error: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub golden_version: Option<String>,
    /// None under the static backend.
    pub workloads: Vec<String>,
    /// Those of them that need what the build lacks, each with what that is.
    pub unsupported: BTreeMap<String, String>,
    pub facts: BTreeMap<String, ProvenFact>,
    pub ways: Vec<String>,
    pub changes: Vec<Change>,
    pub profilers: Vec<ProfilerResult>,
    pub duration_seconds: f64,
    /// Relative to `results.json`.
    pub folder: PathBuf,
    pub rerun: String,
}

/// What a cell really ran on, as far as it got.
#[derive(Debug, Default, Serialize)]
pub struct Provenance {
    pub version: Option<String>,
    pub kernel_release: Option<String>,
    pub accelerator: Option<Accelerator>,
    /// Those of its container.
    pub capabilities: Vec<String>,
    pub packages: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct ProfilerResult {
    pub name: &'static str,
    pub verdict: Verdict,
    pub checks: Vec<Check>,
}

impl Results {
    pub fn new(fail_on: FailOn, cells: Vec<CellResult>, left_out: Vec<LeftOut>) -> Self {
        Self { schema: SCHEMA, fail_on, cells, left_out }
    }

    pub fn exit(&self) -> Exit {
        self.cells.iter().map(|cell| cell.verdict.exit(self.fail_on)).max().unwrap_or(Exit::Untested)
    }

    pub fn path(out: &Path) -> PathBuf {
        out.join(FILE)
    }
}

impl CellResult {
    /// Every cell starts as an `error`, so that a run that is cut short cannot look green.
    pub fn unfinished(cell: &Cell, rerun: String) -> Self {
        let workloads = cell.workloads.iter().map(|workload| workload.name.clone());
        Self {
            id: cell.id(),
            verdict: Verdict::Error,
            distro: cell.distro.clone(),
            build: cell.build.clone(),
            arch: cell.arch,
            backend: cell.venue.label(),
            runtime: cell.runtime,
            error: Some("the run ended before this cell did".to_owned()),
            provenance: Provenance::default(),
            golden_version: None,
            workloads: workloads.filter(|_| cell.venue != Venue::Static).collect(),
            unsupported: BTreeMap::new(),
            facts: BTreeMap::new(),
            ways: Vec::new(),
            changes: Vec::new(),
            profilers: Vec::new(),
            duration_seconds: 0.0,
            folder: CellFolder::relative(cell),
            rerun,
        }
    }

    pub fn judged(&mut self, findings: &Findings, judgement: Judgement) {
        let Judgement { verdict, checks, changes, golden_release } = judgement;
        self.verdict = verdict;
        self.error = None;
        self.golden_version = golden_release;
        self.facts = findings.facts.clone();
        self.ways = findings.build.ways.clone();
        self.unsupported = findings.unsupported.clone();
        self.changes = changes;
        self.profilers = vec![ProfilerResult { name: OUR_PROFILER, verdict, checks }];
    }

    /// Something besides the profiler went wrong. That never hides a `fail`.
    pub fn untested(&mut self, reason: String) {
        self.verdict = self.verdict.max(Verdict::Error);
        self.error = Some(reason);
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.profilers.iter().flat_map(|profiler| &profiler.checks)
    }
}
