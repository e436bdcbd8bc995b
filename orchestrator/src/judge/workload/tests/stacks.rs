//! Stacks, lines and threads' names, of parked and of churning workloads.

use stackproof_guest::FunctionLines;

use super::*;

#[test]
fn parked_samples_that_equal_their_backtraces_pass_and_are_counted() {
    let truth = parked(&["main:3 park:9", "run:1 park:9"]);
    for input in BOTH {
        let proof = input.judge(&truth, &[(1, "main:3 park:9", 60), (2, "run:1 park:9", 50)]);
        assert_passes(&proof);
        let counts = proof.checks.first().unwrap().samples.unwrap();
        assert_eq!((counts.right, counts.wrong, counts.lost), (110, 0, 0));
    }
}

#[test]
fn one_wrong_parked_sample_fails_and_shows_where_it_differs() {
    let cases = [
        (
            "main:3 park:8",
            "1 of 61 samples differ, at frame 2 from the outermost",
        ),
        ("main:4 park:9", "at frame 1"),
        ("main:3 spin:9", "seen     spin ("),
        ("main:3", "seen     no more frames"),
        ("main:3 park:9 extra:1", "expected no more frames"),
        ("main:3 park", "seen     park"),
    ];
    for input in BOTH {
        for (wrong, words) in cases {
            let taken = [(1, "main:3 park:9", 60), (1, wrong, 1)];
            let proof = input.judge(&parked(&["main:3 park:9"]), &taken);
            assert_fails(&proof, words);
            assert!(proof.stacks.is_empty());
        }
    }
}

#[test]
fn a_parked_thread_without_samples_fails() {
    let truth = parked(&["main:3 park:9", "run:1 park:9"]);
    for input in BOTH {
        assert_fails(
            &input.judge(&truth, &[(1, "main:3 park:9", 500)]),
            "thread thread-2: 0 samples",
        );
    }
}

#[test]
fn each_kind_of_profiler_needs_its_number_of_samples() {
    for (input, when_parked, when_churning) in [(Input::Own, 50, 500), (Input::Subject, 10, 100)] {
        for (truth, needed) in [
            (parked(&["main:3"]), when_parked),
            (churning(&[]), when_churning),
        ] {
            assert_passes(&input.judge(&truth, &[(1, "main:3", needed)]));
            let words = format!("{} samples, and {needed} are needed", needed - 1);
            assert_fails(&input.judge(&truth, &[(1, "main:3", needed - 1)]), &words);
        }
    }
}

#[test]
fn samples_without_frames_fail_above_the_limit() {
    for truth in [parked(&["main:3"]), churning(&[])] {
        for input in BOTH {
            let with_lost = |lost| input.judge(&truth, &[(1, "main:3", 950), (1, "", lost)]);
            assert_passes(&with_lost(50));
            assert_fails(&with_lost(51), "51 of 1001 samples have no frames");
        }
    }
}

#[test]
fn only_the_workload_can_excuse_a_thread_that_has_no_frames() {
    let taken = [(1, "main:3", 500), (2, "", 100)];
    assert_fails(
        &Input::Own.judge(&churning(&[]), &taken),
        "100 of 600 samples have no frames",
    );
    let with_timer = Truth {
        service_threads: [2].into(),
        ..churning(&[])
    };
    assert_passes(&Input::Own.judge(&with_timer, &taken));
}

#[test]
fn a_thread_that_moves_is_known_by_its_frames_and_not_by_the_identity_under_test() {
    let mut truth = parked(&["main:3", "encode:1", "upload:2"]);
    truth.threads[1].tid = None;
    truth.threads[2].tid = None;
    let right = [(1, "main:3", 50), (2, "encode:1", 50), (3, "upload:2", 50)];
    assert_passes(&Input::Own.judge(&truth, &right));
    // These two come from a native thread, and with an identity, that the truth does not know.
    let with = |stray| Input::Own.judge(&truth, &[&right[..], &[(9, stray, 20)]].concat());
    assert_fails(
        &with("encode:7"),
        "thread thread-2: 20 of 70 samples differ",
    );
    assert_fails(&with(""), "20 of 170 samples have no frames");

    let conventions = FrameConventions::default();
    let samples = Input::Own.samples(&[&right[..], &[(9, "encode:1", 1)]].concat());
    let fault = Parked::grade(Input::Own.rules(&conventions), &truth, &samples).check_identities();
    assert_eq!(
        fault.unwrap_err().to_string(),
        "thread thread-2: the interpreter says 0x1002, the way led to 0x1009"
    );
}

