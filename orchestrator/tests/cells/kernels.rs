//! The kernel axis.

use crate::{
    PYTHON, check,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "the_oldest_and_the_one_with_large_pages_prove_their_tpbase",
        || prove_tpbase("*/x86_64/qemu-5.10,*/qemu-6.12-16k", 2),
    ),
    ("a_refusal_by_the_verifier_fails_with_its_log", refusal),
];

pub const SLOW: &[(&str, fn())] = &[("each_of_the_matrix_proves_its_tpbase", || {
    prove_tpbase("*", 13)
})];

fn prove_tpbase(pattern: &str, count: usize) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!(
        "--distro debian-trixie --build ruby3.3 --cell {pattern} --workload chain --golden"
    ));
    // A new kernel in sid may have moved the field, which is drift.
    let ended = Ended::of(command.arg(in_checkout("guest-tests/golden")));
    assert!(matches!(ended.code, Some(0 | 3)), "{}", ended.text);
    let results = sandbox.results();
    let cells = results["cells"].as_array().expect("a list");
    assert_eq!(cells.len(), count);
    for cell in cells {
        assert_eq!(cell["facts"]["kernel.tpbase"]["confirmed"], "probe");
        let name = cell["backend"]
            .as_str()
            .expect("a name")
            .trim_start_matches("qemu-");
        let floats = ["sid", "backports"].contains(&name);
        let release = cell["kernel_release"].as_str().expect("a release");
        assert!(
            floats || name.split('-').all(|part| release.contains(part)),
            "{name} is {release}"
        );
        assert!(floats || check(cell, "golden.kernel")["ok"] == true);
    }
}

fn refusal() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload chain"));
    Ended::of(command.env("STACKPROOF_FAULT", "refused-program"))
        .exits(1)
        .says("verifier refused")
        .says("GPL-restricted function");
    sandbox.only_cell("fail");
}
