//! `stackproof cache`: what the cache holds, and what crashed runs have left behind.

use anyhow::Result;
use indicatif::HumanBytes;
use stackproof_images::{
    Cache,
    engine::{self, Engine},
};

use crate::{
    output::{count, say},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    let cache = Cache::open(&Cache::default_root()?, true)?;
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
    Ok(Exit::Success)
}
