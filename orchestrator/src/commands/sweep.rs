//! `stackproof sweep`: the timeline of a range of releases' facts.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use stackproof_profiler::{Arch, Facts, Source, Value};

use super::{Paths, inputs::open_cache, watching};
use crate::{
    files,
    judge::{differing, shown, values},
    output::{count, printable, say},
    releases::{self, Fields, Reading, Release, Table, Version, Wish},
    verdict::Exit,
};

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = releases::SPECS)]
pub struct RangeArgs {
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

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    range: RangeArgs,
    #[command(flatten)]
    watch: watching::Args,
    /// Compile the headers of each release that has no DWARF, so that fewer values are assumed
    #[arg(long)]
    headers: bool,
    /// Write the watched fields, or else the fields that were read, as a table for `check`
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
}

/// What the releases so far have come to.
#[derive(Default)]
struct Timeline {
    rows: Vec<serde_json::Value>,
    last: Option<Facts>,
    for_table: Vec<(Version, Fields)>,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let RangeArgs { arch, json, .. } = args.range;
    let mut watching = args.watch.with_those_of_the_matrix(paths)?;
    let advice = "give --table another file";
    paths.protected().check(args.table.clone(), advice)?;
    let cache = open_cache(args.range.offline)?;
    let mut all = Vec::new();
    let mut lacking = Vec::new();
    for spec in &args.range.specs {
        let of_spec = releases::of_spec(&cache, spec, arch)?;
        // A spec that lists or excludes releases leaves gaps of its own.
        if !spec.contains(['|', '!']) && (spec.starts_with("conda:") || spec.contains('*')) {
            lacking.extend(releases::lacking(&of_spec));
        }
        all.extend(of_spec);
    }
    let tell = |text: String| {
        if !json {
            say(printable(&text));
        }
    };
    let wish = Wish {
        arch,
        watch: watching.names.clone(),
        headers: args.headers || args.table.is_some(),
    };
    let mut timeline = Timeline::default();
    let mut exit = Exit::Success;
    let ended = releases::read_each(&all, &cache, &wish, |release, reading| {
        let lines = match reading {
            Ok(reading) => {
                watching.note(&reading);
                if !reading.disputes().is_empty() {
                    exit = exit.max(Exit::Failed);
                }
                timeline.add(release, &reading)
            }
            Err(error) => {
                exit = exit.max(releases::exit_after(&error));
                let row = json!({ "release": release.label, "error": format!("{error:#}") });
                timeline.rows.push(row);
                vec![format!("not read: {error:#}")]
            }
        };
        if !lines.is_empty() {
            tell(format!("{}\n  {}", release.label, lines.join("\n  ")));
        }
    })?;

    let done = &all[..timeline.rows.len()];
    let interrupted = done.len() < all.len();
    if let Some(last) = done.last() {
        tell(format!(
            "{}, to {}",
            count(done.len(), "release"),
            last.label
        ));
    }
    if interrupted {
        tell("interrupted: what was fetched stays in the cache for the next sweep".into());
    }
    if !lacking.is_empty() {
        tell(format!("the source lacks {}", lacking.join(", ")));
    }
    if json {
        let document = json!({
            "schema": 1, "arch": arch, "releases": timeline.rows, "lacking": lacking,
            "interrupted": interrupted,
        });
        say(format!("{document:#}"));
    }
    if timeline.last.is_none() {
        return Ok(exit.max(ended).max(Exit::Untested));
    }
    if let Some(path) = args
        .table
        .as_ref()
        .filter(|_| !timeline.for_table.is_empty())
    {
        let text = serde_json::to_string_pretty(&Table::of(&timeline.for_table, arch)?)? + "\n";
        files::replace(path, text.as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(exit.max(ended).max(watching.finish()))
}

impl Timeline {
    /// Gives the lines that tell what is new in this release.
    fn add(&mut self, release: &Release, reading: &Reading) -> Vec<String> {
        let (facts, assumed) = (reading.facts(), reading.assumed());
        let earlier = self.last.as_ref().unwrap_or(&facts);
        let (old, new) = (values(earlier), values(&facts));
        let moved: Vec<_> = differing(&old, &new).collect();
        let mut lines = Vec::new();
        let assumed_before = earlier.values().filter(|it| it.source == Source::Table);
        if self.last.is_none() || assumed_before.count() != assumed.len() {
            lines.push(format!(
                "{}: {} read, {} assumed from our table",
                count(facts.len(), "fact"),
                facts.len() - assumed.len(),
                assumed.len()
            ));
        }
        for &(name, old, new) in &moved {
            let sides = [earlier, &facts].map(|facts| facts.get(name));
            let is_assumed = sides.iter().flatten().any(|it| it.source == Source::Table);
            let mark = if is_assumed { "   (assumed)" } else { "" };
            lines.push(format!("{name}   {} → {}{mark}", shown(old), shown(new)));
        }
        let disputes = reading.disputes();
        lines.extend(
            disputes
                .iter()
                .map(|it| format!("our profiler is wrong: {it}")),
        );
        lines.extend(reading.note.clone());

        let change = |(name, old, new)| (name, json!({ "old": old, "new": new }));
        let changed: BTreeMap<_, _> = moved.into_iter().map(change).collect();
        let version = &reading.ours.inspection.version;
        self.rows.push(json!({
            "release": release.label, "version": version, "facts": facts, "changed": changed,
            "assumed": assumed, "disputes": disputes, "not_watched": reading.not_watched,
        }));
        let fields = Some(fields_for_a_table(reading)).filter(|it| !it.is_empty());
        self.for_table
            .extend(version.as_deref().and_then(Version::of).zip(fields));
        self.last = Some(facts);
        lines
    }
}

/// Addresses move with every build, so of the facts a table takes only the fields of structs.
fn fields_for_a_table(reading: &Reading) -> Fields {
    let mut facts = reading.watched.clone();
    if facts.is_empty() {
        facts = reading.facts();
        let of_structs = [Source::Dwarf, Source::Headers, Source::DebugOffsets];
        facts.retain(|_, fact| of_structs.contains(&fact.source));
    }
    let number = |(name, fact): (String, stackproof_profiler::Fact)| match fact.value {
        Value::Number(value) => Some((name.trim_start_matches("watch.").into(), Some(value))),
        Value::Word(_) => None,
    };
    facts.into_iter().filter_map(number).collect()
}
