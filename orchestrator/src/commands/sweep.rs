//! `stackproof sweep`: the timeline of a range of releases' facts.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;
use stackproof_profiler::{Arch, Facts, inspect::InspectError};

use super::inputs::open_cache;
use crate::{
    history,
    judge::{differing, shown, values},
    output::{count, printable, say},
    survey::file::Uninspectable,
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = history::SPECS)]
pub struct Args {
    /// The releases, oldest first
    #[arg(value_name = "SPEC", required = true)]
    pub(super) specs: Vec<String>,
    /// x86_64 or aarch64
    #[arg(long, default_value_t = Arch::HOST)]
    pub(super) arch: Arch,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
    /// Download nothing
    #[arg(long)]
    pub(super) offline: bool,
}

pub fn run(args: &Args) -> Result<Exit> {
    let cache = open_cache(args.offline)?;
    let releases = history::releases(&cache, &args.specs, args.arch)?;
    let mut rows = Vec::new();
    let mut last: Option<Facts> = None;
    let mut exit = Exit::Success;
    let tell = |text: String| {
        if !args.json {
            say(printable(&text));
        }
    };
    for release in &releases {
        let label = &release.label;
        match release.inspect(&cache, args.arch) {
            Ok((version, facts)) => {
                let (old, new) = (values(last.as_ref().unwrap_or(&facts)), values(&facts));
                let moved: Vec<_> = differing(&old, &new).collect();
                let lines = moved.iter().map(|(name, old, new)| {
                    format!("  {name}   {} → {}", shown(*old), shown(*new))
                });
                let lines: Vec<_> = if last.is_none() {
                    vec![format!("  {}", count(facts.len(), "fact"))]
                } else {
                    lines.collect()
                };
                if !lines.is_empty() {
                    tell(format!("{label}\n{}", lines.join("\n")));
                }
                let changed: BTreeMap<_, _> = moved
                    .iter()
                    .map(|(name, old, new)| (name, json!({ "old": old, "new": new })))
                    .collect();
                rows.push(json!({
                    "release": label, "version": version, "facts": facts, "changed": changed,
                }));
                last = Some(facts);
            }
            Err(error) => {
                exit = exit.max(match error.downcast_ref() {
                    Some(Uninspectable {
                        error: InspectError::TooOld { .. },
                        ..
                    }) => Exit::Success,
                    Some(file @ Uninspectable { .. }) if !file.error.is_wrong_file() => {
                        Exit::Failed
                    }
                    _ => Exit::Untested,
                });
                tell(format!("{label}\n  not read: {error:#}"));
                rows.push(json!({ "release": label, "error": format!("{error:#}") }));
            }
        }
    }
    tell(format!(
        "{}, to {}",
        count(releases.len(), "release"),
        releases.last().map_or("", |release| &release.label)
    ));
    if args.json {
        say(format!(
            "{:#}",
            json!({ "schema": 1, "arch": args.arch, "releases": rows })
        ));
    }
    Ok(if last.is_some() {
        exit
    } else {
        exit.max(Exit::Untested)
    })
}
