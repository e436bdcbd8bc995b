//! A language that is added by one row and one folder, and that only another profiler can read.

use crate::sandbox::{Ended, Sandbox, in_checkout};

pub const TRIALS: &[(&str, fn())] = &[("a_toy_language_needs_one_row_and_one_folder", toy)];

pub const MATRIX: &str = r#"
version: 1
kernels: { k: { debian: trixie } }
workloads: [mine.toy]
distros:
  toys:
    debian: trixie
    builds:
      dash: { runtime: toy, packages: [dash], command: dash, arch: [x86_64], kernels: [k] }
profilers:
  right: &right
    binary: /bin/sh
    runtimes: [toy]
    format: collapsed
    command: sh -c 'read -r stack </tmp/toy-stack.{pid}; echo "$stack 300"'
  wrong:
    <<: *right
    command: sh -c 'read -r stack </tmp/toy-stack.{pid}; echo "$stack;more 300"'
"#;

fn toy() {
    let sandbox = Sandbox::with_matrix(MATRIX);
    sandbox.write(
        "mine.toy",
        ". ./stackproof.toy\nshop() { park; }\ncall shop 2\n",
    );
    let run = |words: &str| {
        let folder = in_checkout("orchestrator/tests/cells/toy");
        Ended::of(sandbox.command(words).env("STACKPROOF_LANGUAGES", folder))
    };
    sandbox.run("list").exits(2).says("toy");

    run("--distro toys --profiler stackproof,right")
        .exits(4)
        .says("stackproof was judged in no cell");
    let cell = sandbox.only_cell("pass");
    assert_eq!(cell["runtime"], "toy");
    assert_eq!(cell["workloads"], serde_json::json!(["chain", "mine"]));
    let [right] = cell["profilers"].as_array().expect("a list").as_slice() else {
        panic!("our own profiler cannot have run: {cell:#}")
    };
    assert_eq!(
        right["stacks"][0]["seen"],
        serde_json::json!(["outer (chain.toy:3)", "inner (chain.toy:2)"])
    );

    run("--distro toys --profiler wrong")
        .exits(1)
        .says("wrong: stacks.chain")
        .says("seen     more");
    run("--distro toys --profiler stackproof").exits(4);
}
