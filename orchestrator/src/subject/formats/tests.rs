//! Each format is read as its writers write it, and damage gives an error and no panic.

use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};
use stackproof_profiler::Frame;

use super::{OutputFormat::*, *};
use crate::formats::{Format, Profile};

const PAIRS: [(Format, OutputFormat); 3] = [
    (Format::Collapsed, Collapsed),
    (Format::Speedscope, Speedscope),
    (Format::Pprof, Pprof),
];

fn example_stacks() -> BTreeMap<Vec<Frame>, u64> {
    let block = Frame {
        function: "block in <main>".into(),
        file: Some("my (1).rb".into()),
        line: 9,
    };
    [(vec![block, Frame::named("each")], 3)].into()
}

fn example() -> Profile {
    Profile::of(100, example_stacks())
}

fn shown(format: OutputFormat, text: &str) -> String {
    let [sample] = <[_; 1]>::try_from(format.read(text.as_bytes()).unwrap()).unwrap();
    let frames = sample.stack.frames.iter().map(|frame| {
        format!(
            "{}|{}|{}",
            frame.function,
            frame.file.as_deref().unwrap_or("-"),
            frame.line
        )
    });
    format!(
        "{:?} {} {}",
        sample.thread_name,
        frames.collect::<Vec<_>>().join(" "),
        sample.count
    )
}

/// The lines are in the forms that py-spy 0.4.4, rbspy 0.45 and Austin 3.7 print.
#[test]
fn reads_each_dialect() {
    assert_eq!(
        shown(
            Collapsed,
            "thread (268): writer;Writer.drain (threads.py:22) 19"
        ),
        r#"Some("writer") Writer.drain|threads.py|22 19"#
    );
    assert_eq!(
        shown(Collapsed, "thread (268);f (a.py) 1\r\n"),
        "None f|a.py|0 1"
    );
    assert_eq!(
        shown(
            Collapsed,
            "block (2 levels) in f - a.rb:19;each [c function] - (unknown) 95"
        ),
        "None block (2 levels) in f|a.rb|19 each [c function]|(unknown)|0 95"
    );
    assert_eq!(
        shown(
            Collapsed,
            "block (2 levels) in f (a.rb:1);block (2 levels) in g 2"
        ),
        "None block (2 levels) in f|a.rb|1 block (2 levels) in g|-|0 2"
    );
    assert_eq!(
        shown(
            Austin,
            "# austin: 3.7.0\n\nP1;T0:1;/a:b.py:<module>:36 302849"
        ),
        "None <module>|/a:b.py|36 1"
    );
    assert_eq!(
        Collapsed
            .read(b"Segmentation fault")
            .unwrap_err()
            .to_string(),
        "line 1 does not end in a count: Segmentation fault"
    );
}

#[test]
fn what_record_writes_is_read_back() {
    for (written, read) in PAIRS {
        let mut stacks = BTreeMap::new();
        for sample in read.read(&written.write(&example()).unwrap()).unwrap() {
            *stacks.entry(sample.stack.frames).or_default() += sample.count;
        }
        assert_eq!(stacks, example_stacks(), "{written:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 2000,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_output_gives_an_error_or_few_samples(
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        for (written, read) in PAIRS.into_iter().chain([(Format::Collapsed, Austin)]) {
            let mut bytes = pprof::gunzip(&written.write(&example()).unwrap()).unwrap().to_vec();
            edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
            prop_assert!(read.read(&bytes).map_or(0, |samples| samples.len()) <= 8);
        }
    }
}
