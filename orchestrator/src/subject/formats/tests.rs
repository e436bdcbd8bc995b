//! Each format is read as its writers write it, and damage gives an error and no panic.

use std::collections::BTreeMap;

use proptest::{prelude::*, test_runner::RngSeed};
use prost::Message;
use stackproof_profiler::Frame;

use super::{OutputFormat::*, *};
use crate::formats::{Format, Profile, pprof_messages::Document};

const PAIRS: [(Format, OutputFormat); 3] = [
    (Format::Collapsed, Collapsed),
    (Format::Speedscope, Speedscope),
    (Format::Pprof, Pprof),
];

const HINTS: Hints<'_> = Hints {
    hertz: 100,
    ending: Some("py"),
    windows: &[],
    clock_offset: std::time::Duration::ZERO,
    bridge_functions: &[],
};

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

/// The first two samples that Austin 4.0.0 took of the workload `chain`, in process 5011.
const MOJO: &[u8] = include_bytes!("samples/austin-4.0.0.mojo");

/// As perf 6.12 prints a sample with its default fields.
const PERF: &str = "python3.15  5017/5020 [001]    15.640229:   10000000 cpu-clock: 
\tffffffff81c0a3b1 asm_sysvec_apic_timer_interrupt+0x1a ([kernel.kallsyms])
\t          23bffc _PyEval_EvalFrameDefault+0x2c (/opt/bin/python3.15)
\t    7f1d5dc422e6 py::<build:pèse>:/a b/chain.py+0x6 (/tmp/perf-5017.map)

";

const PYSTACK: &str = r#"Traceback for thread 5011 (python3.12) [Has the GIL] (most recent call last):
    (Python) File "/chain.py", line 23, in <module>
        main()
    (C) File "Python/ceval.c", line 578, in PyEval_EvalCode (/opt/bin/python3.12)
    (Python) File "/chain.py", line 20, in main
"#;

fn only_sample(format: OutputFormat, bytes: impl AsRef<[u8]>) -> Sample {
    let [sample] = <[_; 1]>::try_from(format.read(bytes.as_ref(), HINTS).unwrap()).unwrap();
    sample
}

fn shown(format: OutputFormat, text: &str) -> String {
    in_words(&only_sample(format, text))
}

fn in_words(sample: &Sample) -> String {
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
        shown(Collapsed, "<top (required)> (a.rb:1) 2"),
        "None <top (required)>|a.rb|1 2"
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
            .read(b"Segmentation fault", HINTS)
            .unwrap_err()
            .to_string(),
        "line 1 does not end in a count: Segmentation fault"
    );
}

#[test]
fn reads_austins_binary_format() {
    let samples = Austin.read(MOJO, HINTS).unwrap();
    assert_eq!(samples.len(), 2);
    for sample in &samples {
        assert_eq!(sample.pid, Some(5011));
        // The empty name is Austin's own reading of `pèse`.
        assert_eq!(
            in_words(sample).replace("/stackproof/", ""),
            "None <module>|chain.py|23 main|chain.py|20 Shelf.arrange|chain.py|10 \
             Shelf.arrange.<locals>.<lambda>|chain.py|10 |chain.py|15 park|stackproof.py|38 1"
        );
    }
}

#[test]
fn reads_perf_with_its_process_thread_and_time() {
    assert_eq!(
        shown(Perf, PERF),
        "None <build:pèse>|/a b/chain.py|0 _PyEval_EvalFrameDefault|[native]|0 |[kernel]|0 1"
    );
    let sample = only_sample(Perf, PERF);
    assert_eq!((sample.pid, sample.tid), (Some(5017), Some(5020)));
    assert_eq!(sample.time.map(|time| time.as_millis()), Some(15_640));
}

#[test]
fn reads_pystack_and_cpythons_own_sampler() {
    assert_eq!(
        shown(Pystack, PYSTACK),
        "None <module>|/chain.py|23 PyEval_EvalCode|[native]|0 main|/chain.py|20 1"
    );
    assert_eq!(
        shown(
            Collapsed,
            "tid:5007;chain.py:<module>:23;chain.py:pèse:15 300"
        ),
        "None <module>|chain.py|23 pèse|chain.py|15 300"
    );
}

