//! The result of one cell.

use std::{collections::BTreeMap, path::PathBuf};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use stackproof_profiler::Arch;

use super::folder::CellFolder;
use crate::{
    backend::qemu::{Accelerator, Start},
    judge::{Change, Check, Findings, Judgement, ProvenFact, View},
    matrix::{Backend, Cell, CellNames},
    subject::OWN_PROFILER,
    values::Name,
    verdict::Verdict,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CellResult {
    pub id: String,
    pub verdict: Verdict,
    pub distro: Name,
    pub build: Name,
    pub arch: Arch,
    pub backend: String,
    pub runtime: String,
    /// Why the cell could not be tested.
    pub error: Option<String>,
    #[serde(flatten)]
    pub provenance: Provenance,
    pub golden_version: Option<String>,
    /// The workloads that were asked for. The static backend has none.
    pub workloads: Vec<String>,
    /// The workloads that need what the build lacks, each with what that is.
    pub unsupported: BTreeMap<String, String>,
    pub all_workloads: bool,
    pub not_watched: Vec<String>,
    /// Each way in which what ran is not what was pinned or asked for.
    pub notes: Vec<String>,
    pub facts: BTreeMap<String, ProvenFact>,
    pub ways: Vec<String>,
    pub changes: Vec<Change>,
    pub profilers: Vec<ProfilerResult>,
    /// The selected profilers that were not judged in this cell, each with the reason.
    #[serde(default)]
    pub not_judged: BTreeMap<String, String>,
    /// With `--repeat`, how all the runs went. The rest of the result is the worst one's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<Repeats>,
    #[serde(flatten)]
    pub for_bless: ForBless,
    pub duration_seconds: f64,
    /// The cell's folder, relative to `results.json`.
    pub folder: PathBuf,
    pub rerun: String,
    /// The command that would bless the cell.
    pub accept: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Repeats {
    pub verdicts: Vec<Verdict>,
    /// For each profiler, the checks that failed, each with the number of runs in which it did.
    pub failures: BTreeMap<String, BTreeMap<String, usize>>,
}

/// What lets `bless` tell that a cell's files are as the run left them, and fit a matrix and a
/// lock. Results of release 0.1.0 have none of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ForBless {
    /// The SHA-256 of what the matrix said of the cell.
    pub definition: Option<String>,
    /// The SHA-256 of the proposed goldens and of the lock in the cell's folder, by file name.
    pub digests: BTreeMap<String, String>,
    /// For each request that was resolved anew, the SHA-256 of the pin that the run's lock had.
    pub replaced_pins: BTreeMap<String, String>,
}

/// What a cell really ran on, as far as it got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Provenance {
    pub version: Option<String>,
    pub kernel_release: Option<String>,
    pub accelerator: Option<Accelerator>,
    /// Why the guest did not run under KVM.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emulated_because: Option<String>,
    pub qemu: Option<String>,
    pub start: Option<Start>,
    /// With `--reuse`, when the guest ran whose evidence was judged again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<DateTime<Utc>>,
    /// The capabilities of the cell's container.
    pub capabilities: Vec<String>,
    pub packages: BTreeMap<String, String>,
    /// Each package that is not the lock's, as `NAME OLD → NEW`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved_packages: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProfilerResult {
    pub name: String,
    pub verdict: Verdict,
    /// The version that the profiler says it is. Ours has no digest and no command line.
    pub version: Option<String>,
    /// What `sha256` is of, such as a file or a wheel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    pub sha256: Option<String>,
    /// Whether the lock decides what ran. That may then differ from one build to the next.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locked: bool,
    pub command: Option<String>,
    /// How long a whole-system profiler took to be ready, in this guest or in the one that was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_seconds: Option<f64>,
    /// Its last words at each start that was tried again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_starts: Vec<String>,
    /// What does not count against it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conventions: Vec<String>,
    /// The workloads that it cannot sample by its design, each with the reason.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unsupported: BTreeMap<String, String>,
    pub checks: Vec<Check>,
    #[serde(flatten)]
    pub view: View,
}

