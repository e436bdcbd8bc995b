//! `stackproof cache`: what the cache holds, and what crashed runs have left behind.

use std::{fs, path::PathBuf};

use anyhow::{Result, bail};
use indicatif::HumanBytes;
use stackproof_images::{
    Cache, bundle,
    engine::{self, Engine},
};

use super::{
    Places,
    plan::{Plan, Versions, open_cache},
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

pub fn run(args: Args, places: &Places) -> Result<Exit> {
    match args.action {
        None => show(&open_cache(true)?)?,
        Some(Action::Export { file, versions, selectors }) => {
            let plan = Plan::new(&selectors, &versions, places)?;
            let (pins, failures) = update::fetch(&plan);
            if !failures.is_empty() {
                bail!(Untested(format!(
                    "nothing was written; select the cells that can be fetched\n{}",
                    Vec::from_iter(failures).join("\n")
                )));
            }
            let files = bundle::export(&plan.cache, &pins, &lock::text(&pins)?, &file)?;
            say(format!("wrote {} and their lock to {}", count(files, "file"), file.display()));
        }
        Some(Action::Import { file }) => {
            let cache = open_cache(true)?;
            let (text, files) = bundle::import(&cache, &file)?;
            // The user's own lock is never replaced.
            let is_ours = fs::read_to_string(places.lock_path()).is_ok_and(|ours| ours == text);
            let path = if is_ours {
                places.lock_path()
            } else {
                cache.root().join(format!("imported-{:016x}.lock", stackproof_guest::hash(text.as_bytes())))
            };
            if !is_ours {
                files::replace(&path, text.as_bytes())?;
            }
            lock::read(&path)?;
            let rerun = Places { lock: Some(path), ..places.clone() }
                .command_line(["--locked", "--offline"].map(String::from));
            say(format!(
                "imported {}; repeat the run with its selectors and:\n  {rerun}",
                count(files, "file")
            ));
        }
    }
    Ok(Exit::Success)
}

fn show(cache: &Cache) -> Result<()> {
    let sizes = cache.sizes();
    for (kind, bytes) in &sizes {
        say(format!("{:>11}  {kind}", HumanBytes(*bytes).to_string()));
    }
    say(format!("{:>11}  {}", HumanBytes(sizes.values().sum()).to_string(), cache.root().display()));
    if let Ok(engine) = engine::block_on(Engine::connect()) {
        say(format!(
            "Docker: removed {} that a crash left",
            count(engine::block_on(engine.prune())?, "item")
        ));
    }
    Ok(())
}
