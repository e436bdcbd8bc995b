//! Reads speedscope's JSON, with profiles of the `sampled` type.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::budget::Budget;
use crate::judge::Sample;

#[derive(Deserialize)]
struct Document {
    shared: Shared,
    profiles: Vec<ThreadProfile>,
}

#[derive(Deserialize)]
struct Shared {
    frames: Vec<SharedFrame>,
}

#[derive(Deserialize)]
struct SharedFrame {
    name: String,
    file: Option<String>,
    line: Option<u64>,
}

#[derive(Deserialize)]
struct ThreadProfile {
    name: String,
    unit: String,
    /// Each stack is a list of indices into the shared frames.
    samples: Vec<Vec<usize>>,
    weights: Vec<f64>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sample>> {
    let Document { shared, profiles } = serde_json::from_slice(bytes)
        .context("it is not speedscope's JSON with sampled profiles")?;
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for profile in &profiles {
        let weight_of_one = profile.weight_of_one_sample();
        for (stack, weight) in profile.samples.iter().zip(&profile.weights) {
            let frames = stack.iter().map(|&index| {
                let frame = shared
                    .frames
                    .get(index)
                    .with_context(|| format!("it has no frame {index}"))?;
                budget.frame(&frame.name, frame.file.as_deref(), frame.line.unwrap_or(0))
            });
            let count = ((weight / weight_of_one).round() as u32).max(1);
            samples.push(Sample {
                pid: profile.pid(),
                thread_name: Some(profile.thread_name().into()),
                ..Sample::of_frames(frames.collect::<Result<_>>()?, count.into())
            });
        }
    }
    Ok(samples)
}

impl ThreadProfile {
    /// A weight is a count, or else a time, and then the median stands for one sample.
    fn weight_of_one_sample(&self) -> f64 {
        let mut sorted = self.weights.clone();
        sorted.sort_by(f64::total_cmp);
        match sorted.get(sorted.len() / 2) {
            Some(&median) if self.unit != "none" && median > 0.0 => median,
            _ => 1.0,
        }
    }

    /// With `--subprocesses`, py-spy writes `Process PID` before the thread.
    fn pid(&self) -> Option<u32> {
        let rest = self.name.strip_prefix("Process ")?;
        rest.split(' ').next()?.parse().ok()
    }

    /// py-spy writes `Thread 0x7F "name"`.
    fn thread_name(&self) -> &str {
        let quoted = self
            .name
            .strip_suffix('"')
            .and_then(|rest| rest.rsplit_once('"'));
        quoted.map_or(&self.name, |(_, name)| name)
    }
}
