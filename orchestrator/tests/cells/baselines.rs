//! `--baseline`: a run fails only on what has got worse, and every report says the same.

use serde_json::{Value, json};

use crate::sandbox::{Ended, Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    ("only_a_check_that_turns_red_fails", turning_red),
    ("a_missing_check_and_fewer_right_samples_fail", edited),
    ("an_error_or_a_qualification_is_not_excused", not_excused),
];

const CELL: &str = "debian-trixie/python3.13/x86_64/docker";

/// Our own profiler stands in for one that is wrong, by a fault that moves an offset.
fn run(sandbox: &Sandbox, is_wrong: bool, words: &str) -> Ended {
    let mut command = sandbox.command(&format!(
        "--backend docker --cell {CELL} --workload chain {words}"
    ));
    if is_wrong {
        command.env("STACKPROOF_FAULT", "wrong-offset");
    }
    Ended::of(&mut command)
}

#[track_caller]
fn assert_reports_agree(sandbox: &Sandbox, code: i32, title: &str) {
    sandbox.run("report results").exits(code);
    let junit = sandbox.read("results/junit.xml");
    assert_eq!(junit.contains("<failure"), code == 1, "{junit}");
    for report in ["summary.md", "report.html"] {
        assert!(sandbox.read(&format!("results/{report}")).contains(title));
    }
}

fn turning_red() {
    let sandbox = Sandbox::new();
    run(&sandbox, false, "--out green").exits(0);
    run(&sandbox, true, "--baseline green")
        .exits(1)
        .says("`stacks.chain` of stackproof was green, and is red");
    assert_reports_agree(&sandbox, 1, "Worse than the baseline");
    std::fs::rename(sandbox.path("results"), sandbox.path("red")).expect("a folder");

    run(&sandbox, true, "--baseline red")
        .exits(0)
        .says("`stacks.chain` of stackproof is still red");
    assert_reports_agree(&sandbox, 0, "Still red, as in the baseline");
    run(&sandbox, false, "--baseline red")
        .exits(0)
        .says("`stacks.chain` of stackproof was red, and is green");
    assert_reports_agree(&sandbox, 0, "Mended since the baseline");
    run(&sandbox, true, "--baseline red --workload threads")
        .exits(1)
        .says("`stacks.threads` of stackproof is new, and red");

    let before = sandbox.read("red/results.json");
    run(&sandbox, false, "--baseline red --out red").exits(2);
    assert_eq!(sandbox.read("red/results.json"), before);
    sandbox
        .run("--cell debian-trixie/ruby3.3/x86_64/qemu-6.12 --baseline red")
        .exits(2)
        .says("shares no cell with this run");
    sandbox
        .run("bless --baseline red")
        .exits(2)
        .says("leave out --baseline");
}

fn edited() {
    let sandbox = Sandbox::new();
    run(&sandbox, true, "").exits(1);
    let red = sandbox.results();
    let against = |edit: &dyn Fn(&mut Vec<Value>)| {
        let mut baseline = red.clone();
        let checks = baseline["cells"][0]["profilers"][0]["checks"].as_array_mut();
        edit(checks.expect("a list"));
        sandbox.write("old/results.json", &baseline.to_string());
        run(&sandbox, true, "--baseline old")
    };
    let with_right = |right: u32| {
        against(&|checks| {
            let chain = checks.iter_mut().find(|it| it["name"] == "stacks.chain");
            chain.expect("the check")["samples"] =
                json!({ "right": right, "wrong": 100 - right, "lost": 0 });
        })
    };
    with_right(3).exits(0);
    with_right(60)
        .exits(1)
        .says("its right samples fell from 60% to 0%");
    against(&|checks| checks.push(json!({ "name": "names.chain", "ok": true, "detail": "" })))
        .exits(1)
        .says("`names.chain` of stackproof was green, and is missing");
}

fn not_excused() {
    let matrix = std::fs::read_to_string(crate::in_checkout("matrix.yaml")).expect("the matrix");
    let profile =
        format!("profiles:\n  one: {{ cells: [{CELL}], backends: [docker], qualify: true }}\n");
    let babbler = "profilers:\n  babbler: { runtimes: [cpython], command: 'echo {}', \
                   format: collapsed, by_default: false }\n";
    let sandbox = Sandbox::with_matrix(&(matrix.replacen("profiles:\n", &profile, 1) + babbler));
    let both = "--profiler stackproof,babbler";
    run(&sandbox, true, &format!("{both} --out old")).exits(1);
    run(&sandbox, true, &format!("{both} --baseline old")).exits(4);
    assert!(sandbox.read("results/junit.xml").contains("<error"));

    run(
        &sandbox,
        false,
        "--profile one --lock old/matrix.lock --baseline old",
    )
    .exits(4)
    .says("the run leans on a baseline");
}
