//! Where the machine is at fault, the cell is an `error` and no profiler gets a `fail`.

use std::process::Command;

use crate::{
    PYTHON,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "kvm_that_cannot_be_had_is_an_error_only_if_it_was_asked_for",
        without_kvm,
    ),
    ("ebpf_that_is_not_permitted_is_an_error", not_permitted),
    (
        "a_profiler_that_its_loader_cannot_start_is_an_error",
        not_started,
    ),
    (
        "a_workload_that_is_still_starting_is_an_error",
        still_starting,
    ),
];

fn without_kvm() {
    let sandbox = Sandbox::new();
    let cell = format!(
        "--cell {} --workload chain",
        PYTHON.replace("x86_64", "aarch64")
    );
    sandbox
        .run(&format!("{cell} --accel kvm"))
        .exits(4)
        .says("--accel kvm cannot be met: this host is not aarch64");
    sandbox
        .run(&cell)
        .exits(0)
        .says("aarch64 was emulated: this host is not aarch64");
}

fn not_permitted() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload chain"));
    Ended::of(command.env("STACKPROOF_FAULT", "no-permission"))
        .exits(4)
        .says("eBPF sampling is not available");
    sandbox.only_cell("error");
}

/// The profiler was linked against a newer release of a library than the one that lies beside it.
fn not_started() {
    let sandbox = Sandbox::with_keys(
        "profilers:\n  mine: { binary: bin/mine, runtimes: [cpython], format: collapsed, \
         command: '{profiler}' }\n",
    );
    let gcc = |words: &str| {
        Ended::of(
            Command::new("gcc")
                .args(words.split(' '))
                .current_dir(sandbox.path(".")),
        )
        .exits(0);
    };
    let build_library = |release: &str| {
        sandbox.write("lib/versions", &format!("{release} {{ global: help; }};"));
        gcc("-shared -fPIC help.c -Wl,--version-script=lib/versions -o lib/libhelp.so");
    };
    sandbox.write("help.c", "int help(void) { return 0; }\n");
    sandbox.write(
        "bin/mine.c",
        "int help(void);\nint main(void) { return help(); }\n",
    );
    build_library("NEW");
    gcc("bin/mine.c -Llib -lhelp -o bin/mine");
    build_library("OLD");
    sandbox
        .run(&format!("--profiler mine --cell {PYTHON} --workload chain"))
        .exits(4)
        .says("its loader cannot start it")
        .says("version `NEW' not found");
    assert_eq!(
        sandbox.only_cell("error")["profilers"][0]["verdict"],
        "error"
    );
}

/// `breakdowns` has the workload that only spins, which is a `fail`.
fn still_starting() {
    let sandbox = Sandbox::with_keys("workloads: [slow.py]\ntimeouts: { workload: 15 }\n");
    sandbox.write(
        "slow.py",
        "import time\nwhile True:\n    open(__file__).read()\n    time.sleep(0.1)\n",
    );
    sandbox
        .run(&format!("--cell {PYTHON} --workload slow"))
        .exits(4)
        .says("was still making progress");
    sandbox.only_cell("error");
}
