//! PHP, Perl, LuaJIT and Node, beyond their cells of the `ci` profile.

use crate::{
    adapters::{in_docker, passed},
    builds::in_conda,
    check,
    cores::list,
    profilers::result_of,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("a_wrong_offset_fails_php", || wrong_offset("php8.4")),
    ("a_wrong_offset_fails_perl", || wrong_offset("perl5.40")),
    ("a_wrong_offset_fails_luajit", || wrong_offset("luajit")),
    ("a_constant_of_v8_that_moves_is_drift", moved_constant),
    ("record_reads_perl", || {
        records(
            "perl",
            "sub inner { 1 while 1 }\nsub outer { inner() }\nouter();\n",
            "(main) (spin:3);main::outer (spin:2);main::inner (spin:1) ",
        )
    }),
];

pub const SLOW: &[(&str, fn())] = &[
    (
        "a_build_that_needs_no_thread_pointer_leaves_it_confirmed",
        kernel_stays_confirmed,
    ),
    ("luajit_is_read_on_linux_5_10", oldest_kernel),
    ("record_reads_php", record_php),
    ("record_reads_luajit", record_luajit),
    ("twig_is_a_program", || program("php8.4", "twig")),
    ("pod_is_a_program", || program("perl5.40", "pod")),
    ("dkjson_is_a_program", || program("luajit", "json")),
    ("excimer_is_right_until_a_generator_delegates", excimer),
    ("nodes_own_profiler_is_judged", nodes_own),
    ("perf_is_judged_on_node", perf_on_node),
    ("a_sweep_shows_that_node_hid_symbols", hidden_symbols),
];

fn wrong_offset(build: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!(
        "--backend docker --cell more-trixie/{build}/x86_64/docker --workload chain"
    ));
    Ended::of(command.env("STACKPROOF_FAULT", "wrong-offset")).exits(1);
    let cell = sandbox.only_cell("fail");
    assert_eq!(check(&cell, "stacks.chain")["ok"], false);
}

fn moved_constant() {
    let sandbox = Sandbox::new();
    let path = "guest-tests/golden/more-trixie/node20/x86_64.yaml";
    let golden = std::fs::read_to_string(in_checkout(path)).expect("a golden");
    let moved = golden.replace("node.v8dbg.HeapObjectTag: 1", "node.v8dbg.HeapObjectTag: 3");
    sandbox.write(path, &moved);
    sandbox
        .run("--cell more-trixie/node20/x86_64/*")
        .exits(3)
        .says("node.v8dbg.HeapObjectTag")
        .says("3 → 1");
}

fn kernel_stays_confirmed() {
    let sandbox = Sandbox::new();
    let path = "guest-tests/golden/kernels/6.12/x86_64.yaml";
    sandbox.write(
        path,
        &std::fs::read_to_string(in_checkout(path)).expect("a golden"),
    );
    let mut bless = sandbox.command("bless --cell more-trixie/php8.4/x86_64/* --lock lock");
    sandbox.write(
        "lock",
        &std::fs::read_to_string(in_checkout("matrix.lock")).expect("the lock"),
    );
    Ended::of(&mut bless).exits(0);
    assert!(sandbox.read(path).contains("kernel.tpbase: probe"));
}

/// That kernel gives no user registers for a sample that lands in it.
fn oldest_kernel() {
    let sandbox = Sandbox::with_matrix(
        "version: 1
kernels: { old: { debian: bullseye } }
distros:
  own:
    debian: trixie
    builds:
      luajit: { runtime: luajit, packages: [luajit], command: luajit, arch: [x86_64], kernels: [old] }
",
    );
    sandbox.run("--workload chain,calls").exits(0);
    assert_eq!(check(&sandbox.only_cell("new"), "stacks.chain")["ok"], true);
}

fn records(interpreter: &str, script: &str, stack: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("spin", script);
    sandbox
        .run(&format!("record -d 1.5 -o out -- '{interpreter}' spin"))
        .exits(0);
    let folder = sandbox.path(".").canonicalize().expect("a folder");
    let profile = sandbox
        .read("out")
        .replace(&format!("{}/", folder.display()), "");
    assert!(
        profile.lines().any(|line| line.starts_with(stack)),
        "{profile}"
    );
}

fn record_php() {
    records(
        "php",
        "<?php function inner() { while (true); }\nfunction outer() { inner(); }\nouter();\n",
        "{main} (spin:3);outer (spin:2);inner (spin:1) ",
    );
}

fn record_luajit() {
    let luajit = in_conda("luajit=2.1.1744318430=h73b1eb8_0", "/bin/luajit");
    records(
        &luajit.to_string_lossy(),
        "jit.off()\nlocal function inner() while true do end end\ninner()\n",
        "[C];main chunk (spin:3);function <spin:2> (spin:2) ",
    );
}

fn program(build: &str, name: &str) {
    let sandbox = Sandbox::new();
    in_docker(
        &sandbox,
        &format!("more-trixie/{build}"),
        &format!("--workload {name}"),
    )
    .exits(0);
    let cell = sandbox.only_cell("new");
    for kind in ["stacks", "held"] {
        assert_eq!(check(&cell, &format!("{kind}.{name}"))["ok"], true);
    }
}

fn excimer() {
    let sandbox = Sandbox::new();
    let words = "--profiler excimer --workload chain,calls,generators";
    in_docker(&sandbox, "more-trixie/php8.4", words)
        .exits(1)
        .says("excimer: stacks.generators");
    let cell = sandbox.only_cell("fail");
    for check in ["stacks.chain", "stacks.calls"] {
        passed(result_of(&cell, "excimer"), check);
    }
}

fn nodes_own() {
    let sandbox = Sandbox::new();
    let words = "--profiler node-cpu-prof --workload chain,calls";
    in_docker(&sandbox, "more-trixie/node20", words).exits(0);
    let cell = sandbox.only_cell("pass");
    for check in ["stacks.chain", "stacks.calls"] {
        passed(result_of(&cell, "node-cpu-prof"), check);
    }
}

fn perf_on_node() {
    let sandbox = Sandbox::new();
    sandbox.run("--profiler perf-node --cell more-trixie/node20/x86_64/* --workload chain");
    // perf follows frame pointers, so a sample in a prologue is now and then a frame short.
    let results = sandbox.results();
    let checks = list(&result_of(&results["cells"][0], "perf-node")["checks"]);
    let chain = checks.iter().find(|check| check["name"] == "stacks.chain");
    let count = |kind: &str| chain.expect("the check")["samples"][kind].as_u64();
    assert!(count("right") > Some(100), "{checks:#?}");
    assert!(count("wrong") < Some(10), "{checks:#?}");
}

fn hidden_symbols() {
    Sandbox::new()
        .run("sweep 'conda:nodejs>=24.10,<24.12'")
        .exits(0)
        .says("24.11.1")
        .says("node.symbol.kBytecodeSizes")
        .says("exported → symbol-table");
}
