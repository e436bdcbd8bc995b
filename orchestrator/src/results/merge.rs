//! Joins the shards of one run, and refuses any set that is not exactly that.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use stackproof_images::Pins;

use super::{
    folder::{CellFolder, write_json},
    run::Results,
};
use crate::lock;

/// Writes the whole run in `out`, unless that is the only folder.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<Results> {
    let shards = folders
        .iter()
        .map(|folder| Ok((folder, Results::read(folder)?)))
        .collect::<Result<Vec<_>>>()?;
    let pins = check(&shards)?;
    let is_out = |folder: &PathBuf| folder.canonicalize().ok() == out.canonicalize().ok();
    if let ([(_, whole)], true) = (shards.as_slice(), folders.iter().any(is_out)) {
        return Ok(whole.clone());
    }
    ensure!(
        !folders.iter().any(is_out),
        "{} is one of the shards; give another folder with --out",
        out.display()
    );

    let mut whole = Results::new(shards[0].1.run.clone(), None, Vec::new(), Vec::new());
    for (folder, shard) in shards {
        shard.cells.iter().try_for_each(|cell| {
            CellFolder::at(out, &cell.id).copy_from(&CellFolder::at(folder, &cell.id))
        })?;
        whole.cells.extend(shard.cells);
        whole.left_out.extend(shard.left_out);
    }
    let order: HashMap<_, _> = whole.run.selected.iter().zip(0..).collect();
    whole.cells.sort_by_key(|cell| order.get(&cell.id).copied());
    lock::write(&Results::lock_path(out), &pins)?;
    write_json(&Results::path(out), &whole).map(|()| whole)
}

/// Gives what the shards resolved to.
fn check(shards: &[(&PathBuf, Results)]) -> Result<Pins> {
    let [(first_folder, first), ..] = shards else {
        bail!("give the folder of each shard")
    };
    let count = first.shard.map_or(1, |shard| shard.count);
    let (mut seen, mut pins) = (BTreeMap::new(), Pins::new());
    for (folder, results) in shards {
        let (a, b) = (first_folder.display(), folder.display());
        let [ours, theirs] = [first, results].map(|results| serde_json::json!(results.run));
        let differing = ours
            .as_object()
            .into_iter()
            .flatten()
            .find(|(key, value)| theirs[key] != **value);
        if let Some((key, _)) = differing {
            bail!("{a} and {b} are not of one run: they differ in `{key}`");
        }
        let (index, of) = results
            .shard
            .map_or((1, 1), |shard| (shard.index, shard.count));
        ensure!(
            of == count,
            "{a} and {b} are not of one run: it has {count} shards in one, and {of} in the other"
        );
        if let Some(earlier) = seen.insert(index, folder) {
            bail!(
                "shard {index}/{count} is there twice, in {} and {b}; give each once",
                earlier.display()
            );
        }
        for (request, packages) in lock::read(&Results::lock_path(folder))? {
            ensure!(
                pins.get(&request).is_none_or(|known| *known == packages),
                "{b} has other packages than an earlier shard for `{request}`; \
                 resolve once with `update`, and run the shards with --locked"
            );
            pins.insert(request, packages);
        }
    }
    if let Some(index) = (1..=count).find(|index| !seen.contains_key(index)) {
        bail!("shard {index}/{count} is missing; give the folder of each shard");
    }
    let ids = shards.iter().flat_map(|(_, shard)| {
        shard
            .cells
            .iter()
            .map(|cell| &cell.id)
            .chain(shard.left_out.iter().map(|cell| &cell.id))
    });
    let (mut ids, mut selected): (Vec<_>, Vec<_>) =
        (ids.collect(), first.run.selected.iter().collect());
    ids.sort();
    selected.sort();
    ensure!(
        ids == selected,
        "the shards do not hold each selected cell once; run them again"
    );
    Ok(pins)
}
