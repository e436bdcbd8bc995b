//! `diff` on the patch releases that have broken profilers.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use stackproof_profiler::inspect::strip;

use crate::{
    builds::{in_conda, python_3_14},
    sandbox::Sandbox,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("names_the_field_that_cpython_3_14_5_moved", cpython),
    ("names_the_fields_that_ruby_4_0_6_moved", ruby),
];

/// Holds `old` and `new`, and a stripped copy of each. Returns what moved, which is the same for both pairs.
fn compared(files: [PathBuf; 2]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    for (name, file) in ["old", "new"].into_iter().zip(files) {
        let bytes = fs::read(file).expect("a binary");
        fs::write(
            sandbox.path(&format!("{name}.stripped")),
            strip(&bytes).expect("ELF"),
        )
        .expect("a file");
        fs::write(sandbox.path(name), bytes).expect("a file");
    }
    let [whole, stripped] = ["old new", "old.stripped new.stripped"]
        .map(|pair| sandbox.run(&format!("diff --json {pair}")).json());
    assert_eq!(whole, stripped);
    (sandbox, whole)
}

fn cpython() {
    let (sandbox, moved) = compared([4, 5].map(python_3_14));
    assert_eq!(
        moved["changed"],
        json!({ "cpython.interpreter.imports_modules": { "old": 7664, "new": 7688 } })
    );
    sandbox
        .run("diff old new")
        .exits(0)
        .says("cpython.interpreter.imports_modules   7664 → 7688");
    assert_eq!(
        sandbox.run("diff --json old old").json(),
        json!({ "schema": 1, "changed": {}, "code": [] })
    );
}

fn ruby() {
    let (sandbox, moved) = compared(
        [5, 6].map(|patch| in_conda(&format!("ruby=4.0.{patch}=h95e6935_0"), "/lib/libruby.so")),
    );
    let text = sandbox.run("diff old new");
    for fact in ["ruby.vm.objspace", "ruby.ractor.running_ec"] {
        assert!(
            moved["changed"][fact]["old"].as_i64() < moved["changed"][fact]["new"].as_i64(),
            "{moved:#}"
        );
        text.exits(0).says(fact);
    }
    // The instruction that loads the objspace, before and after, on one line.
    let [old, new] = ["old", "new"].map(|side| {
        format!(
            "+{:#x}]",
            moved["changed"]["ruby.vm.objspace"][side]
                .as_i64()
                .expect("a number")
        )
    });
    assert!(text.text.lines().any(|line| {
        line.split_once(" | ")
            .is_some_and(|(left, right)| left.contains(&old) && right.contains(&new))
    }));

    fs::copy(python_3_14(5), sandbox.path("python")).expect("a copy");
    sandbox
        .run("diff old python")
        .exits(2)
        .says("have no facts in common");
}
