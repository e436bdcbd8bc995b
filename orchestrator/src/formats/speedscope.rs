//! Writes speedscope's JSON, with profiles of the `sampled` type.

use std::io;

use indexmap::IndexSet;
use serde_json::{Value, json};
use stackproof_profiler::Frame;

use super::profile::Profile;

const SCHEMA: &str = "https://www.speedscope.app/file-format-schema.json";

pub(super) fn write(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut frames = IndexSet::new();
    let mut samples = Vec::<Vec<_>>::new();
    let mut weights = Vec::new();
    for (stack, count) in profile.stacks() {
        samples.push(
            stack
                .into_iter()
                .map(|frame| frames.insert_full(frame).0)
                .collect(),
        );
        weights.push(count);
    }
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
