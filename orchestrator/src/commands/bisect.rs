//! `stackproof bisect`: the first release in which a fact has another value, or a profiler fails.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use stackproof_images::Cache;
use stackproof_profiler::Value;

use super::{Paths, inputs::open_cache, sweep};
use crate::{
    history::{self, Release},
    interrupts::Interrupts,
    judge::shown,
    matrix::{BackendChoice, Cell, Selectors},
    nearest,
    output::{self, Phase, printable, say, warn},
    results::CellResult,
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The fact, as `inspect` names it
    #[arg(long, value_name = "NAME", required_unless_present = "profiler", conflicts_with_all = ["profiler", "workload", "backend"])]
    fact: Option<String>,
    /// Find the first release on which this profiler fails, by running it
    #[arg(long, value_name = "NAME[=PATH]")]
    profiler: Option<String>,
    /// The workloads that it runs
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        default_value = "chain,threads"
    )]
    workload: Vec<String>,
    #[arg(long, default_value = "auto")]
    backend: BackendChoice,
    #[command(flatten)]
    range: sweep::Args,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let cache = open_cache(args.range.offline)?;
    let releases = history::releases(&cache, &args.range.specs, args.range.arch)?;
    let (subject, [(good, old), (bad, new)]) = match (&args.fact, &args.profiler) {
        (Some(fact), _) => (fact.clone(), by_fact(&releases, fact, args, &cache)?),
        (None, profiler) => {
            let name = profiler
                .iter()
                .flat_map(|word| word.split('=').next())
                .collect::<String>();
            (
                format!("the verdict of {name}"),
                bisect(&releases, |release| {
                    verdict_on(release, args, paths, &cache)
                })?,
            )
        }
    };
    if old == new {
        bail!(Untested(format!(
            "{subject} is {} in both {} and {}; choose other ends",
            shown(old),
            good.label,
            bad.label
        )));
    }
    if args.range.json {
        say(format!(
            "{:#}",
            json!({ "schema": 1, "last_good": good.label, "first_bad": bad.label, "old": old, "new": new })
        ));
    } else {
        say(printable(&format!(
            "{} moved {subject}: {} → {}\nthe last release before it is {}",
            bad.label,
            shown(old),
            shown(new),
            good.label
        )));
    }
    Ok(Exit::Success)
}

type Ends<'a> = [(&'a Release, Option<Value>); 2];

fn by_fact<'a>(
    releases: &'a [Release],
    fact: &str,
    args: &Args,
    cache: &Cache,
) -> Result<Ends<'a>> {
    let mut names = BTreeSet::new();
    let ends = bisect(releases, |release| {
        let (_, mut facts) = release
            .inspect(cache, args.range.arch)
            .with_context(|| release.label.clone())?;
        names.extend(facts.keys().cloned());
        Ok(facts.remove(fact).map(|fact| fact.value))
    })?;
    ensure!(
        names.contains(fact),
        "no release has the fact `{fact}`; {}",
        nearest::advice(fact, names.iter().map(String::as_str))
    );
    Ok(ends)
}

/// Each release leaves its cell's folder in the results.
fn verdict_on(
    release: &Release,
    args: &Args,
    paths: &Paths,
    cache: &Cache,
) -> Result<Option<Value>> {
    let (source, command) = release
        .source()
        .context("a file alone cannot run; give conda, Debian or image releases")?;
    let matrix = paths
        .matrix()?
        .with_only(&release.label, source, &command)?;
    let selectors = Selectors::of_one(
        args.range.arch,
        args.backend,
        args.workload.clone(),
        Vec::from_iter(args.profiler.clone()),
    );
    let cell: Cell = selectors
        .select(&matrix, &|_, _| Ok(Vec::new()))?
        .cells
        .swap_remove(0);
    let (pipeline, mut result) = (
        paths.pipeline(matrix, cache.clone())?,
        CellResult::unfinished(&cell, String::new(), String::new()),
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let (mut interrupts, phase) = (Interrupts::listen()?, Phase::hidden());
        tokio::select! {
            _ = pipeline.run(&cell, &mut result, &phase) => anyhow::Ok(()),
            () = interrupts.next() => bail!(Untested("interrupted".into())),
        }
    })?;
    ensure!(
        result.verdict != Verdict::Error,
        Untested(output::explain(&result, paths.out()))
    );
    let verdict = if result.verdict == Verdict::Fail {
        Verdict::Fail
    } else {
        Verdict::Pass
    };
    Ok(Some(Value::Word(verdict.name().into())))
}

/// The last release that is like the first, and the one after it; or both ends, if those are alike.
fn bisect(
    releases: &[Release],
    mut look: impl FnMut(&Release) -> Result<Option<Value>>,
) -> Result<Ends<'_>> {
    let mut at = |index: usize| {
        let value = look(&releases[index])?;
        warn(format!(
            "{:12} {}",
            releases[index].label,
            shown(value.as_ref())
        ));
        anyhow::Ok((index, value))
    };
    let (mut low, mut high) = (at(0)?, at(releases.len() - 1)?);
    while low.1 != high.1 && high.0 - low.0 > 1 {
        let middle = at(low.0.midpoint(high.0))?;
        let end = if middle.1 == low.1 {
            &mut low
        } else {
            &mut high
        };
        *end = middle;
    }
    Ok([low, high].map(|(index, value)| (&releases[index], value)))
}
