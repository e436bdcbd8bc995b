//! A launched profiler also samples the workload as it starts and as it ends.

use std::time::Duration;

use super::*;

/// Judges three seconds of right samples and these others, at 100 Hz. The workload took one more
/// second to start and to end.
fn judge(other: &str, count: u32) -> Proof {
    let turn = Turn {
        hertz: Some(100),
        elapsed: Duration::from_secs(3),
        unsteady: Duration::from_secs(1),
        threads: 1,
        ..Turn::default()
    };
    let set = SampleSet {
        way: None,
        samples: Ok(Input::Subject.samples(&[(1, "main:3 park:9", 300), (1, other, count)])),
        turns: vec![turn],
    };
    let conventions = FrameConventions::default();
    let rules = Input::Subject.rules(&conventions);
    let mut proof = Proof::default();
    proof.judge_samples("case", rules, &parked(&["main:3 park:9"]), set);
    proof
}

#[test]
fn samples_that_fit_into_the_start_are_counted_and_not_judged() {
    let proof = judge("main:1 import:2", 100);
    assert_passes(&proof);
    let detail = &proof.checks[0].detail;
    assert!(detail.ends_with("100 more are of its start and its end"));
}

#[test]
fn more_samples_than_the_start_had_time_for_fail() {
    assert_fails(&judge("main:1 import:2", 200), "200 of 500 samples differ");
}

#[test]
fn one_wrong_sample_in_the_workloads_loop_fails() {
    assert_fails(&judge("main:4 park:9", 1), "1 of 301 samples differ");
}
