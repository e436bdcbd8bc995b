//! Joins the shards of one run, and refuses any set that is not exactly that.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use stackproof_images::Pins;

use super::{
    folder::{CellFolder, write_json},
    run::Results,
};
use crate::lock;

/// All the shards of one run. A run that was not split is its own only shard.
pub struct Shards {
    parts: Vec<Part>,
    /// What the shards resolved to.
    pins: Pins,
}

struct Part {
    folder: PathBuf,
    results: Results,
}

impl Shards {
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut parts = Vec::new();
        for folder in folders {
            parts.push(Part {
                folder: folder.clone(),
                results: Results::read(folder)?,
            });
        }
        let [first, others @ ..] = parts.as_slice() else {
            bail!("give the folder of each shard")
        };
        for other in others {
            check_one_run(first, other)?;
        }
        check_binaries(&parts)?;
        let pins = joined_pins(&parts)?;
        check_complete(&first.results, &parts)?;
        Ok(Self { parts, pins })
    }

    /// The files that the shards' results are kept in.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.parts
            .iter()
            .flat_map(|part| part.results.files(&part.folder))
    }

    pub fn joined(&self) -> Results {
        let run = self.parts[0].results.run.clone();
        let mut whole = Results::new(run, None, Vec::new(), Vec::new());
        let occasions = self.parts.iter().map(|part| &part.results.occasion);
        let first = occasions.min_by_key(|occasion| occasion.started);
        whole.occasion = first.cloned().unwrap_or_default();
        for Part { results, .. } in &self.parts {
            whole.cells.extend_from_slice(&results.cells);
            whole.left_out.extend_from_slice(&results.left_out);
            whole.unclaimed.extend(results.unclaimed.clone());
            whole
                .against_baseline
                .extend(results.against_baseline.clone());
        }
        let order: HashMap<_, _> = whole.run.selected.iter().zip(0..).collect();
        whole.cells.sort_by_key(|cell| order.get(&cell.id).copied());
        whole
    }

    /// Writes the joined results in `out`, with a copy of each cell's folder.
    pub fn write(&self, whole: &Results, out: &Path) -> Result<()> {
        for Part { folder, results } in &self.parts {
            for cell in &results.cells {
                CellFolder::at(out, &cell.id).copy_from(&CellFolder::at(folder, &cell.id))?;
            }
        }
        lock::write(&Results::lock_path(out), &self.pins)?;
        write_json(&Results::path(out), whole)
    }
}

impl Part {
    fn index(&self) -> u32 {
        self.results.shard.map_or(1, |shard| shard.index)
    }

    fn count(&self) -> u32 {
        self.results.shard.map_or(1, |shard| shard.count)
    }

    /// The values that a flag was given, without any `=PATH`. Release 0.1.0 kept its workloads and
    /// profilers only in the command that runs a cell again, and a shard with no cell has none.
    fn values_in_release_0_1(&self, flag: &str) -> Option<BTreeSet<String>> {
        if !self.results.run.profilers.selected.is_empty() {
            return None;
        }
        let words = shlex::split(&self.results.cells.first()?.rerun)?;
        let values = words.windows(2).filter(|pair| pair[0] == flag);
        let names = values.filter_map(|pair| pair[1].split('=').next());
        Some(
            names
                .flat_map(|names| names.split(','))
                .map(String::from)
                .collect(),
        )
    }
}

fn check_one_run(first: &Part, other: &Part) -> Result<()> {
    let refusal = format!(
        "{} and {} are not of one run",
        first.folder.display(),
        other.folder.display()
    );
    let ours = serde_json::json!(first.results.run);
    let theirs = serde_json::json!(other.results.run);
    let mut differing = Vec::new();
    for (key, value) in ours.as_object().into_iter().flatten() {
        if theirs[key] != *value {
            differing.push(format!("`{key}`"));
        }
    }
    for (flag, key) in [("--workload", "`workloads`"), ("--profiler", "`profilers`")] {
        if let Some(ours) = first.values_in_release_0_1(flag)
            && let Some(theirs) = other.values_in_release_0_1(flag)
            && ours != theirs
        {
            differing.push(key.into());
        }
    }
    ensure!(
        differing.is_empty(),
        "{refusal}: they differ in {}",
        differing.join(", ")
    );
    ensure!(
        first.count() == other.count(),
        "{refusal}: it has {} shards in one, and {} in the other",
        first.count(),
        other.count()
    );
    Ok(())
}

/// A profiler has one name, and `--profiler NAME=PATH` can give each shard another binary.
fn check_binaries(parts: &[Part]) -> Result<()> {
    let mut seen = BTreeMap::new();
    for Part { folder, results } in parts {
        for cell in &results.cells {
            for profiler in cell.profilers.iter().filter(|profiler| !profiler.locked) {
                let (first_folder, sha256) = *seen
                    .entry((&profiler.name, cell.arch))
                    .or_insert((folder, &profiler.sha256));
                ensure!(
                    first_folder == folder || *sha256 == profiler.sha256,
                    "{} and {} are not of one run: they ran different binaries of {}",
                    first_folder.display(),
                    folder.display(),
                    profiler.name
                );
            }
        }
    }
    Ok(())
}

fn joined_pins(parts: &[Part]) -> Result<Pins> {
    let mut pins = Pins::new();
    for Part { folder, .. } in parts {
        for (request, packages) in lock::read(&Results::lock_path(folder))? {
            ensure!(
                pins.get(&request)
                    .is_none_or(|earlier| *earlier == packages),
                "{} has other packages than an earlier shard for `{request}`; \
                 resolve once with `update`, and run the shards with --locked",
                folder.display()
            );
            pins.insert(request, packages);
        }
    }
    Ok(pins)
}

/// Checks that each shard is there once, and each selected cell.
fn check_complete(first: &Results, parts: &[Part]) -> Result<()> {
    let count = parts[0].count();
    let mut folders = BTreeMap::new();
    let mut ids = Vec::new();
    for part in parts {
        if let Some(earlier) = folders.insert(part.index(), &part.folder) {
            bail!(
                "shard {}/{count} is there twice, in {} and {}; give each once",
                part.index(),
                earlier.display(),
                part.folder.display()
            );
        }
        ids.extend(part.results.cells.iter().map(|cell| &cell.id));
        ids.extend(part.results.left_out.iter().map(|cell| &cell.id));
        ids.extend(part.results.unclaimed.keys());
    }
    if let Some(index) = (1..=count).find(|index| !folders.contains_key(index)) {
        bail!("shard {index}/{count} is missing; give the folder of each shard");
    }
    let mut selected: Vec<_> = first.run.selected.iter().collect();
    ids.sort();
    selected.sort();
    ensure!(
        ids == selected,
        "the shards do not hold each selected cell once; run them again"
    );
    Ok(())
}
