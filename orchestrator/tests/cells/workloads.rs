//! The user's own workloads, in a real VM.

use serde_json::json;

use crate::{PYTHON, RUBY, check, sandbox::Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_churning_one_alone_is_no_drift_of_the_only_way",
        churning_alone,
    ),
    (
        "a_known_failure_of_one_leaves_the_others_to_be_blessed",
        blessed_in_part,
    ),
    (
        "a_file_in_the_matrix_is_profiled_and_one_that_crashes_fails",
        own_files,
    ),
    (
        "one_that_the_build_cannot_run_is_named_and_is_no_pass_alone",
        unsupported,
    ),
    (
        "the_processor_is_x86_64_v2_and_an_emulated_kernel_avoids_cmpxchg16b",
        processor,
    ),
    (
        "one_with_names_of_an_unusual_shape_is_judged",
        unusual_names,
    ),
    ("an_eval_is_named_and_an_extension_is_hidden", evals),
];

/// This build has one way to the thread state, and only a parked workload can prove it.
fn churning_alone() {
    let sandbox = Sandbox::new();
    let cell = "--cell debian-bookworm/python3.11/x86_64/*";
    sandbox.write(
        "guest-tests/golden/debian-bookworm/python3.11/x86_64.yaml",
        include_str!("../../../guest-tests/golden/debian-bookworm/python3.11/x86_64.yaml"),
    );
    let run = sandbox.run(&format!("{cell} --workload calls"));
    assert!(run.text.contains("judged on stacks"), "{}", run.text);
    assert!(
        !run.text.contains("ways to the thread state"),
        "{}",
        run.text
    );
}

fn unusual_names() {
    let sandbox = Sandbox::with_keys("workloads: [odd.py, odd.rb]\n");
    sandbox.write(
        "odd.py",
        "from stackproof import park\nexec(compile('park()', 'r\\udce9sum\\udce9.py', 'exec'))\n",
    );
    sandbox.write(
        "odd.rb",
        "require_relative 'stackproof'\neval('park', nil, \"r\\xE9sum\\xE9.erb\".b, -7)\n",
    );
    let run = sandbox.run(&format!("--cell {PYTHON} --cell {RUBY} --workload odd"));
    for index in 0..2 {
        let cell = &sandbox.results()["cells"][index];
        assert_eq!(check(cell, "stacks.odd")["ok"], true, "{}", run.text);
    }
    let evidence = sandbox.read(&format!("results/cells/{RUBY}/evidence.json"));
    assert!(evidence.contains("r\u{fffd}sum\u{fffd}.erb"), "{evidence}");
}

/// From Ruby 3.4 an `eval` has no label of its own. A binding's scope is not the caller's. The
/// extension runs under a frame that no backtrace shows.
fn evals() {
    let sandbox = Sandbox::with_keys("workloads: [evals.rb]\n");
    sandbox.write(
        "evals.rb",
        "require_relative 'stackproof'
def scope = [1].map { binding }.first
def render(context) = eval('eval(%q(park), nil, %q(inner))', context, 'outer')
def Object.const_added(name) = name == :Etc && eval('render(scope)', nil, 'top')
require 'etc.so'
",
    );
    let cells = "--cell conda/ruby3.4/x86_64/* --cell conda/ruby4.0/x86_64/*";
    sandbox.run(&format!("{cells} --workload evals")).exits(0);
    for index in 0..2 {
        let stacks = sandbox.results()["cells"][index]["profilers"][0]["stacks"].to_string();
        assert!(stacks.contains("block in scope (inner:1)"), "{stacks}");
    }
}

fn blessed_in_part() {
    let sandbox = Sandbox::with_matrix(
        "version: 1
kernels: { k: { debian: trixie } }
workloads: [broken.py]
known: [{ cell: '*', check: stacks.broken, reason: it needs a database }]
distros:
  trixie:
    debian: trixie
    arch: [x86_64]
    kernels: [k]
    builds:
      python: { runtime: cpython, packages: [python3.13], command: python3.13 }
",
    );
    sandbox.write("broken.py", "raise SystemExit('no database')\n");
    sandbox
        .run("bless --distro trixie")
        .exits(0)
        .says("2 goldens written");
    sandbox
        .run("--distro trixie --workload chain,broken --locked")
        .exits(0);
    sandbox.only_cell("known");
}

fn own_files() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my files/shop.py",
        "from stackproof import park\ndef checkout():\n    park()\ncheckout()\n",
    );
    // `ctypes`, which every workload needs, imports a standard module of this name.
    sandbox.write(
        "my files/struct.py",
        "from stackproof import park\npark()\n",
    );
    // A built-in workload came to have this name after the first release.
    sandbox.write(
        "my files/shares.py",
        "from stackproof import park\ndef mine():\n    park()\nmine()\n",
    );
    sandbox.write("my files/broken.py", "raise SystemExit('no database')\n");
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "workloads: [my files/struct.py, my files/shares.py, my files/shop.py, my files/broken.py]\n"),
    );
    sandbox
        .run(&format!(
            "--cell {PYTHON} --workload chain,struct,shares,shop,broken"
        ))
        .exits(1)
        .says("no database");
    let cell = sandbox.only_cell("fail");
    for name in [
        "stacks.chain",
        "stacks.struct",
        "stacks.shares",
        "stacks.shop",
    ] {
        assert_eq!(check(&cell, name)["ok"], true, "{name}");
    }
    assert!(cell.to_string().contains("mine (shares.py:3)"));
    assert!(
        sandbox
            .read(&format!("results/cells/{PYTHON}/evidence.json"))
            .contains("checkout")
    );
}

fn unsupported() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("--cell {RUBY} --workload yjit,chain"))
        .exits(0)
        .says("no yjit");
    assert_eq!(
        sandbox.only_cell("new")["unsupported"],
        json!({ "yjit": "this build has no YJIT" })
    );
    sandbox
        .run(&format!("--cell {RUBY} --workload yjit"))
        .exits(4)
        .says("no workload ran: this build has no YJIT");
}

fn processor() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "processor.py",
        r#"import os, subprocess
loader = subprocess.check_output(["/lib64/ld-linux-x86-64.so.2", "--help"], text=True)
has_v2, has_cx16 = "x86-64-v2 (supported" in loader, " cx16 " in open("/proc/cpuinfo").read()
raise SystemExit(f"v2 for libc: {has_v2}, cx16 for the kernel: {has_cx16}, processors: {os.cpu_count()}")
"#,
    );
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "workloads: [processor.py]\n"),
    );
    let run = sandbox.run(&format!("--cell {PYTHON} --workload processor"));
    let has_cx16 = if sandbox.only_cell("fail")["accelerator"] == "tcg" {
        "False"
    } else {
        "True"
    };
    run.exits(1).says(&format!(
        "v2 for libc: True, cx16 for the kernel: {has_cx16}, processors: 2"
    ));
}
