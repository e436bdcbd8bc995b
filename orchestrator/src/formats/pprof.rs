//! Writes pprof's gzipped protocol buffer.

use std::io::{self, Write};

use flate2::{Compression, write::GzEncoder};
use indexmap::IndexSet;
use prost::Message;

use super::{
    pprof_messages::{Document, Function, Line, Location, SampleMessage, ValueType},
    profile::Profile,
};

pub(super) fn write(profile: &Profile) -> io::Result<Vec<u8>> {
    // The first string has to be the empty one, and no id may be 0.
    let mut strings = IndexSet::from([""]);
    let mut functions = IndexSet::new();
    let mut locations = IndexSet::new();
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
    let samples = profile.stacks().map(|(frames, count)| {
        let ids = frames.into_iter().rev().map(|frame| {
            let named = (
                string(&frame.function),
                string(frame.file.as_deref().unwrap_or_default()),
            );
            let function = functions.insert_full(named).0 as u64 + 1;
            // The field is an `int64`, which has the same bytes.
            let line = i64::from(frame.line).cast_unsigned();
            locations.insert_full((function, line)).0 as u64 + 1
        });
        SampleMessage {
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

#[cfg(test)]
mod tests {
    use std::io::Read;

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
        let profile = Profile::of(100_000_000, [(frames, 3)]);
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
