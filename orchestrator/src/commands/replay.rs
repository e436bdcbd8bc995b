//! `stackproof replay`: walks and judges captures again, with no guest.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use walkdir::WalkDir;

use crate::{
    output::{printable, say},
    pipeline::Capture,
    results::CellFolder,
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
        let capture = Capture::read(entry.path())?;
        let proof = capture.replay();
        let verdict = if proof.holds() {
            Verdict::Pass
        } else {
            Verdict::Fail
        };
        say(format!(
            "{:7} {}",
            verdict.style().apply_to(verdict),
            printable(&capture.id)
        ));
        for check in proof.checks {
            let mark = if check.ok { "ok" } else { "FAILED" };
            say(format!(
                "  {mark:6} {}   {}",
                check.name,
                check.detail.replace('\n', "\n           ")
            ));
        }
        worst = worst.max(Some(verdict));
    }
    match worst {
        Some(Verdict::Pass) => Ok(Exit::Success),
        Some(_) => Ok(Exit::Failed),
        None => bail!(Untested(format!(
            "there is no capture in {}; a run saves one for a cell that is not green, or with --capture",
            args.folder.display()
        ))),
    }
}
