//! Reads what a cell proposes, and refuses all that its results do not bear out or that is not of
//! this matrix.

use std::path::{Path, PathBuf};

use anyhow::Result;
use stackproof_guest::Reader;
use stackproof_images::{Cache, Pins, Policy};

use crate::{
    commands::{inputs::select, update::fetch_cell},
    golden::{Golden, Store},
    judge::{allows_a_golden, differing},
    languages, lock,
    matrix::{Cell, Matrix, Selectors},
    output::warn,
    results::{CellFolder, CellResult},
    subject::OWN_PROFILER,
    verdict::Exit,
};

/// `results.json` shows at most this many lines of a stack.
const LINES_SHOWN: usize = 60;

/// What the proposals of one run are held against.
pub struct Review<'a> {
    pub matrix: &'a Matrix,
    /// Whether the run read this very matrix file.
    pub is_same_matrix: bool,
    pub store: Store,
    pub cache: Cache,
    /// The run's `--out` folder.
    pub folder: &'a Path,
}

pub struct Proposal {
    /// Each golden, with the file that it would go to.
    pub goldens: Vec<(PathBuf, Golden)>,
    /// The packages that the goldens were proven on.
    pub pins: Pins,
}

pub struct Refusal {
    pub exit: Exit,
    pub reason: String,
}

/// What lies in a cell's folder.
struct Files {
    build: Option<Golden>,
    kernel: Option<Golden>,
    pins: Pins,
}

impl Refusal {
    pub fn untested(reason: impl Into<String>) -> Self {
        Self {
            exit: Exit::Untested,
            reason: reason.into(),
        }
    }

    fn failed(reason: impl Into<String>) -> Self {
        Self {
            exit: Exit::Failed,
            reason: reason.into(),
        }
    }

    fn edited(what: &str) -> Self {
        Self::failed(format!(
            "{what} is not what the run proved; run the cell again"
        ))
    }
}

impl Review<'_> {
    /// A file that cannot be read is an error, and not a refusal.
    pub fn proposal_of(&self, result: &CellResult) -> Result<Result<Proposal, Refusal>> {
        let folder = CellFolder::at(self.folder, &result.id);
        let [build, kernel] = folder.proposals();
        let files = Files {
            build: Golden::read(&build)?,
            kernel: Golden::read(&kernel)?,
            pins: lock::read(&folder.lock())?,
        };
        Ok(self.check(result, &folder, files))
    }

    fn check(
        &self,
        result: &CellResult,
        folder: &CellFolder,
        files: Files,
    ) -> Result<Proposal, Refusal> {
        let Files {
            build,
            kernel,
            pins,
        } = files;
        let build = proven(result, build)?;
        check_facts(result, &build, kernel.as_ref())?;
        if result.for_bless.definition.is_some() {
            let digests = folder.digests();
            if let Some((name, ..)) = differing(&result.for_bless.digests, &digests).next() {
                return Err(Refusal::edited(&format!("its {name}")));
            }
        } else {
            check_without_digests(result, &build, &pins)?;
        }
        let cell = self.cell_of(result, &pins)?;
        let mut goldens = Vec::from_iter(cell.kernel_golden(&self.store).zip(kernel));
        goldens.push((cell.build_golden(&self.store), build));
        Ok(Proposal { goldens, pins })
    }

    /// This matrix's cell of the result's id, if it is the cell that ran.
    fn cell_of(&self, result: &CellResult, pins: &Pins) -> Result<Cell, Refusal> {
        let foreign = |why: &str| {
            Refusal::untested(format!(
                "it is of another matrix: {why}; give that one with --matrix, or bless a new run"
            ))
        };
        let cache = self.cache.clone().pinned(Policy::Locked, pins.clone());
        let cell = select(&Selectors::of_cell(result.names()), self.matrix, &cache)
            .ok()
            .and_then(|selection| {
                selection
                    .cells
                    .into_iter()
                    .find(|cell| cell.id() == result.id)
            })
            .ok_or_else(|| foreign("this one has no such cell"))?;
        let is_same = match &result.for_bless.definition {
            Some(definition) => *definition == self.matrix.definition_of(&cell),
            None if self.is_same_matrix => true,
            // Release 0.1.0 kept no definition, but its lock answers only the same requests.
            None => {
                fetch_cell(&cache, &cell).map_err(|why| foreign(&why))?;
                cell.language.name == result.runtime
            }
        };
        if !is_same {
            return Err(foreign(
                "this one describes its build, kernel or workloads otherwise",
            ));
        }
        Ok(cell)
    }
}

