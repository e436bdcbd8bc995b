//! `sweep` and `bisect` on conda-forge's real releases.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Ended, Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    ("bisect_names_cpython_3_14_5_and_ruby_4_0_6", bisect),
    ("sweep_has_a_row_only_where_something_moved", sweep),
];

const MODULES: &str = "cpython.interpreter.imports_modules";

fn json_of(sandbox: &Sandbox, words: &str) -> Value {
    let output = sandbox
        .command(words)
        .env("STACKPROOF_CACHE", sandbox.path("cache"))
        .output()
        .expect("stackproof starts");
    let printed = output.stdout.clone();
    Ended::from(output).exits(0);
    serde_json::from_slice(&printed).expect("JSON")
}

fn bisect() {
    let sandbox = Sandbox::new();
    let found = json_of(
        &sandbox,
        &format!("bisect 'conda:python>=3.14,<3.15' --fact {MODULES} --json"),
    );
    assert_eq!(
        found,
        json!({ "schema": 1, "last_good": "3.14.4", "first_bad": "3.14.5", "old": 7664, "new": 7688 })
    );
    let fetched = fs::read_dir(sandbox.path("cache/conda"))
        .expect("a folder")
        .flatten()
        .filter(|entry| entry.path().is_dir());
    assert!(
        fetched.count() <= 7,
        "both ends, and five halvings of up to 32 releases"
    );

    assert_eq!(
        json_of(
            &sandbox,
            "bisect 'conda:ruby>=4.0,<4.1' --fact ruby.vm.objspace --json"
        )["first_bad"],
        "4.0.6"
    );
    let pair = "bisect 'conda:python>=3.14.4,<=3.14.5' --fact";
    sandbox
        .run(&format!("{pair} cpython.frame.code"))
        .exits(4)
        .says("in both 3.14.4 and 3.14.5");
    sandbox
        .run(&format!("{pair} cpython.interpreter.imports_module"))
        .exits(2)
        .says(&format!("did you mean `{MODULES}`"));
}

fn sweep() {
    let sandbox = Sandbox::new();
    let text = sandbox.run("sweep 'conda:python>=3.14.3,<=3.14.5'");
    text.exits(0)
        .says(&format!("3.14.5\n  {MODULES}   7664 → 7688\n3 releases"));
    assert!(!text.text.contains("3.14.4"), "{}", text.text);

    let first =
        |spec: &str| sandbox.run(&format!("sweep --json '{spec}'")).json()["releases"][0].clone();
    assert!(first("conda:python=3.14.5")["facts"]["cpython.code.thread_copies"].is_null());
    assert!(first("conda:python=3.14.5=*t")["facts"]["cpython.code.thread_copies"].is_object());
    assert!(
        first("debian:ruby3.3@trixie")["version"]
            .as_str()
            .is_some_and(|version| version.starts_with("3.3."))
    );
    sandbox
        .run("sweep 'conda:python>=9'")
        .exits(4)
        .says("nothing in conda-forge matches");
    sandbox
        .run("sweep pypi:python")
        .exits(2)
        .says("neither a file nor a spec");
}
