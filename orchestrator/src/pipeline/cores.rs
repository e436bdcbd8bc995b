//! Writes the core files that a guest sent, each with its sysroot and its true stacks.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    mem,
    path::Path,
};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::read::GzDecoder;
use serde_json::json;
use stackproof_guest::{CoreFile, Evidence, Outcome};
use stackproof_images::Tree;

use super::sysroot;
use crate::results::write_json;

const SCHEMA: u32 = 1;
/// A core's holes take no room, so it may be far longer than what is written.
const MAX_SIZE: u64 = 1 << 40;
const MAX_WRITTEN: u64 = 4 << 30;

/// The cores of a cell, each with the name of its workload, or why there is none.
pub(super) struct Cores(Vec<(String, Vec<Result<CoreFile, String>>)>);

impl Cores {
    /// Takes the cores out of `evidence`.
    pub fn take(evidence: &mut Evidence) -> Self {
        let cores = evidence
            .runs
            .iter_mut()
            .filter_map(|run| match &mut run.outcome {
                Outcome::Sampled(sampled) => {
                    Some((run.workload.clone(), mem::take(&mut sampled.cores)))
                }
                _ => None,
            });
        Self(cores.collect())
    }

    /// Gives a line for each core that could not be written. `tree` is the guest's.
    pub fn write(self, folder: &Path, cell: &str, tree: &Tree, bridge: &[u8]) -> Vec<String> {
        let mut errors = Vec::new();
        for (workload, cores) in self.0 {
            for (core, number) in cores.into_iter().zip(1..) {
                let folder = match number {
                    1 => folder.join(&workload),
                    _ => folder.join(format!("{workload}#{number}")),
                };
                let written = core.map_err(|why| anyhow!(why)).and_then(|core| {
                    fs::create_dir_all(&folder)?;
                    write_core(&core, &folder.join("core"))?;
                    sysroot::write(&folder.join("sysroot"), tree, &core.mapped, bridge)?;
                    write_truth(&core, cell, &workload, &folder.join("truth.json"))
                });
                if let Err(error) = written {
                    errors.push(crate::text::printable(&format!(
                        "{workload}: no core was saved: {error:#}"
                    )));
                }
            }
        }
        errors
    }
}

fn write_core(core: &CoreFile, path: &Path) -> Result<()> {
    ensure!(
        core.size <= MAX_SIZE,
        "it is said to have {} bytes",
        core.size
    );
    let mut data = GzDecoder::new(core.data.0.as_slice()).take(MAX_WRITTEN);
    let mut file =
        File::create(path).with_context(|| format!("cannot write {}", path.display()))?;
    file.set_len(core.size)?;
    for extent in &core.extents {
        ensure!(
            extent.start <= extent.end && extent.end <= core.size,
            "a part lies outside it"
        );
        file.seek(SeekFrom::Start(extent.start))?;
        let length = extent.end - extent.start;
        let copied = io::copy(&mut data.by_ref().take(length), &mut file)?;
        ensure!(copied == length, "it is cut short");
    }
    Ok(())
}

fn write_truth(core: &CoreFile, cell: &str, workload: &str, path: &Path) -> Result<()> {
    let threads = core.threads.iter();
    let threads = threads
        .map(|thread| json!({ "name": thread.name, "tid": thread.tid, "frames": thread.frames }));
    let truth = json!({
        "schema": SCHEMA,
        "cell": cell,
        "workload": workload,
        "pid": core.pid,
        "executable": core.executable,
        "threads": threads.collect::<Vec<_>>(),
    });
    write_json(path, &truth)
}
