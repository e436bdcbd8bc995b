//! `stackproof replay`: walks and judges captures again, with no guest.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use stackproof_profiler::inspect::read_file;
use walkdir::WalkDir;

use crate::{
    output::{printable, say},
    pipeline::Capture,
    results::{CellFolder, CellResult},
    subject::OWN_PROFILER,
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// A cell's folder, or any folder above some
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut worst = None;
    for entry in WalkDir::new(&args.folder).sort_by_file_name() {
        let entry = entry.map_err(|error| anyhow!("{error}"))?;
        if entry.file_name() != CellFolder::CAPTURE || !entry.file_type().is_file() {
            continue;
        }
        worst = worst.max(Some(replay(entry.path())?));
    }
    match worst {
        Some(Verdict::Pass) => Ok(Exit::Success),
        Some(Verdict::Error) => Ok(Exit::Untested),
        Some(_) => Ok(Exit::Failed),
        None => bail!(Untested(format!(
            "there is no capture in {}; a run saves one for a cell that is not green, or with --capture",
            args.folder.display()
        ))),
    }
}

/// Prints a capture's verdict and its checks.
fn replay(path: &Path) -> Result<Verdict> {
    let capture = Capture::read(path)?;
    let proofs = capture.replay();
    let mut verdict = if proofs.is_empty() {
        Verdict::Error
    } else {
        Verdict::Pass
    };
    let mut lines = Vec::new();
    for (profiler, proof) in &proofs {
        let whose = match *profiler {
            OWN_PROFILER => String::new(),
            other => format!("{other}: "),
        };
        for check in &proof.checks {
            let mark = if check.ok { "ok" } else { "FAILED" };
            lines.push(format!("{mark:6} {whose}{}   {}", check.name, check.detail));
        }
        for error in &proof.errors {
            lines.push(format!("ERROR  {whose}{error}"));
            verdict = verdict.max(Verdict::Error);
        }
        if !proof.holds() {
            verdict = verdict.max(Verdict::Fail);
        }
    }
    for profiler in failed_profilers_beside(path) {
        if profiler != OWN_PROFILER && proofs.iter().all(|(name, _)| *name != profiler) {
            lines.push(format!(
                "ERROR  {profiler} failed, and this capture lacks its output; run the cell again"
            ));
            verdict = verdict.max(Verdict::Error);
        }
    }
    say(format!(
        "{:7} {}",
        verdict.style().apply_to(verdict),
        printable(&capture.id)
    ));
    for line in lines {
        say(printable(&format!(
            "  {}",
            line.replace('\n', "\n           ")
        )));
    }
    Ok(verdict)
}

/// The captures of release 0.1.0 hold nothing of other profilers, but their cell's result does.
fn failed_profilers_beside(capture: &Path) -> Vec<String> {
    let bytes = read_file(&capture.with_file_name(CellFolder::RESULT)).unwrap_or_default();
    let result = serde_json::from_slice::<CellResult>(&bytes);
    let profilers = result.into_iter().flat_map(|result| result.profilers);
    let failed = profilers.filter(|profiler| profiler.verdict == Verdict::Fail);
    failed.map(|profiler| profiler.name).collect()
}
