//! What a whole run may claim: profilers that were left out or never judged, and idle `known:`
//! entries.

use crate::{
    languages,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_qualification_needs_every_profiler_and_claims_no_golden",
        qualification,
    ),
    ("a_profiler_with_no_workload_does_not_pass", no_workload),
    ("only_a_profiler_that_was_named_needs_a_cell", no_cell),
    ("an_error_of_the_run_and_a_missing_folder_are_shown", errors),
];

const MATRIX: &str = r#"
version: 1
kernels: { "6.12": { debian: trixie } }
defaults: { arch: [x86_64], kernels: ["6.12"] }
profiles:
  both: { profilers: [stackproof, mine], backends: [static] }
profilers:
  mine: { binary: /bin/sh, runtimes: [cpython], format: collapsed, command: "true" }
distros:
  debian:
    debian: trixie
    builds:
      python: { runtime: cpython, packages: [python3.13], command: python3.13, hooks: [PyMem_Free] }
      ruby: { runtime: ruby, packages: [ruby3.3], command: ruby3.3 }
"#;

#[track_caller]
fn assert_junit_is_red(sandbox: &Sandbox, reason: &str) {
    let junit = sandbox.read("results/junit.xml");
    assert!(
        junit.contains("<error") && junit.contains(reason),
        "{junit}"
    );
}

fn qualification() {
    let keys = "
profiles:
  one: { qualify: true, profilers: [right] }
  all: { qualify: true, profilers: [right, wrong] }
known:
  - { cell: '*', profiler: right, check: stacks.chian, reason: a typo }
  - { cell: '*', profiler: right, check: guest.identity, reason: it cannot be waived }
  - { cell: '*', profiler: wrong, check: stacks.chain, reason: it does not run here }
";
    let sandbox = Sandbox::with_matrix(&(languages::MATRIX.to_owned() + keys));
    sandbox.write(
        "mine.toy",
        ". ./stackproof.toy\nshop() { park; }\ncall shop 2\n",
    );
    let run = |words: &str| {
        let folder = in_checkout("orchestrator/tests/cells/toy");
        Ended::of(sandbox.command(words).env("STACKPROOF_LANGUAGES", folder))
    };
    run("update").exits(0);

    let qualified = run("--profile one");
    qualified
        .exits(0)
        .says("\nqualified\n")
        .says("entry for `stacks.chian` of right in `*` matches no check")
        .says("entry for `guest.identity`");
    assert!(!qualified.text.contains("of wrong"), "{}", qualified.text);
    let page = sandbox.read("results/report.html");
    assert!(page.contains("No golden was compared") && !page.contains("with its golden"));

    let reason = "the profile's profiler wrong was left out";
    run("--profile all --profiler right")
        .exits(4)
        .says(&format!("not qualified: {reason}"));
    sandbox.only_cell("pass");
    assert_junit_is_red(&sandbox, "profiler wrong was left out");
    run("report results").exits(4).says(reason);
}

fn no_workload() {
    let sandbox = Sandbox::with_matrix(MATRIX);
    sandbox
        .run("--build python --workload hooks")
        .exits(4)
        .says("mine was not judged in 1 cell (no workload ran under it)")
        .says("mine was judged in no cell");
    let cell = sandbox.only_cell("new");
    assert_eq!(cell["profilers"].as_array().map(Vec::len), Some(1));
    assert_junit_is_red(&sandbox, "mine was judged in no cell");
}

fn no_cell() {
    let sandbox = Sandbox::with_matrix(MATRIX);
    let unread = "mine was not judged in 1 cell (it does not read ruby)";
    sandbox
        .run("--build ruby --backend static")
        .exits(0)
        .says(unread);
    assert!(sandbox.read("results/report.html").contains(unread));
    sandbox.run("--profile both --build ruby").exits(0);
    sandbox
        .run("--backend static")
        .exits(0)
        .says("(the static backend has no guest)");

    let never = "mine was judged in no cell";
    let named = "--build ruby --backend static --profiler stackproof,mine";
    sandbox.run("--profile both").exits(4).says(never);
    sandbox.run(named).exits(4).says(never);
    let cell = sandbox.only_cell("new");
    let rerun = cell["rerun"]
        .as_str()
        .and_then(|line| line.strip_prefix("stackproof "));
    sandbox.run(rerun.expect("a command")).exits(0);

    // Only the joined shards can tell. The shard that has no cell at all is an error of its own.
    let mut codes = [1, 2].map(|shard| {
        sandbox
            .run(&format!("{named} --shard {shard}/2 --out {shard}"))
            .code
    });
    codes.sort();
    assert_eq!(codes, [Some(0), Some(4)]);
    sandbox.run("report 1 2").exits(4).says(never);

    // The Ruby build has no profiler here, so it does not run.
    sandbox
        .run("--backend static --profiler mine")
        .exits(4)
        .says(unread);
}

fn errors() {
    let known = "known: [{ cell: 'debain/*', check: '*', reason: a typo }]\n";
    let sandbox = Sandbox::with_matrix(&(MATRIX.to_owned() + known));
    let ruby = "--build ruby --backend static";
    sandbox
        .run(&format!("{ruby} --golden goldnes"))
        .exits(0)
        .says("warning: --golden goldnes: there is no such folder")
        .says("in `debain/*` matches no check");
    assert!(!sandbox.read("results/junit.xml").contains("<error"));
    sandbox.run("--build rubby").exits(4);
    assert_junit_is_red(&sandbox, "no cell matches");
}
