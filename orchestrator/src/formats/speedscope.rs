//! speedscope's JSON, with profiles of the `sampled` type.

use std::io;

use anyhow::{Context, Result};
use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};
use stackproof_profiler::Frame;

use super::{Budget, Profile, Seen};

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

pub(super) fn write(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut frames = IndexSet::new();
    let samples: Vec<Vec<_>> = profile
        .stacks
        .keys()
        .map(|stack| {
            stack
                .iter()
                .map(|frame| frames.insert_full(frame).0)
                .collect()
        })
        .collect();
    let weights: Vec<_> = profile.stacks.values().copied().collect();
    let document = json!({
        "$schema": SCHEMA,
        "exporter": concat!("stackproof ", env!("CARGO_PKG_VERSION")),
        "name": profile.title,
        "shared": { "frames": frames.into_iter().map(describe).collect::<Vec<_>>() },
        "profiles": [{
            "type": "sampled",
            "name": profile.title,
            "unit": "none",
            "startValue": 0,
            "endValue": weights.iter().sum::<u64>(),
            "samples": samples,
            "weights": weights,
        }],
    });
    Ok(serde_json::to_vec(&document)?)
}

fn describe(frame: &Frame) -> Value {
    match &frame.file {
        Some(file) => json!({ "name": frame.function, "file": file, "line": frame.line }),
        None => json!({ "name": frame.function }),
    }
}

#[derive(Deserialize)]
struct Document {
    shared: Shared,
    profiles: Vec<Thread>,
}

#[derive(Deserialize)]
struct Shared {
    frames: Vec<Described>,
}

#[derive(Deserialize)]
struct Described {
    name: String,
    file: Option<String>,
    line: Option<u64>,
}

#[derive(Deserialize)]
struct Thread {
    name: String,
    unit: String,
    samples: Vec<Vec<usize>>,
    weights: Vec<f64>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Seen>> {
    let Document { shared, profiles } = serde_json::from_slice(bytes)
        .context("it is not speedscope's JSON with sampled profiles")?;
    let (mut budget, mut all) = (Budget::default(), Vec::new());
    for Thread {
        name,
        unit,
        samples,
        weights,
    } in profiles
    {
        // A weight is a count, or else a time, and then the median stands for one sample.
        let mut sorted = weights.clone();
        sorted.sort_by(f64::total_cmp);
        let one = sorted
            .get(sorted.len() / 2)
            .filter(|&&median| unit != "none" && median > 0.0)
            .unwrap_or(&1.0);
        // py-spy writes `Thread 0x7F "name"`.
        let thread = name
            .strip_suffix('"')
            .and_then(|rest| rest.rsplit_once('"'))
            .map_or(name.as_str(), |(_, quoted)| quoted);
        for (stack, weight) in samples.iter().zip(weights) {
            let frames = stack.iter().map(|&index| {
                let Described { name, file, line } = shared
                    .frames
                    .get(index)
                    .with_context(|| format!("it has no frame {index}"))?;
                budget.frame(name, file.as_deref(), line.unwrap_or(0))
            });
            all.push(Seen {
                thread: Some(thread.into()),
                frames: frames.collect::<Result<_>>()?,
                count: ((weight / one).round() as u32).max(1).into(),
            });
        }
    }
    Ok(all)
}
