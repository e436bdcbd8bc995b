//! The native frames of a profiler that claims them.

use stackproof_guest::Crossing;

use super::*;
use crate::judge::NativeFrame;

/// Each of `native` is a function, and how many of the interpreter's frames are outside it.
fn judge(native: &[(usize, &str)], is_claimed: bool) -> Proof {
    let truth = Truth {
        crossings: vec![Crossing {
            depth: 1,
            functions: vec!["cross".into(), "deeper".into()],
        }],
        ..parked(&["main:3 park:9"])
    };
    let mut samples = Input::Subject.samples(&[(1, "main:3 park:9", 60)]);
    let frames = native.iter().map(|&(depth, function)| NativeFrame {
        depth,
        function: function.into(),
    });
    samples[0].native = frames.collect();
    let conventions = FrameConventions::default();
    let mut rules = Input::Subject.rules(&conventions);
    rules.precision.native_frames = is_claimed;
    judge_by(rules, &truth, samples)
}

#[test]
fn the_workloads_own_c_passes_among_the_interpreters() {
    let native = [(0, "_start"), (1, "cross"), (1, "deeper"), (1, "call")];
    let proof = judge(&native, true);
    assert_passes(&proof);
    assert!(proof.checks.iter().any(|check| check.name == "native.case"));
}

#[test]
fn a_native_frame_that_is_missing_misplaced_doubled_or_out_of_order_fails() {
    let damaged: [&[_]; 4] = [
        &[(1, "cross")],
        &[(0, "cross"), (0, "deeper")],
        &[(1, "cross"), (1, "cross"), (1, "deeper")],
        &[(1, "deeper"), (1, "cross")],
    ];
    for native in damaged {
        assert_fails(&judge(native, true), "60 of 60 samples");
        assert_passes(&judge(native, false));
    }
}
