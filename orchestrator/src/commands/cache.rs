//! `stackproof cache`: what the cache holds, and what crashed runs have left behind.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use stackproof_images::{
    Cache, bundle,
    engine::{self, Engine},
};

use super::{
    Paths,
    inputs::{RunInputs, Versions, open_cache},
    update,
};
use crate::{
    files, lock,
    matrix::Selectors,
    output::{count, say},
    verdict::{Exit, Untested},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Remove the entries that were used longest ago
    #[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
    Prune {
        /// Remove those that no run has used for this long
        #[arg(long, value_name = "DAYS", group = "limit", value_parser = amount)]
        older_than: Option<f64>,
        /// Remove entries until the cache is no larger than this
        #[arg(long, value_name = "GIB", group = "limit", value_parser = amount)]
        max_size: Option<f64>,
    },
    /// Write all that the selected cells need, and their lock, to one file
    Export {
        file: PathBuf,
        #[command(flatten)]
        versions: Versions,
        #[command(flatten)]
        selectors: Box<Selectors>,
    },
    /// Fill the cache from such a file, so that its cells run with --offline
    Import { file: PathBuf },
}

pub fn run(args: Args, paths: &Paths) -> Result<Exit> {
    match args.action {
        None => show(&open_cache(true)?)?,
        Some(Action::Prune {
            older_than,
            max_size,
        }) => prune(older_than, max_size)?,
        Some(Action::Export {
            file,
            versions,
            selectors,
        }) => {
            export(&file, &RunInputs::new(&selectors, &versions, paths)?, paths)?;
        }
        Some(Action::Import { file }) => import(&file, paths)?,
    }
    Ok(Exit::Success)
}

fn prune(days: Option<f64>, gibibytes: Option<f64>) -> Result<()> {
    let age = days.and_then(|days| Duration::try_from_secs_f64(days * 86_400.0).ok());
    let bytes = gibibytes.map_or(u64::MAX, |size| (size * f64::from(1 << 30)) as u64);
    let cache = open_cache(true)?;
    let (entries, freed) = cache
        .prune(age.unwrap_or(Duration::MAX), bytes)
        .map_err(|error| Untested(error.to_string()))?;
    say(format!(
        "removed {}, {}",
        count(entries, "item"),
        HumanBytes(freed)
    ));
    show(&cache)
}

fn export(file: &Path, inputs: &RunInputs, paths: &Paths) -> Result<()> {
    inputs
        .protected(paths)
        .check([file], "give the export another name")?;
    let (pins, failures) = update::fetch(inputs);
    if !failures.is_empty() {
        bail!(Untested(format!(
            "nothing was written; select the cells that can be fetched\n{}",
            Vec::from_iter(failures).join("\n")
        )));
    }
    let files = bundle::export(&inputs.cache, &pins, &lock::text(&pins)?, file)?;
    say(format!(
        "wrote {} and their lock to {}",
        count(files, "file"),
        file.display()
    ));
    Ok(())
}

fn import(file: &Path, paths: &Paths) -> Result<()> {
    let cache = open_cache(true)?;
    let (text, files) = bundle::import(&cache, file)?;
    let mut lock = paths.lock_path();
    // The user's own lock is never replaced.
    if !fs::read_to_string(&lock).is_ok_and(|own| own == text) {
        let name = format!(
            "imported-{:016x}.lock",
            stackproof_guest::hash(text.as_bytes())
        );
        lock = cache.root().join(name);
        files::replace(&lock, text.as_bytes())?;
    }
    lock::read(&lock)?;
    let with_lock = Paths {
        lock: Some(lock),
        ..paths.clone()
    };
    let rerun = with_lock.command_line(["--locked", "--offline"].map(String::from));
    say(format!(
        "imported {}; repeat the run with its selectors and:\n  {rerun}",
        count(files, "file")
    ));
    Ok(())
}

fn show(cache: &Cache) -> Result<()> {
    let sizes = cache.sizes();
    for (kind, bytes) in &sizes {
        say(format!("{:>11}  {kind}", HumanBytes(*bytes).to_string()));
    }
    say(format!(
        "{:>11}  {}",
        HumanBytes(sizes.values().sum()).to_string(),
        cache.root().display()
    ));
    if let Ok(engine) = engine::block_on(Engine::connect()) {
        say(format!(
            "Docker: removed {} that a crash left",
            count(engine::block_on(engine.prune())?, "item")
        ));
    }
    Ok(())
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|amount| *amount >= 0.0)
        .ok_or("expected a number from 0, with no unit")
}