#[test]
fn reads_v8s_names_in_perf() {
    let text = "node 7/7 1.5:
\t 7f01 JS:*'weigh /a b/x.js:3:14
\t 7f02 Builtins_JSEntry
\t 7f03 JS:~ /a b/x.js:1:1

";
    assert_eq!(
        shown(Perf, text),
        "None (anonymous)|/a b/x.js|0 Builtins_JSEntry|[native]|0 weigh|/a b/x.js|0 1"
    );
}

#[test]
fn reads_v8s_cpu_profile_and_refuses_a_broken_tree() {
    let profile = |children_of_last: &str, samples: &str| {
        format!(
            r#"{{"nodes": [
              {{"id": 1, "callFrame": {{"functionName": "(root)", "url": ""}}, "children": [2]}},
              {{"id": 2, "callFrame": {{"functionName": "", "url": "file:///x.js"}}, "children": [3]}},
              {{"id": 3, "callFrame": {{"functionName": "sort", "url": ""}}, "children": {children_of_last}}}
            ], "samples": {samples}}}"#
        )
    };
    assert_eq!(
        shown(Cpuprofile, &profile("[]", "[3, 3]")),
        "None (anonymous)|/x.js|0 sort|[native]|0 2"
    );
    for broken in [profile("[]", "[4]"), profile("[1]", "[3]")] {
        assert!(Cpuprofile.read(broken.as_bytes(), HINTS).is_err());
    }
}

#[test]
fn a_childs_label_gives_its_process() {
    let line = r#"process 7:"python -c a;b";process 9:"python";thread (9): worker;f (a.py:1) 4"#;
    assert_eq!(shown(Collapsed, line), r#"Some("worker") f|a.py|1 4"#);
    assert_eq!(only_sample(Collapsed, line).pid, Some(9));
}

#[test]
fn a_pprof_without_counts_is_counted_by_its_time() {
    let mut document =
        Document::decode(&*gunzip(&Format::Pprof.write(&example()).unwrap()).unwrap()).unwrap();
    document.sample_types.remove(0);
    document.samples[0].values = vec![70_000_000];
    // The period is 10 ms.
    assert_eq!(only_sample(Pprof, document.encode_to_vec()).count, 7);
}

#[test]
fn a_dialect_that_is_not_understood_is_shown() {
    for (format, text) in [
        (Collapsed, "main@a.py:1;work@a.py:2 5"),
        (Collapsed, "P1;T0:1;a.py:main:3 302849"),
        (Austin, "main (a.py:1) 5"),
        (Perf, "main (a.py:1) 5"),
        (Pystack, "main (a.py:1) 5"),
    ] {
        let error = format.read(text.as_bytes(), HINTS).unwrap_err();
        assert!(error.is::<UnknownDialect>(), "{text}: {error}");
        assert!(error.to_string().contains(text), "{error}");
    }
    let newer = Austin.read(b"MOJ\x05", HINTS).unwrap_err();
    assert!(newer.is::<UnknownDialect>(), "{newer}");
}

#[test]
fn what_record_writes_is_read_back() {
    for (written, read) in PAIRS {
        let mut stacks = BTreeMap::new();
        for sample in read
            .read(&written.write(&example()).unwrap(), HINTS)
            .unwrap()
        {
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
        let ours = PAIRS.map(|(written, read)| (written.write(&example()).unwrap(), read));
        let theirs = [(MOJO, Austin), (PERF.as_bytes(), Perf), (PYSTACK.as_bytes(), Pystack)];
        for (bytes, read) in ours.into_iter().chain(theirs.map(|(bytes, read)| (bytes.into(), read))) {
            let mut bytes = gunzip(&bytes).unwrap().to_vec();
            edits.iter().for_each(|(index, byte)| *index.get_mut(&mut bytes) = *byte);
            prop_assert!(read.read(&bytes, HINTS).map_or(0, |samples| samples.len()) <= 8);
        }
    }
}
