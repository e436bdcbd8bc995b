//! Made-up messages, whole and damaged. The captures hold what the real profiler sent in each revision.

use std::{io::Write, time::Duration};

use flate2::{Compression, write::GzEncoder};
use opentelemetry_proto::tonic::{
    common::v1::{AnyValue, KeyValue, any_value::Value},
    profiles::v1development::{
        Function, KeyValueAndUnit, Line, Location, Profile, ProfilesData, ProfilesDictionary,
        ResourceProfiles, Sample, ScopeProfiles, Stack,
    },
    resource::v1::Resource,
};
use proptest::{prelude::*, test_runner::RngSeed};
use prost::Message;
use stackproof_guest::Window;

use super::{Hints, UnknownDialect, read};

const SECOND: u64 = 1_000_000_000;

fn value(value: Value) -> Option<AnyValue> {
    Some(AnyValue { value: Some(value) })
}

/// Process 7 was in `work` at 101 s, 102 s and 109 s, and the profiler gave up beyond that frame.
fn message() -> ProfilesData {
    let strings = [
        "",
        "process.pid",
        "profile.frame.type",
        "abort-marker",
        "work",
        "a.py",
    ];
    let dictionary = ProfilesDictionary {
        string_table: strings.map(String::from).into(),
        attribute_table: vec![KeyValueAndUnit {
            key_strindex: 2,
            value: value(Value::StringValueStrindex(3)),
            unit_strindex: 0,
        }],
        function_table: vec![Function {
            name_strindex: 4,
            filename_strindex: 5,
            ..Function::default()
        }],
        location_table: vec![
            Location {
                lines: vec![Line {
                    line: 3,
                    ..Line::default()
                }],
                ..Location::default()
            },
            Location {
                address: 5,
                attribute_indices: vec![0],
                ..Location::default()
            },
        ],
        stack_table: vec![Stack {
            location_indices: vec![0, 1],
        }],
        ..ProfilesDictionary::default()
    };
    let sample = Sample {
        timestamps_unix_nano: [101, 102, 109].map(|seconds| seconds * SECOND).into(),
        ..Sample::default()
    };
    let profile = Profile {
        samples: vec![sample],
        ..Profile::default()
    };
    let pid = KeyValue {
        key_strindex: 1,
        value: value(Value::IntValue(7)),
        ..KeyValue::default()
    };
    ProfilesData {
        resource_profiles: vec![ResourceProfiles {
            resource: Some(Resource {
                attributes: vec![pid],
                ..Resource::default()
            }),
            scope_profiles: vec![ScopeProfiles {
                profiles: vec![profile],
                ..ScopeProfiles::default()
            }],
            ..ResourceProfiles::default()
        }],
        dictionary: Some(dictionary),
    }
}

fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn request(is_compressed: bool, message: &[u8]) -> Vec<u8> {
    with_length(&[vec![is_compressed.into()], with_length(message)].concat())
}

/// No such error may be held against the profiler.
#[track_caller]
fn error_of(bytes: &[u8]) -> String {
    let error = read(bytes, Hints::default()).unwrap_err();
    assert!(error.is::<UnknownDialect>());
    error.to_string()
}

fn error_after(damage: impl FnOnce(&mut ProfilesData)) -> String {
    let mut message = message();
    damage(&mut message);
    error_of(&request(false, &message.encode_to_vec()))
}

#[test]
fn samples_are_counted_in_their_window_and_its_warm_up() {
    let at = Duration::from_secs;
    let hints = Hints {
        windows: &[Window {
            pids: [7].into(),
            time: at(2)..at(5),
            ready: Some(at(0)),
        }],
        clock_offset: at(100),
        ..Hints::default()
    };
    let samples = read(&request(false, &message().encode_to_vec()), hints).unwrap();
    let spells = samples.iter().map(|sample| (sample.time, sample.count));
    assert!(spells.eq([(Some(at(1)), 1), (Some(at(2)), 1)]));
    assert_eq!(samples[1].stack.frames[0].to_string(), "work (a.py:3)");
    assert_eq!(
        samples[1].gave_up.as_deref(),
        Some("it ran out of tail calls (its error 5)")
    );
}

#[test]
fn only_a_bare_name_of_a_frozen_module_is_taken_for_it() {
    for (sent, shown) in [
        ("_bootstrap.py", "work (<frozen importlib._bootstrap>:3)"),
        ("/app/os.py", "work (/app/os.py:3)"),
    ] {
        let mut message = message();
        message.dictionary.as_mut().unwrap().string_table[5] = sent.into();
        let samples = read(&request(false, &message.encode_to_vec()), Hints::default()).unwrap();
        assert_eq!(samples[0].stack.frames[0].to_string(), shown);
    }
}

#[test]
fn a_message_that_names_no_process_fits_neither_revision() {
    let error = error_after(|message| message.resource_profiles[0].resource = None);
    assert!(error.contains("fits neither revision"), "{error}");
    assert!(error_after(|message| message.dictionary = None).contains("fits neither revision"));
    assert!(error_of(&request(false, b"not a profile")).contains("fits neither revision"));
}

#[test]
fn an_index_outside_its_table_is_named() {
    type Damage = fn(&mut ProfilesDictionary);
    let damages: [(&str, Damage); 5] = [
        ("stacks", |tables| tables.stack_table.clear()),
        ("locations", |tables| {
            tables.stack_table[0].location_indices[0] = -1
        }),
        ("functions", |tables| tables.function_table.clear()),
        ("attributes", |tables| tables.attribute_table.clear()),
        ("strings", |tables| {
            tables.function_table[0].name_strindex = 6
        }),
    ];
    for (table, damage) in damages {
        let error = error_after(|message| damage(message.dictionary.as_mut().unwrap()));
        assert!(
            error.contains("lies outside") && error.contains(table),
            "{error}"
        );
    }
}

#[test]
fn a_cut_message_and_one_that_unpacks_too_far_are_named() {
    let whole = request(false, &message().encode_to_vec());
    let cut = [&whole[..], &with_length(&whole[4..40])].concat();
    assert!(error_of(&cut).starts_with("message 2: it is cut short"));

    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(&vec![0; 9 << 20]).unwrap();
    assert!(
        error_of(&request(true, &packer.finish().unwrap())).contains("beyond the limit of 8 MiB")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 5000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn changed_bytes_never_blame_the_profiler(edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes = message().encode_to_vec();
        for (index, byte) in edits {
            *index.get_mut(&mut bytes) = byte;
        }
        let outcome = read(&request(false, &bytes), Hints::default());
        prop_assert!(outcome.map_or_else(|error| error.is::<UnknownDialect>(), |_| true));
    }
}
