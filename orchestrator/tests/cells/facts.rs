//! What confirms a fact, and what happens when its truth is lost or its name is misspelt.

use std::fs;

use serde_json::Value;
use stackproof_profiler::inspect::is_fact;

use crate::{
    RUBY, check,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("one_is_confirmed_only_by_a_workload_that_needs_it", needed),
    ("a_descriptor_does_not_confirm_its_offset", descriptor),
    ("a_wrong_offset_in_the_kernel_fails", wrong_kernel_offset),
    ("truth_that_files_held_cannot_vanish", vanished_truth),
    ("a_misspelt_watched_field_is_an_error", misspelt_field),
    ("every_name_in_a_golden_is_known", names_are_known),
];

const STATIC: &str = "--distro debian-trixie --build python3.13 --arch x86_64 --backend static";

#[track_caller]
fn assert_confirmed(cell: &Value, by: &str, facts: &[&str]) {
    for fact in facts {
        assert_eq!(cell["facts"][fact]["confirmed"], by, "{fact}");
    }
}

fn run(sandbox: &Sandbox, id: &str, workloads: &str) -> Value {
    sandbox
        .run(&format!("--cell {id} --workload {workloads} --capture"))
        .exits(0);
    sandbox.only_cell("new")
}

/// Headers would confirm most of Ruby's facts, whatever a guest does.
fn without_headers() -> Sandbox {
    let sandbox = Sandbox::new();
    let matrix = sandbox.read("matrix.yaml");
    sandbox.write(
        "matrix.yaml",
        &matrix.replace("headers: true", "headers: false"),
    );
    sandbox
}

fn needed() {
    let sandbox = without_headers();
    let rarely_needed = ["ruby.iseq.size", "ruby.objspace.during_gc_bit"];
    // Churning stacks confirm nothing but the collector's mark, however right they are.
    let cell = run(&sandbox, RUBY, "chain,calls");
    assert_confirmed(&cell, "stacks", &["ruby.iseq.label", "ruby.frame.pc"]);
    assert_confirmed(&cell, "probe", &["ruby.current_ec.tls_offset"]);
    assert_confirmed(&cell, "none", &rarely_needed);
    sandbox
        .run("replay results")
        .exits(0)
        .says("ok     stacks.calls");

    let cell = run(&sandbox, RUBY, "corners,gc");
    assert_confirmed(&cell, "stacks", &rarely_needed);
    let never_needed = [
        "ruby.id.last_operator",
        "ruby.iseq.line_entry_count",
        "ruby.array.length",
    ];
    assert_confirmed(&cell, "none", &never_needed);
}

fn descriptor() {
    let cell = run(&Sandbox::new(), &RUBY.replace("x86_64", "aarch64"), "chain");
    assert_eq!(
        cell["facts"]["ruby.current_ec.tls_model"]["value"],
        "tlsdesc"
    );
    assert_confirmed(&cell, "probe", &["ruby.current_ec.tls_model"]);
    assert_confirmed(&cell, "none", &["ruby.current_ec.tls_offset"]);
}

fn wrong_kernel_offset() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--cell {RUBY} --workload chain"));
    Ended::of(command.env("STACKPROOF_FAULT", "wrong-kernel-offset")).exits(1);
    let cell = sandbox.only_cell("fail");
    assert_eq!(check(&cell, "way.dtv")["ok"], false);
    assert_confirmed(&cell, "none", &["kernel.tpbase"]);
}

/// Writes the golden of the facts that a static run has just found.
pub fn keep_facts(sandbox: &Sandbox, golden: &str) {
    let cell = sandbox.results()["cells"][0].clone();
    let column = |key: &str| {
        let facts = cell["facts"].as_object().expect("facts").iter();
        Value::Object(
            facts
                .map(|(name, fact)| (name.clone(), fact[key].clone()))
                .collect(),
        )
    };
    let content = serde_json::json!({
        "version": 1,
        "release": cell["version"],
        "facts": column("value"),
        "confirmed": column("confirmed"),
    });
    let text = serde_yaml::to_string(&content).expect("YAML");
    sandbox.write(&format!("guest-tests/golden/{golden}.yaml"), &text);
}

fn vanished_truth() {
    let sandbox = Sandbox::new();
    sandbox.run(STATIC).exits(0);
    keep_facts(&sandbox, "debian-trixie/python3.13/x86_64");
    let matrix = sandbox.read("matrix.yaml");
    let without = matrix.replace("        debug_packages: [python3.13-dbg]\n", "");
    sandbox.write("matrix.yaml", &without);
    sandbox
        .run(STATIC)
        .exits(3)
        .says("cpython.frame.code   is no longer confirmed by dwarf");
    sandbox.only_cell("drift");
}

fn misspelt_field() {
    let watching = |names: &str| Sandbox::with_keys(&format!("watch: [{names}]\n"));
    let sandbox = watching("_ts.datastack_chnuk, _tss.prev, thread_state.native_thread_di");
    sandbox
        .run(STATIC)
        .exits(4)
        .says("did you mean `_ts.datastack_chunk`?")
        .says("did you mean `_ts.prev`?")
        .says("did you mean `thread_state.native_thread_id`?");
    sandbox.only_cell("error");

    // These are fields of another runtime, and of earlier and later releases.
    watching("rb_thread_struct.name, _ts.cframe, _ts.recursion_remaining, thread_state.holds_gil")
        .run(STATIC)
        .exits(0)
        .says("_ts.cframe not watched");

    let sandbox = watching("_ts.datastack_chunks");
    sandbox.write(
        "guest-tests/golden/debian-trixie/python3.13/x86_64.yaml",
        "{ version: 1, release: earlier, facts: { watch._ts.datastack_chunks: 8 } }",
    );
    sandbox.run(STATIC).exits(3).says("8 → absent");
}

fn names_are_known() {
    for entry in walkdir::WalkDir::new(in_checkout("guest-tests/golden")) {
        let Ok(text) = fs::read_to_string(entry.expect("an entry").path()) else {
            continue;
        };
        let golden: Value = serde_yaml::from_str(&text).expect("a golden");
        for name in golden["facts"].as_object().expect("facts").keys() {
            let is_the_surveys = name.starts_with("hook.") || name.starts_with("native.");
            assert!(is_the_surveys || is_fact(name), "{name}");
        }
    }
}
