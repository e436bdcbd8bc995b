//! pprof's gzipped protocol buffer. The messages have only the fields of `profile.proto` that are used.

use std::{
    collections::HashMap,
    io::{self, Read, Write},
};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, write::GzEncoder};
use indexmap::IndexSet;
use prost::Message;

use super::{Budget, Profile, Seen};

const MAX_BYTES: u64 = 64 << 20;
/// The labels under which profilers give a thread's name.
const THREAD_NAME: [&str; 4] = ["thread", "thread name", "thread_name", "thread.name"];

#[derive(Message)]
struct Document {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(message, optional, tag = "11")]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = "12")]
    period: u64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    kind: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = "2")]
    values: Vec<u64>,
    #[prost(message, repeated, tag = "3")]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = "1")]
    key: u64,
    #[prost(uint64, tag = "2")]
    text: u64,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint64, tag = "2")]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

pub(super) fn write(profile: &Profile) -> io::Result<Vec<u8>> {
    // The first string has to be the empty one, and no id may be 0.
    let (mut strings, mut functions, mut locations) =
        (IndexSet::from([""]), IndexSet::new(), IndexSet::new());
    let mut string = |text| strings.insert_full(text).0 as u64;
    let count = ValueType {
        kind: string("samples"),
        unit: string("count"),
    };
    let time = ValueType {
        kind: string("cpu"),
        unit: string("nanoseconds"),
    };
    let period = profile.period_nanoseconds();
    let samples = profile.stacks.iter().map(|(frames, &count)| {
        let ids = frames.iter().rev().map(|frame| {
            let named = (
                string(&frame.function),
                string(frame.file.as_deref().unwrap_or_default()),
            );
            let function = functions.insert_full(named).0 as u64 + 1;
            locations.insert_full((function, u64::from(frame.line))).0 as u64 + 1
        });
        Sample {
            locations: ids.collect(),
            values: vec![count, count * period],
            labels: Vec::new(),
        }
    });
    let document = Document {
        sample_types: vec![count, time],
        samples: samples.collect(),
        locations: (1..)
            .zip(locations)
            .map(|(id, (function, line))| Location {
                id,
                lines: vec![Line { function, line }],
            })
            .collect(),
        functions: (1..)
            .zip(functions)
            .map(|(id, (name, file))| Function { id, name, file })
            .collect(),
        strings: strings.into_iter().map(String::from).collect(),
        period_type: Some(time),
        period,
    };
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&document.encode_to_vec())?;
    gzip.finish()
}

pub(super) fn read(bytes: &[u8]) -> Result<Vec<Seen>> {
    let document = Document::decode(&gunzip(bytes)?[..]).context("it is no pprof profile")?;
    let text = |index: u64| {
        document
            .strings
            .get(index as usize)
            .map(String::as_str)
            .with_context(|| format!("it has no string {index}"))
    };
    let functions: HashMap<_, _> = document
        .functions
        .iter()
        .map(|function| (function.id, function))
        .collect();
    let locations: HashMap<_, _> = document
        .locations
        .iter()
        .map(|location| (location.id, location))
        .collect();
    let counted = document
        .sample_types
        .iter()
        .position(|kind| text(kind.unit).is_ok_and(|unit| unit == "count"));
    let mut budget = Budget::default();
    let seen = |sample: &Sample| {
        let mut frames = Vec::new();
        for id in sample.locations.iter().rev() {
            for line in locations
                .get(id)
                .with_context(|| format!("it has no location {id}"))?
                .lines
                .iter()
                .rev()
            {
                let function = functions
                    .get(&line.function)
                    .with_context(|| format!("it has no function {}", line.function))?;
                frames.push(budget.frame(
                    text(function.name)?,
                    Some(text(function.file)?),
                    line.line,
                )?);
            }
        }
        let label = sample
            .labels
            .iter()
            .find(|label| text(label.key).is_ok_and(|key| THREAD_NAME.contains(&key)));
        let count = counted
            .and_then(|column| sample.values.get(column))
            .map_or(1, |&count| count.min(u32::MAX.into()));
        Ok(Seen {
            thread: label
                .map(|label| text(label.text))
                .transpose()?
                .map(String::from),
            frames,
            count,
        })
    };
    document.samples.iter().map(seen).collect()
}

/// What is not gzipped comes back as it is.
pub(super) fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Ok(bytes.into());
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(bytes)
        .take(MAX_BYTES + 1)
        .read_to_end(&mut plain)?;
    ensure!(
        plain.len() as u64 <= MAX_BYTES,
        "it expands to more than {} MiB",
        MAX_BYTES >> 20
    );
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use stackproof_profiler::Frame;

    use super::*;

    #[test]
    fn writes_the_fields_that_profile_proto_gives() {
        let frames = vec![
            Frame {
                function: "f".into(),
                file: Some("a".into()),
                line: 9,
            },
            Frame::named("g"),
        ];
        let profile = Profile {
            title: String::new(),
            hertz: 100_000_000,
            stacks: [(frames, 3)].into(),
        };
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(&write(&profile).unwrap()[..])
            .read_to_end(&mut bytes)
            .unwrap();
        let expected: [&[u8]; 6] = [
            b"\x0a\x04\x08\x01\x10\x02\x0a\x04\x08\x03\x10\x04", // samples/count and cpu/nanoseconds
            b"\x12\x08\x0a\x02\x01\x02\x12\x02\x03\x1e",         // locations 1 and 2; 3 samples, 30 ns
            b"\x22\x06\x08\x01\x22\x02\x08\x01\x22\x08\x08\x02\x22\x04\x08\x02\x10\x09", // g, and f at line 9
            b"\x2a\x04\x08\x01\x10\x05\x2a\x06\x08\x02\x10\x06\x20\x07",
            b"\x32\x00\x32\x07samples\x32\x05count\x32\x03cpu\x32\x0bnanoseconds\x32\x01g\x32\x01f\x32\x01a",
            b"\x5a\x04\x08\x03\x10\x04\x60\x0a", // the period: 10 ns
        ];
        assert_eq!(bytes, expected.concat());
    }
}
