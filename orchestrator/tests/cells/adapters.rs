//! Each adapter by its name alone, with the real profiler that it fetches.

use serde_json::Value;

use crate::{
    profilers::result_of,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("austin_4_and_pystack_attach", austin_and_pystack),
    ("cpythons_own_runs_only_where_it_exists", cpythons_own),
];

pub const SLOW: &[(&str, fn())] = &[
    ("pyinstrument_is_loaded_and_weighed", || {
        launched("pyinstrument", "conda/python3.12", "5.1.4")
    }),
    ("perf_samples_a_whole_vm_and_no_container", perf),
    ("stackprof_is_loaded_and_weighed", || {
        launched("stackprof", "debian-trixie/ruby3.3", "ruby-stackprof")
    }),
    ("those_from_wheels_run_on_aarch64", on_aarch64),
];

/// Runs on an x86_64 build under Docker, where a profiler starts quickly.
pub fn in_docker(sandbox: &Sandbox, build: &str, words: &str) -> Ended {
    sandbox.run(&format!(
        "--backend docker --cell {build}/x86_64/docker {words}"
    ))
}

/// Gives the check, which has to have passed.
#[track_caller]
pub fn passed<'a>(result: &'a Value, name: &str) -> &'a Value {
    let mut checks = result["checks"].as_array().into_iter().flatten();
    let check = checks.find(|check| check["name"] == name && check["ok"] == true);
    check.unwrap_or_else(|| panic!("{name} has not passed in {:#}", result["checks"]))
}

#[track_caller]
fn assert_is_version(result: &Value, version: &str) {
    let said = result["version"].as_str().unwrap_or_default();
    assert!(said.contains(version), "{said:?} is not {version}");
}

fn austin_and_pystack() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(
        "--backend docker --cell conda/python3.12/x86_64/docker --workload threads \
         --profiler stackproof,austin,pystack --golden",
    );
    // The build's golden holds with both beside it.
    Ended::of(command.arg(in_checkout("guest-tests/golden"))).exits(0);
    let cell = sandbox.only_cell("pass");
    let lock = sandbox.read("results/matrix.lock");
    for (name, version) in [("austin", "4.0.0"), ("pystack", "1.7.2")] {
        passed(result_of(&cell, name), "stacks.threads");
        assert_is_version(result_of(&cell, name), version);
    }
    let digest = result_of(&cell, "pystack")["sha256"].as_str();
    let pin = format!("pystack 1.7.2 {}", digest.expect("a digest"));
    assert!(lock.contains(&pin), "{pin} is not in {lock}");
}

fn cpythons_own() {
    let sandbox = Sandbox::new();
    let asked = "--profiler profiling.sampling --workload chain";
    let unclaimed = "it claims only the releases >=3.15";
    in_docker(&sandbox, "conda/python3.12", asked)
        .exits(4)
        .says(unclaimed);
    let both = format!("--cell conda/python3.15/x86_64/docker {asked}");
    in_docker(&sandbox, "conda/python3.12", &both)
        .exits(0)
        .says(unclaimed);
    let cell = sandbox.only_cell("pass");
    passed(result_of(&cell, "profiling.sampling"), "stacks.chain");
    assert_is_version(result_of(&cell, "profiling.sampling"), "3.15.1");
}

fn launched(name: &str, build: &str, version: &str) {
    let sandbox = Sandbox::new();
    // In a container these would also weigh the time for which a busy host keeps the workload waiting.
    let cell = format!("--cell {build}/x86_64/qemu-6.12");
    sandbox
        .run(&format!("{cell} --profiler {name} --workload chain,shares"))
        .exits(0);
    let cell = sandbox.only_cell("pass");
    let result = result_of(&cell, name);
    for check in ["stacks.chain", "stacks.shares", "weights.shares"] {
        passed(result, check);
    }
    assert_is_version(result, version);
    let report = sandbox.read("results/report.html");
    assert!(report.contains("its weights are the stronger evidence"));
}

fn perf() {
    let sandbox = Sandbox::new();
    in_docker(&sandbox, "conda/python3.15", "--profiler perf")
        .exits(4)
        .says("in a container it would sample the host");
    sandbox
        .run("--profiler perf --cell conda/python3.15/x86_64/* --workload chain,fork,shares,jit")
        .exits(0);
    let cell = sandbox.only_cell("pass");
    for check in ["stacks.chain", "stacks.fork", "weights.shares"] {
        passed(result_of(&cell, "perf"), check);
    }
    let unsupported = result_of(&cell, "perf")["unsupported"].to_string();
    assert!(
        unsupported.contains("no JIT that can be turned on"),
        "{unsupported}"
    );
}

fn on_aarch64() {
    let names = ["py-spy", "austin", "pystack", "pyinstrument"];
    let sandbox = Sandbox::new();
    let cell = "--cell conda/python3.12/aarch64/* --workload recursion";
    sandbox
        .run(&format!("--profiler {} {cell}", names.join(",")))
        .exits(0);
    let cell = sandbox.only_cell("pass");
    for name in names {
        passed(result_of(&cell, name), "stacks.recursion");
    }
}
