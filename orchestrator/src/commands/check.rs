//! `stackproof check`: holds a maintainer's table of offsets against real releases.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::json;
use stackproof_profiler::{Source, Value, inspect::is_fact};

use super::{inputs::open_cache, sweep::RangeArgs};
use crate::{
    judge::shown,
    nearest,
    output::{count, printable, say},
    releases::{self, Fields, Reading, Table, Version, Wish},
    verdict::{Exit, FailOn, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The table, in the form that `sweep --table` writes
    #[arg(value_name = "TABLE.json")]
    table: PathBuf,
    #[command(flatten)]
    range: RangeArgs,
}

/// One way in which the table is wrong. It may be so in several releases.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Mismatch {
    field: String,
    table: Option<i64>,
    real: Option<Value>,
}

#[derive(Debug, Serialize)]
struct Checked {
    release: String,
    verdict: Verdict,
    agreed: usize,
    wrong: Vec<Mismatch>,
    /// Why some of it, or all, could not be checked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    untested: Vec<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let RangeArgs { arch, json, .. } = args.range;
    let table = Table::read(&args.table)?;
    let cache = open_cache(args.range.offline)?;
    let all = releases::of_specs(&cache, &args.range.specs, arch)?;
    let watched = table.names().filter(|name| !is_fact(name));
    let wish = Wish {
        arch,
        watch: watched.map(|name| bare(name).into()).collect(),
        headers: true,
    };

    let mut results = Vec::new();
    let mut ambiguity = None;
    let ended = releases::read_each(&all, &cache, &wish, |release, reading| {
        let mut checked = Checked::of(&release.label);
        match reading.and_then(|reading| Ok((version_of(&reading)?, reading))) {
            Ok((version, reading)) => {
                match table.fields_in(version, reading.ours.inspection.arch) {
                    Ok(fields) => checked.compare(&fields, &reading),
                    Err(error) => _ = ambiguity.get_or_insert(error),
                }
            }
            Err(error) => checked.untested.push(format!("{error:#}")),
        }
        results.push(checked);
    })?;
    if let Some(error) = ambiguity {
        return Err(error);
    }
    if json {
        let document = json!({ "schema": 1, "arch": arch, "releases": results });
        say(format!("{document:#}"));
    } else {
        say(printable(&summary(&results).join("\n")));
    }
    let exits = results.iter().map(|it| it.verdict.exit(FailOn::Code, true));
    Ok(exits.fold(ended, Exit::max))
}

fn bare(name: &str) -> &str {
    name.trim_start_matches("watch.")
}

fn version_of(reading: &Reading) -> Result<Version> {
    let version = reading.ours.inspection.version.as_deref();
    version
        .and_then(Version::of)
        .context("it states no version")
}

impl Checked {
    fn of(release: &str) -> Self {
        Self {
            release: release.into(),
            verdict: Verdict::Error,
            agreed: 0,
            wrong: Vec::new(),
            untested: Vec::new(),
        }
    }

    fn compare(&mut self, fields: &Fields, reading: &Reading) {
        let facts = reading.facts();
        for (field, &table) in fields {
            let watched = || facts.get(&format!("watch.{}", bare(field)));
            let real = match facts.get(field).or_else(watched) {
                Some(fact) if fact.source != Source::Table => Some(fact.value.clone()),
                None if reading.surely_lacks(bare(field)) => None,
                _ => {
                    self.untested.push(why_unknown(field, reading));
                    continue;
                }
            };
            if real == table.map(Value::Number) {
                self.agreed += 1;
            } else {
                let field = field.clone();
                self.wrong.push(Mismatch { field, table, real });
            }
        }
        self.verdict = match self {
            _ if !self.wrong.is_empty() => Verdict::Fail,
            _ if !self.untested.is_empty() => Verdict::Error,
            _ if fields.is_empty() => Verdict::New,
            _ => Verdict::Pass,
        };
    }
}

fn why_unknown(field: &str, reading: &Reading) -> String {
    let misspelt = reading.misspelt.iter().find(|it| it.name == bare(field));
    let advice = misspelt.map(|it| nearest::advice(field, it.near.iter().map(String::as_str)));
    let why = advice.or(reading.note.clone());
    let why = why.map(|why| format!("; {why}")).unwrap_or_default();
    format!("nothing in the release states `{field}`{why}")
}

/// Names each trouble once, with the first release that has it.
fn summary(results: &[Checked]) -> Vec<String> {
    let mut troubles = indexmap::IndexMap::<_, Vec<_>>::new();
    let mut tally = BTreeMap::<_, usize>::new();
    for checked in results {
        *tally.entry(checked.verdict).or_default() += 1;
        let wrong = checked.wrong.iter().map(|Mismatch { field, table, real }| {
            let (table, real) = (shown(table.as_ref()), shown(real.as_ref()));
            (
                Verdict::Fail,
                format!("{field} is {table} in the table, and really {real}"),
            )
        });
        let untested = checked
            .untested
            .iter()
            .map(|it| (Verdict::Error, it.clone()));
        let uncovered = (checked.verdict == Verdict::New)
            .then(|| (Verdict::New, "no range of the table covers it".into()));
        for trouble in wrong.chain(untested).chain(uncovered) {
            troubles.entry(trouble).or_default().push(&checked.release);
        }
    }
    let mut lines = Vec::from_iter(troubles.iter().map(|((verdict, text), releases)| {
        let others = match releases.len() - 1 {
            0 => String::new(),
            more => format!(" and {}", count(more, "later release")),
        };
        format!("{verdict:7} {}{others}: {text}", releases[0])
    }));
    let tally = tally.iter().map(|(verdict, n)| format!("{n} {verdict}"));
    let agreed = results.iter().map(|checked| checked.agreed).sum();
    lines.push(format!(
        "{}; the releases confirm {} of the table",
        Vec::from_iter(tally).join(", "),
        count(agreed, "value")
    ));
    lines
}