impl CellResult {
    /// Every cell starts as an `error`, so that a run that is cut short cannot look green.
    pub fn unfinished(cell: &Cell, rerun: String, accept: String) -> Self {
        let workloads = match cell.backend {
            Backend::Static => Vec::new(),
            _ if cell.judges_facts_alone() => Vec::new(),
            _ => cell
                .workloads
                .iter()
                .map(|workload| workload.name.clone())
                .collect(),
        };
        Self {
            id: cell.id(),
            verdict: Verdict::Error,
            distro: cell.distro.clone(),
            build: cell.build.clone(),
            arch: cell.arch,
            backend: cell.backend.label(),
            runtime: cell.language.name.clone(),
            error: Some("the run ended before this cell did".to_owned()),
            provenance: Provenance::default(),
            golden_version: None,
            workloads,
            unsupported: BTreeMap::new(),
            facts: BTreeMap::new(),
            ways: Vec::new(),
            changes: Vec::new(),
            profilers: Vec::new(),
            not_judged: cell.not_judged(),
            repeats: None,
            for_bless: ForBless::default(),
            duration_seconds: 0.0,
            folder: CellFolder::relative(&cell.id()),
            rerun,
            accept,
            all_workloads: cell.has_all_workloads(),
            not_watched: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn judged(&mut self, findings: &Findings, judgement: Judgement) {
        let Judgement {
            verdict,
            checks,
            changes,
            golden_release,
        } = judgement;
        self.verdict = verdict;
        self.error = None;
        self.golden_version = golden_release;
        self.facts = findings.facts.clone();
        self.ways = findings.build.ways.clone();
        self.unsupported = findings.unsupported.clone();
        self.not_watched = findings.not_watched.clone();
        self.changes = changes;
        self.profilers = vec![ProfilerResult {
            name: OWN_PROFILER.into(),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            origin: None,
            sha256: None,
            locked: false,
            command: None,
            start_seconds: None,
            failed_starts: Vec::new(),
            conventions: Vec::new(),
            unsupported: BTreeMap::new(),
            verdict,
            checks,
            view: findings.view.clone(),
        }];
    }

    /// A cell takes the worst verdict of its profilers.
    pub fn add_profilers(&mut self, others: Vec<ProfilerResult>) {
        self.profilers.extend(others);
        if let Some(worst) = self.profilers.iter().map(|profiler| profiler.verdict).max() {
            self.verdict = worst;
            self.error = None;
        }
    }

    /// No selected profiler claims the cell, so it has no verdict and is set aside.
    pub fn leave_unclaimed(&mut self) {
        self.error = None;
    }

    pub fn is_unclaimed(&self) -> bool {
        self.profilers.is_empty() && self.error.is_none()
    }

    /// Something besides the profiler went wrong. That never hides a `fail`.
    pub fn untested(&mut self, reason: String) {
        self.verdict = self.verdict.max(Verdict::Error);
        self.error = Some(reason);
    }

    pub fn names(&self) -> CellNames {
        CellNames {
            distro: self.distro.to_string(),
            build: self.build.to_string(),
            arch: self.arch,
            id: self.id.clone(),
        }
    }

    pub fn profiler(&self, name: &str) -> Option<&ProfilerResult> {
        self.profilers.iter().find(|profiler| profiler.name == name)
    }

    pub fn was_compared_with_a_golden(&self) -> bool {
        self.checks().any(|check| !check.is_against_truth())
    }

    pub fn own_checks(&self) -> impl Iterator<Item = &Check> {
        self.profilers
            .iter()
            .filter(|profiler| profiler.name == OWN_PROFILER)
            .flat_map(|profiler| &profiler.checks)
    }

    /// Each check that failed, with its profiler.
    pub fn failed_checks(&self) -> impl Iterator<Item = (&str, &Check)> {
        self.profilers.iter().flat_map(|profiler| {
            let failed = profiler.checks.iter().filter(|check| !check.ok);
            failed.map(|check| (profiler.name.as_str(), check))
        })
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.profilers.iter().flat_map(|profiler| &profiler.checks)
    }
}
