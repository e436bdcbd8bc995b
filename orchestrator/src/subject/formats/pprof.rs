//! Reads pprof's protocol buffer.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use prost::Message;

use super::{
    budget::Budget,
    dialect::{Hints, UnknownDialect},
};
use crate::{
    formats::pprof_messages::{Document, ValueType},
    judge::Sample,
};

/// Each unit of time, and how many of it a second has.
const TIME_UNITS: [(&str, f64); 4] = [
    ("nanoseconds", 1e9),
    ("microseconds", 1e6),
    ("milliseconds", 1e3),
    ("seconds", 1.0),
];
/// The labels under which profilers give a thread's name.
const THREAD_NAME: [&str; 4] = ["thread", "thread name", "thread_name", "thread.name"];
/// The labels under which they give a process's id, as a number or as text.
const PROCESS_ID: [&str; 4] = ["pid", "process id", "process_id", "process.pid"];

pub(super) fn read(bytes: &[u8], hints: Hints<'_>) -> Result<Vec<Sample>> {
    let document = Document::decode(bytes).context("it is no pprof profile")?;
    let text = |index: u64| {
        let text = document.strings.get(index as usize).map(String::as_str);
        text.with_context(|| format!("it has no string {index}"))
    };
    let functions: HashMap<_, _> = document
        .functions
        .iter()
        .map(|item| (item.id, item))
        .collect();
    let locations: HashMap<_, _> = document
        .locations
        .iter()
        .map(|item| (item.id, item))
        .collect();
    let weight = Weight::of(&document, hints)?;

    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for message in &document.samples {
        let mut frames = Vec::new();
        for id in message.locations.iter().rev() {
            let location = locations
                .get(id)
                .with_context(|| format!("it has no location {id}"))?;
            for line in location.lines.iter().rev() {
                let function = functions
                    .get(&line.function)
                    .with_context(|| format!("it has no function {}", line.function))?;
                let file = text(function.file)?;
                frames.push(budget.frame(text(function.name)?, Some(file), line.line)?);
            }
        }
        let count = weight
            .as_ref()
            .and_then(|weight| weight.count(&message.values));
        let mut sample = Sample::of_frames(frames, count.unwrap_or(1));
        let label = |keys: &[&str]| {
            let mut labels = message.labels.iter();
            labels.find(|label| text(label.key).is_ok_and(|key| keys.contains(&key)))
        };
        if let Some(name) = label(&THREAD_NAME) {
            sample.thread_name = Some(text(name.text)?.into());
        }
        sample.pid = label(&PROCESS_ID).and_then(|pid| match pid.text {
            0 => pid.number.try_into().ok(),
            index => text(index).ok()?.parse().ok(),
        });
        samples.push(sample);
    }
    Ok(samples)
}

/// Which value of a sample tells how many samples it stands for.
struct Weight {
    column: usize,
    /// The value of one sample.
    of_one: f64,
}

impl Weight {
    /// Takes a column of counts, or else one of times.
    fn of(document: &Document, hints: Hints<'_>) -> Result<Option<Self>> {
        let unit_of =
            |kind: &ValueType| document.strings.get(kind.unit as usize).map(String::as_str);
        let units: Vec<_> = document.sample_types.iter().map(unit_of).collect();
        if let Some(column) = units.iter().position(|&unit| unit == Some("count")) {
            return Ok(Some(Self {
                column,
                of_one: 1.0,
            }));
        }
        for (column, &unit) in units.iter().enumerate() {
            let Some((_, per_second)) = TIME_UNITS.iter().find(|(name, _)| Some(*name) == unit)
            else {
                continue;
            };
            let has_period =
                document.period > 0 && document.period_type.as_ref().and_then(unit_of) == unit;
            let of_one = if has_period {
                document.period as f64
            } else {
                per_second / f64::from(hints.hertz)
            };
            return Ok(Some(Self { column, of_one }));
        }
        if units.is_empty() {
            return Ok(None);
        }
        let units: Vec<_> = units.into_iter().flatten().collect();
        bail!(UnknownDialect {
            what: format!("its samples have neither a count nor a time, but {units:.50?}"),
        })
    }

    fn count(&self, values: &[u64]) -> Option<u64> {
        let value = *values.get(self.column)?;
        let count = (value as f64 / self.of_one).round() as u32;
        Some(count.max((value > 0).into()).into())
    }
}
