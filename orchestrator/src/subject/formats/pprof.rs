//! Reads pprof's protocol buffer, gzipped or plain.

use std::{borrow::Cow, collections::HashMap, io::Read};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use prost::Message;

use super::budget::Budget;
use crate::{formats::pprof_messages::Document, judge::Sample};

const MAX_BYTES: u64 = 64 << 20;
/// The labels under which profilers give a thread's name.
const THREAD_NAME: [&str; 4] = ["thread", "thread name", "thread_name", "thread.name"];

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Sample>> {
    let document = Document::decode(&*gunzip(bytes)?).context("it is no pprof profile")?;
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
    let mut columns = document.sample_types.iter();
    let count_column =
        columns.position(|column| text(column.unit).is_ok_and(|unit| unit == "count"));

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
        let count = count_column.and_then(|column| message.values.get(column));
        let mut sample =
            Sample::of_frames(frames, count.map_or(1, |&count| count.min(u32::MAX.into())));
        let mut labels = message.labels.iter();
        if let Some(name) =
            labels.find(|label| text(label.key).is_ok_and(|key| THREAD_NAME.contains(&key)))
        {
            sample.thread_name = Some(text(name.text)?.into());
        }
        samples.push(sample);
    }
    Ok(samples)
}

/// What is not gzipped comes back as it is.
pub(super) fn gunzip(bytes: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    GzDecoder::new(bytes)
        .take(MAX_BYTES + 1)
        .read_to_end(&mut plain)?;
    ensure!(
        plain.len() as u64 <= MAX_BYTES,
        "it expands to more than {} MiB",
        MAX_BYTES >> 20
    );
    Ok(plain.into())
}
