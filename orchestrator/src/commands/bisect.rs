//! `stackproof bisect`: the first release in which a fact has another value, or a profiler fails.

use std::{
    collections::{BTreeMap, BTreeSet},
    slice,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use stackproof_images::Cache;
use stackproof_profiler::Value;
use wildmatch::WildMatch;

use super::{Paths, inputs::open_cache, protected::ANOTHER_OUT, sweep, watching};
use crate::{
    interrupts::Interrupts,
    judge::{differing, shown},
    matrix::{BackendChoice, Selectors},
    nearest,
    output::{self, Phase, count, printable, say, warn},
    releases::{self, Reading, Release, Wish},
    results::{CellFolder, CellResult},
    verdict::{Exit, Untested, Verdict},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The fact, as `inspect` names it, or `watch.FIELD` [default: any that is watched]
    #[arg(long, value_name = "NAME", required_unless_present_any = ["profiler", "watch"], conflicts_with_all = ["profiler", "workload", "backend"])]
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
    range: sweep::RangeArgs,
    #[command(flatten)]
    watch: watching::Args,
}

pub fn run(args: &Args, paths: &Paths) -> Result<Exit> {
    let cache = open_cache(args.range.offline)?;
    let releases = releases::of_specs(&cache, &args.range.specs, args.range.arch)?;
    let (what, ends) = match &args.profiler {
        None => by_fact(&releases, args, paths, &cache)?,
        Some(word) => {
            let name = word.split('=').next().unwrap_or_default();
            let ends = bisect(
                &releases,
                |release| verdict_on(release, args, paths, &cache),
                |verdict| shown(verdict.as_ref()),
            )?;
            (format!("the verdict of {name}"), ends)
        }
    };
    let [(good, old), (bad, new)] = ends;
    if old == new {
        bail!(Untested(format!(
            "{what} is {} in both {} and {}; choose other ends",
            shown(old),
            good.label,
            bad.label
        )));
    }
    if args.range.json {
        let answer = json!({
            "schema": 1, "what": what, "last_good": good.label, "first_bad": bad.label, "old": old, "new": new,
        });
        say(format!("{answer:#}"));
    } else {
        say(printable(&format!(
            "{} moved {what}: {} → {}\nthe last release before it is {}",
            bad.label,
            shown(old),
            shown(new),
            good.label
        )));
    }
    Ok(Exit::Success)
}

/// Two releases, the earlier one first, each with what was found in it.
type Ends<'a, T = Option<Value>> = [(&'a Release, T); 2];

/// With no `--fact`, it finds the first release that moved any watched field, and names one.
fn by_fact<'a>(
    releases: &'a [Release],
    args: &Args,
    paths: &Paths,
    cache: &Cache,
) -> Result<(String, Ends<'a>)> {
    let mut watch = args.watch.watch.clone();
    watch.extend(args.fact.clone().filter(|it| it.starts_with("watch.")));
    let mut watching = watching::Args { watch }.with_those_of_the_matrix(paths)?;
    let wish = Wish {
        arch: args.range.arch,
        watch: watching.names.clone(),
        headers: false,
    };
    let is_sought = |name: &str| match &args.fact {
        Some(fact) => WildMatch::new(fact).matches(name),
        None => name.starts_with("watch."),
    };
    let mut names = BTreeSet::new();
    let look = |release: &Release| {
        let reading = Reading::of_release(release, cache, &wish);
        let reading = reading.with_context(|| release.label.clone())?;
        watching.note(&reading);
        let facts = reading.facts().into_iter();
        let mut values: BTreeMap<_, _> = facts.map(|(name, fact)| (name, fact.value)).collect();
        names.extend(values.keys().cloned());
        values.retain(|name, _| is_sought(name));
        Ok(values)
    };
    let show = |values: &BTreeMap<String, Value>| match values.len() {
        0 | 1 => shown(values.values().next()),
        many => count(many, "field"),
    };
    let [(good, old), (bad, new)] = bisect(releases, look, show)?;
    ensure!(
        watching.finish() == Exit::Success,
        Untested("no release has all that is watched".into())
    );
    let fact = args.fact.as_deref().unwrap_or_default();
    let Some(sought) = names.iter().find(|name| is_sought(name)) else {
        let advice = nearest::advice(fact, names.iter().map(String::as_str));
        bail!("no release has the fact `{fact}`; {advice}");
    };
    let moved = differing(&old, &new).map(|(name, ..)| name).next();
    let name = moved.unwrap_or(sought).clone();
    let ends = [
        (good, old.get(&name).cloned()),
        (bad, new.get(&name).cloned()),
    ];
    Ok((name, ends))
}

/// Runs the profiler on one release, which leaves its cell's folder in the results.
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
    let mut cells = selectors.select(&matrix, &|_, _| Ok(Vec::new()))?.cells;
    let cell = cells.swap_remove(0);
    let mut protected = paths.protected();
    protected.add_inputs_of(&matrix, &paths.goldens(&matrix), slice::from_ref(&cell));
    protected.check(CellFolder::at(paths.out(), &cell.id()).files(), ANOTHER_OUT)?;

    let pipeline = paths.pipeline(matrix, cache.clone())?;
    let mut result = CellResult::unfinished(&cell, String::new(), String::new());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let mut interrupts = Interrupts::listen()?;
        let phase = Phase::hidden();
        tokio::select! {
            _ = pipeline.run(&cell, &mut result, &phase) => anyhow::Ok(()),
            () = interrupts.next() => bail!(Untested("interrupted".into())),
        }
    })?;
    if let Some((name, reason)) = result.not_judged.first_key_value()
        && result.is_unclaimed()
    {
        bail!(Untested(format!(
            "{name} is not judged in {}: {reason}; narrow the range",
            result.id
        )));
    }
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

/// Finds the last release that is like the first, and the one after it. If the first and the last
/// are alike, it gives those.
fn bisect<T: PartialEq>(
    releases: &[Release],
    mut look: impl FnMut(&Release) -> Result<T>,
    show: impl Fn(&T) -> String,
) -> Result<Ends<'_, T>> {
    let mut value_at = |index: usize| {
        let value = look(&releases[index])?;
        warn(format!("{:12} {}", releases[index].label, show(&value)));
        anyhow::Ok(value)
    };
    let mut low = 0;
    let mut high = releases.len() - 1;
    let old = value_at(low)?;
    let mut new = value_at(high)?;
    while old != new && high - low > 1 {
        let middle = low.midpoint(high);
        let value = value_at(middle)?;
        if value == old {
            low = middle;
        } else {
            high = middle;
            new = value;
        }
    }
    Ok([(&releases[low], old), (&releases[high], new)])
}