#[test]
fn only_the_workload_can_say_that_a_jit_frees_the_innermost_line() {
    let mut truth = parked(&["main:3 park:9"]);
    let mut in_jit = Input::Own.samples(&[(1, "main:3 park:0", 50)]);
    in_jit[0].place = Some(Place::Jit);
    let conventions = FrameConventions::default();
    assert_fails(
        &judge_by(Input::Own.rules(&conventions), &truth, in_jit),
        "at frame 2",
    );
    truth.threads[0].under_jit = true;
    for input in BOTH {
        assert_passes(&input.judge(&truth, &[(1, "main:3 park:0", 50)]));
        assert_fails(
            &input.judge(&truth, &[(1, "main:0 park:9", 50)]),
            "at frame 1",
        );
    }
}

#[test]
fn an_innermost_line_has_to_be_one_of_its_functions() {
    let mut truth = churning(&[]);
    let work = FunctionLines {
        function: "work".into(),
        file: "/app/a.src".into(),
        lines: vec![6, 7],
    };
    truth.calls.as_mut().unwrap().lines = vec![work];
    for input in BOTH {
        let with =
            |stack, count| input.judge(&truth, &[(1, "main:3 work:6", 495), (1, stack, count)]);
        assert_passes(&with("main:3 work:8", 5));
        assert_fails(
            &with("main:3 work:8", 6),
            "6 of 501 samples end on a line that is not their function's",
        );
        assert_fails(&with("main:3 work:0", 6), "such as work (");
    }
}

#[test]
fn the_outer_part_of_a_path_passes_on_any_innermost_line() {
    for input in BOTH {
        let taken = [(1, "main:3 work:7 add:2", 250), (1, "main:3 work:5", 250)];
        assert_passes(&input.judge(&churning(&["add"]), &taken));
    }
}

#[test]
fn more_than_one_sample_in_a_hundred_off_the_paths_fails() {
    for input in BOTH {
        for stray in [
            "work:7 add:1",
            "main:3 add:1",
            "main:4 work:7",
            "main:3 work:7 add:1 x:1",
        ] {
            let with =
                |count| input.judge(&churning(&[]), &[(1, "main:3", 495), (1, stray, count)]);
            assert_passes(&with(5));
            assert_fails(&with(6), "6 of 501 samples are on no path");
        }
    }
}

#[test]
fn a_leaf_without_a_right_sample_fails() {
    for input in BOTH {
        let taken = [(1, "main:3 work:7", 500), (1, "main:3 add:1", 1)];
        assert_fails(
            &input.judge(&churning(&["add"]), &taken),
            "no sample shows add",
        );
    }
}

#[test]
fn places_and_marks_are_asked_only_of_a_profiler_that_claims_them() {
    let in_vdso = Truth {
        places: [Place::Vdso].into(),
        ..churning(&[])
    };
    let taken = [(1, "main:3 work:7", 250), (1, "main:4 sweep:9", 250)];
    assert_fails(
        &Input::Own.judge(&in_vdso, &taken),
        "0 samples landed in the vDSO",
    );
    assert_fails(
        &Input::Own.judge(&churning(&[Stack::GC]), &taken),
        "no sample shows [gc]",
    );
    assert_passes(&Input::Subject.judge(&in_vdso, &taken));
    assert_passes(&Input::Subject.judge(&churning(&[Stack::GC]), &taken));
}

#[test]
fn the_collectors_mark_has_to_come_and_go_where_a_workload_looks_for_it() {
    let with = |leaves, work, sweep| {
        Input::Own.judge(&churning(leaves), &[(1, work, 250), (1, sweep, 250)])
    };
    assert_passes(&with(&[Stack::GC], "main:3 work:7", "main:4 sweep:9 [gc]"));
    assert_fails(
        &with(&[Stack::GC], "main:3 work:7 [gc]", "main:4 sweep:9 [gc]"),
        "on no path",
    );
    assert_passes(&with(&[], "main:3 work:7 [gc]", "main:4 sweep:9"));
}