/// Gives the build's golden if the cell's verdict allows one.
fn proven(result: &CellResult, proposed: Option<Golden>) -> Result<Golden, Refusal> {
    if !allows_a_golden(result.own_checks()) {
        return Err(Refusal::failed("it disagrees with truth"));
    }
    if result.error.is_some() {
        return Err(Refusal::untested("it could not be tested"));
    }
    let reader = languages::named(&result.runtime).and_then(|language| language.reader);
    let needs_a_guest = reader != Some(Reader::FactsAlone);
    if needs_a_guest && result.workloads.is_empty() {
        return Err(Refusal::untested(
            "it did not run in a guest; bless it with `--backend qemu`",
        ));
    }
    if needs_a_guest && !result.all_workloads || result.profiler(OWN_PROFILER).is_none() {
        return Err(Refusal::untested(
            "stackproof's own profiler did not run all its workloads",
        ));
    }
    proposed.ok_or_else(|| Refusal::untested("its folder has no golden.yaml"))
}

/// The two goldens together have to hold exactly the facts, the ways and the releases of the result.
fn check_facts(
    result: &CellResult,
    build: &Golden,
    kernel: Option<&Golden>,
) -> Result<(), Refusal> {
    let mut facts = build.facts.clone();
    let mut confirmed = build.confirmed.clone();
    if let Some(kernel) = kernel {
        facts.extend(kernel.facts.clone());
        confirmed.extend(kernel.confirmed.clone());
    }
    for (name, proven) in &result.facts {
        let value = facts.remove(name).map(|value| value.to_string());
        if value != Some(proven.fact.value.to_string())
            || confirmed.remove(name) != Some(proven.confirmed)
        {
            return Err(Refusal::edited(&format!("the proposed fact {name}")));
        }
    }
    if let Some(name) = facts.keys().chain(confirmed.keys()).next() {
        return Err(Refusal::edited(&format!("the proposed fact {name}")));
    }
    if build.ways != result.ways {
        return Err(Refusal::edited("the proposed list of ways"));
    }
    let provenance = &result.provenance;
    if provenance.version.as_ref() != Some(&build.release)
        || kernel.is_some_and(|kernel| provenance.kernel_release.as_ref() != Some(&kernel.release))
    {
        return Err(Refusal::edited("the proposed release"));
    }
    Ok(())
}

/// Release 0.1.0 kept no digests. Its results still name each package's version, and the functions
/// on each parked stack.
fn check_without_digests(result: &CellResult, build: &Golden, pins: &Pins) -> Result<(), Refusal> {
    for (name, version) in &result.provenance.packages {
        let named: Vec<_> = pins
            .values()
            .flatten()
            .filter(|pin| pin.name == *name)
            .collect();
        if !named.is_empty() && named.iter().all(|pin| pin.version != *version) {
            return Err(Refusal::edited(&format!("the pin of {name}")));
        }
    }
    for (workload, stacks) in &build.stacks {
        let edited = || Refusal::edited(&format!("the proposed stack of {workload}"));
        if !result.workloads.contains(workload) {
            return Err(edited());
        }
        let Some(shown) = parked_frames(result, workload) else {
            continue;
        };
        for frame in stacks.values().flatten().flat_map(|line| line.split("; ")) {
            let name = frame.split(" (").next().unwrap_or_default();
            let word = name.rsplit(' ').next().unwrap_or_default();
            // A mark such as `[cut]` is no function.
            if !word.starts_with('[') && !shown.contains(word) {
                return Err(edited());
            }
        }
    }
    warn(format!(
        "note: release 0.1.0 kept no digest of the proposal of {}, so review its stacks and code",
        result.id
    ));
    Ok(())
}

/// The text of a workload's stacks in the result, if it parks and they are shown whole.
fn parked_frames(result: &CellResult, workload: &str) -> Option<String> {
    let mut text = None;
    for thread in &result.profiler(OWN_PROFILER)?.view.stacks {
        if thread.workload.split(',').next() != Some(workload) {
            continue;
        }
        if thread.seen.len() >= LINES_SHOWN {
            return None;
        }
        let frames = thread.expected.iter().chain(&thread.seen);
        text.get_or_insert_with(String::new)
            .extend(frames.map(String::as_str));
    }
    text
}
