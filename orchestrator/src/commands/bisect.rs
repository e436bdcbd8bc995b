//! `stackproof bisect`: the first release in which a fact has another value.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use serde_json::json;
use stackproof_profiler::Value;

use super::{plan::open_cache, sweep};
use crate::{
    history::{self, Release},
    judge::shown,
    nearest,
    output::{printable, say, warn},
    verdict::{Exit, Untested},
};

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    /// The fact, as `inspect` names it
    #[arg(long, value_name = "NAME")]
    fact: String,
    #[command(flatten)]
    range: sweep::Args,
}

pub fn run(Args { fact, range }: &Args) -> Result<Exit> {
    let cache = open_cache(range.offline)?;
    let releases = history::releases(&cache, &range.specs, range.arch)?;
    let mut names = BTreeSet::new();
    let found = bisect(&releases, |release| {
        let (_, mut facts) = release.inspect(&cache, range.arch).with_context(|| release.label.clone())?;
        names.extend(facts.keys().cloned());
        Ok(facts.remove(fact).map(|fact| fact.value))
    })?;
    if !names.contains(fact) {
        bail!(
            "no release has the fact `{fact}`; {}",
            nearest::advice(fact, names.iter().map(String::as_str))
        );
    }
    let [(good, old), (bad, new)] = found;
    if old == new {
        bail!(Untested(format!(
            "{fact} is {} in both {} and {}; `sweep` shows what moved in between",
            shown(old),
            good.label,
            bad.label
        )));
    }
    if range.json {
        say(format!(
            "{:#}",
            json!({ "schema": 1, "last_good": good.label, "first_bad": bad.label, "old": old, "new": new })
        ));
    } else {
        say(printable(&format!(
            "{} moved {fact}: {} → {}\nthe last release before it is {}",
            bad.label,
            shown(old),
            shown(new),
            good.label
        )));
    }
    Ok(Exit::Success)
}

/// The last release that is like the first, and the one after it; or both ends, if those are alike.
fn bisect(
    releases: &[Release],
    mut look: impl FnMut(&Release) -> Result<Option<Value>>,
) -> Result<[(&Release, Option<Value>); 2]> {
    let mut at = |index: usize| {
        let value = look(&releases[index])?;
        warn(format!("{:12} {}", releases[index].label, shown(value.as_ref())));
        anyhow::Ok((index, value))
    };
    let (mut low, mut high) = (at(0)?, at(releases.len() - 1)?);
    while low.1 != high.1 && high.0 - low.0 > 1 {
        let middle = at(low.0.midpoint(high.0))?;
        let end = if middle.1 == low.1 { &mut low } else { &mut high };
        *end = middle;
    }
    Ok([low, high].map(|(index, value)| (&releases[index], value)))
}