#[test]
fn a_deep_stack_has_to_keep_its_innermost_frames() {
    let truth = parked(&["a:1 b:2 c:3"]);
    let conventions = FrameConventions::default();
    for input in BOTH {
        let mut rules = input.rules(&conventions);
        rules.precision.max_frames = 2;
        let with = |text| judge_by(rules, &truth, input.samples(&[(1, text, 50)]));
        assert_passes(&with("[cut] b:2 c:3"));
        assert_fails(&with("[cut] a:1 b:2"), "expected b (");
        assert_eq!(
            with("b:2 c:3").holds(),
            input == Input::Subject,
            "only ours has to mark a cut"
        );
        assert_eq!(with("a:1 b:2 c:3").holds(), input == Input::Subject);
        assert!(!with("x:1 b:2 c:3").holds() && !with("c:3").holds());
    }
}

#[test]
fn a_name_alone_stands_only_for_what_may_be_a_c_function() {
    let with_c = FrameConventions {
        shows_c_functions: true,
        ..FrameConventions::default()
    };
    for input in BOTH {
        let with = |conventions, backtrace, seen| {
            judge_by(
                input.rules(conventions),
                &parked(&[backtrace]),
                input.samples(&[(1, seen, 50)]),
            )
        };
        assert_passes(&with(
            &with_c,
            "main:3 each:3 block:4",
            "main:3 each block:4",
        ));
        assert_fails(
            &with(&with_c, "main:3 each:3", "main:3 map"),
            "seen     map",
        );
        assert_fails(
            &with(&with_c, "main:3 each:4", "main:3 each"),
            "seen     each",
        );
        assert_fails(
            &with(&with_c, "main:3 each:3 block:4", "main:3 block:4"),
            "expected each",
        );
    }
}

#[test]
fn what_a_profiler_does_not_claim_is_not_held_against_it() {
    let with_c = FrameConventions {
        shows_c_functions: true,
        ..FrameConventions::default()
    };
    let truth = parked(&["main:3 each:3 block:4"]);
    for input in BOTH {
        let with = |change: fn(&mut Precision), seen| {
            let mut rules = input.rules(&with_c);
            change(&mut rules.precision);
            judge_by(rules, &truth, input.samples(&[(1, seen, 50)]))
        };
        assert_passes(&with(|claims| claims.lines = false, "main:9 each block:9"));
        assert_passes(&with(|claims| claims.c_frames = false, "main:3 block:4"));
        assert_fails(
            &with(|claims| claims.c_frames = false, "main:3 each"),
            "expected block",
        );
        assert_passes(&with(
            |claims| claims.exact_names = false,
            "App.main:3 Array#each block:4",
        ));
    }
}

#[test]
fn a_thread_has_to_bear_its_own_name() {
    let truth = parked(&["main:3", "run:1"]);
    let conventions = FrameConventions::default();
    let with_name = |name: Option<&str>| {
        let mut samples = Input::Subject.samples(&[(1, "main:3", 50), (2, "run:1", 50)]);
        samples[1].thread_name = name.map(String::from);
        judge_by(Input::Subject.rules(&conventions), &truth, samples)
    };
    assert_passes(&with_name(Some("thread-2")));
    assert_fails(
        &with_name(Some("thread-1")),
        "thread thread-2 is called thread-1",
    );
    assert_fails(&with_name(None), "thread names are lost");
}

#[test]
fn a_golden_has_lines_only_for_the_workloads_own_file() {
    let conventions = FrameConventions {
        internal_files: Some("<internal:".into()),
        ..FrameConventions::default()
    };
    let shown = |function: &str, file: Option<&str>| {
        let frame = Frame {
            function: function.into(),
            file: file.map(String::from),
            line: 15,
        };
        golden_frame(&conventions, &frame, Some(Path::new("/app/chain.src")))
    };
    assert_eq!(
        shown("weigh", Some("/app/chain.src")),
        "weigh (chain.src:15)"
    );
    assert_eq!(
        shown("park", Some("/app/library.src")),
        "park (library.src)"
    );
    assert_eq!(shown("times", Some("<internal:numeric>")), "times");
    assert_eq!(shown("sort_by", None), "sort_by");
}

#[test]
fn threads_that_share_a_name_are_all_kept() {
    let thread = |name: &str, frame: &str| (name.to_owned(), vec![frame.to_owned()]);
    let named = numbered_by_name(vec![thread("pool", "write"), thread("pool", "read")]);
    assert_eq!(
        named,
        [thread("pool", "read"), thread("pool #2", "write")].into()
    );
}
