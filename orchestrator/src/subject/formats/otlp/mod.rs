//! Reads the profiles that a subject has sent to its collector by OTLP.
//!
//! `requests` unpacks each message, `revisions` reads its samples in the protocol's old numbering or
//! its new one, and `tables` looks up what they point to.

mod reasons;
mod requests;
mod revisions;
mod tables;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result};

pub(super) use self::tables::CONVENTIONS;
use self::{
    requests::Requests,
    revisions::{Message, Taken},
    tables::Tables,
};
use super::{
    budget::Budget,
    dialect::{Hints, UnknownDialect},
};
use crate::judge::Sample;

/// The protocol is still changing, so no profiler is blamed for what cannot be read.
pub(super) fn read(bytes: &[u8], hints: Hints<'_>) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for (request, number) in Requests::new(bytes).zip(1..) {
        let read = request.and_then(|request| read_message(&request, hints, &mut budget));
        let read = read.with_context(|| format!("message {number}"));
        samples.extend(read.map_err(|why| UnknownDialect {
            what: format!("{why:#}"),
        })?);
    }
    Ok(samples)
}

fn read_message(bytes: &[u8], hints: Hints<'_>, budget: &mut Budget) -> Result<Vec<Sample>> {
    let message = Message::read(bytes)?;
    let tables = Tables(&message.dictionary);
    let mut samples = Vec::new();
    for taken in message.samples(hints.hertz)? {
        for (time, count) in by_window(&taken, hints) {
            samples.push(Sample {
                count,
                time,
                pid: Some(taken.pid),
                tid: taken.tid,
                ..tables.sample(taken.stack_index, hints, budget)?
            });
        }
    }
    Ok(samples)
}

/// Counts a stack's samples in each window and in the warm-up before it, each with the time of its first.
fn by_window(taken: &Taken, hints: Hints<'_>) -> Vec<(Option<Duration>, u64)> {
    let windows = hints
        .windows
        .iter()
        .filter(|it| it.pids.contains(&taken.pid));
    let windows = Vec::from_iter(windows);
    if hints.windows.is_empty() || taken.timestamps.is_empty() && !windows.is_empty() {
        return vec![(None, taken.count)];
    }
    let mut spells = BTreeMap::new();
    for &since_1970 in &taken.timestamps {
        let time = Duration::from_nanos(since_1970).saturating_sub(hints.clock_offset);
        let found = windows
            .iter()
            .position(|it| it.with_warm_up().contains(&time));
        if let Some(index) = found {
            let is_judged = windows[index].time.contains(&time);
            let (first, count) = spells.entry((index, is_judged)).or_insert((time, 0));
            *first = time.min(*first);
            *count += 1;
        }
    }
    let spells = spells.into_values();
    spells.map(|(first, count)| (Some(first), count)).collect()
}
