//! A golden that is missing, edited or damaged, and what `bless` does about it.

use std::sync::LazyLock;

use serde_yaml::Value;

use crate::{PYTHON, check, sandbox::Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_new_cell_is_blessed_and_then_passes",
        a_new_cell_is_blessed_and_then_passes,
    ),
    ("a_changed_offset_is_drift", a_changed_offset_is_drift),
    (
        "a_changed_code_layout_is_rebuilt",
        a_changed_code_layout_is_rebuilt,
    ),
    (
        "a_changed_stack_or_kernel_fact_is_drift",
        a_changed_stack_or_kernel_fact_is_drift,
    ),
    (
        "the_static_backend_compares_but_cannot_bless",
        the_static_backend_compares_but_cannot_bless,
    ),
    (
        "a_golden_of_a_newer_format_is_kept",
        a_golden_of_a_newer_format_is_kept,
    ),
];

pub const GOLDEN: &str = "guest-tests/golden/debian-trixie/python3.13/x86_64.yaml";
const KERNEL_GOLDEN: &str = "guest-tests/golden/kernels/6.12/x86_64.yaml";
const CHAIN: &str = "--cell debian-trixie/python3.13/x86_64/qemu-6.12 --workload chain";
const STATIC: &str = "--distro debian-trixie --build python3.13 --arch x86_64 --backend static";

/// A sandbox in which `bless` has run the Python cell, with the files whose paths begin with
/// `start`. All trials share that one run.
pub fn after_bless(start: &str) -> Sandbox {
    static FILES: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
        let sandbox = Sandbox::new();
        let bless = sandbox.run(&format!("bless {CHAIN}"));
        bless
            .exits(0)
            .says("all of them run")
            .says("2 goldens written");
        let of_cell = ["golden.yaml", "kernel.yaml", "matrix.lock"];
        let of_cell = of_cell.map(|name| format!("results/cells/{PYTHON}/{name}"));
        let others = [GOLDEN, KERNEL_GOLDEN, "results/results.json"].map(String::from);
        let files = of_cell.into_iter().chain(others);
        files
            .map(|file| (file.clone(), sandbox.read(&file)))
            .collect()
    });
    let sandbox = Sandbox::new();
    for (file, text) in FILES.iter().filter(|(file, _)| file.starts_with(start)) {
        sandbox.write(file, text);
    }
    sandbox
}

/// Goldens of today's packages, so that an edit is the only difference.
pub fn blessed() -> Sandbox {
    after_bless("guest-tests/golden")
}

pub fn edit(sandbox: &Sandbox, file: &str, change: impl FnOnce(&mut Value)) {
    let mut golden = serde_yaml::from_str(&sandbox.read(file)).expect("a golden is YAML");
    change(&mut golden);
    sandbox.write(file, &serde_yaml::to_string(&golden).expect("YAML"));
}

pub fn first_of(map: &mut Value) -> &mut Value {
    map.as_mapping_mut()
        .and_then(|map| map.values_mut().next())
        .expect("a map with an entry")
}

fn a_new_cell_is_blessed_and_then_passes() {
    let sandbox = Sandbox::new();
    sandbox
        .run(CHAIN)
        .exits(0)
        .says("accept: stackproof bless --cell");
    sandbox.only_cell("new");
    assert!(
        !sandbox.path("guest-tests").exists(),
        "only bless writes goldens"
    );

    let sandbox = blessed();
    sandbox.write(GOLDEN, &sandbox.read(GOLDEN).replace('\n', "\r\n"));
    sandbox.run(&format!("{CHAIN} --offline")).exits(0);
    sandbox.only_cell("pass");
    sandbox
        .run(&format!("--cell {PYTHON} --workload threads"))
        .exits(0);
    sandbox.only_cell("pass");
}

fn a_changed_offset_is_drift() {
    // `offsetof(PyThreadState, current_frame)` is 72 in CPython 3.13.
    const FACT: &str = "cpython.thread_state.current_frame";
    let sandbox = blessed();
    let proven = sandbox.read(GOLDEN);
    edit(&sandbox, GOLDEN, |golden| golden["facts"][FACT] = 80.into());
    sandbox.write(GOLDEN, &sandbox.read(GOLDEN).replace('\n', "\r\n"));
    sandbox
        .run(CHAIN)
        .exits(3)
        .says(&format!("{FACT}   80 → 72"))
        .says("rerun:");
    assert_eq!(
        check(&sandbox.only_cell("drift"), "golden.facts")["ok"],
        false
    );

    sandbox
        .run(&format!("bless --cell {PYTHON}"))
        .exits(0)
        .says("80 → 72")
        .says("1 golden written");
    assert_eq!(sandbox.read(GOLDEN), proven);
}

fn a_changed_code_layout_is_rebuilt() {
    let sandbox = blessed();
    edit(&sandbox, GOLDEN, |golden| {
        first_of(&mut golden["code"])[0] = "ud2".into()
    });
    sandbox.run(CHAIN).exits(3).says("- ud2");
    sandbox.only_cell("rebuilt");
    sandbox.run(&format!("{CHAIN} --profile smoke")).exits(0);
    sandbox.only_cell("rebuilt");
}

fn a_changed_stack_or_kernel_fact_is_drift() {
    let sandbox = blessed();
    edit(&sandbox, GOLDEN, |golden| {
        first_of(&mut golden["stacks"]["chain"])[0] = "stranger".into()
    });
    edit(&sandbox, KERNEL_GOLDEN, |golden| {
        golden["facts"]["kernel.tpbase"] = 8.into()
    });
    sandbox
        .run(CHAIN)
        .exits(3)
        .says("- stranger")
        .says("kernel.tpbase   8 → ");
    sandbox.only_cell("drift");
}

fn the_static_backend_compares_but_cannot_bless() {
    let sandbox = blessed();
    sandbox
        .run(STATIC)
        .exits(0)
        .says("only facts and code layout were compared");
    sandbox.only_cell("pass");

    edit(&sandbox, GOLDEN, |golden| {
        *first_of(&mut golden["facts"]) = (-1).into()
    });
    let edited = sandbox.read(GOLDEN);
    sandbox.run(STATIC).exits(3).says("-1 → ");
    sandbox
        .run(&format!("bless {STATIC}"))
        .exits(4)
        .says("did not run in a guest");
    assert_eq!(sandbox.read(GOLDEN), edited);
}

fn a_golden_of_a_newer_format_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write(GOLDEN, "version: 2\n");
    sandbox
        .run(&format!("bless --cell {PYTHON}"))
        .exits(4)
        .says("x86_64.yaml:1: format version 2 is newer");
    assert_eq!(sandbox.read(GOLDEN), "version: 2\n");
}
