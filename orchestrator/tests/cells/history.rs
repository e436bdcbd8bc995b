//! `sweep` and `bisect` on conda-forge's real releases.

use std::{
    fs,
    io::{BufRead, BufReader},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sandbox::{self, Ended, Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    ("bisect_names_cpython_3_14_5_and_ruby_4_0_6", bisect),
    ("sweep_has_a_row_only_where_something_moved", sweep),
    (
        "an_interrupted_sweep_keeps_what_it_has_and_little_else",
        interrupted,
    ),
];

const MODULES: &str = "cpython.interpreter.imports_modules";

fn json_of(sandbox: &Sandbox, words: &str) -> Value {
    sandbox.run_with_cache("cache", words).json()
}

fn bisect() {
    let sandbox = Sandbox::new();
    let found = json_of(
        &sandbox,
        &format!("bisect 'conda:python>=3.14,<3.15' --fact {MODULES} --json"),
    );
    assert_eq!(
        found,
        json!({ "schema": 1, "what": MODULES, "last_good": "3.14.4", "first_bad": "3.14.5", "old": 7664, "new": 7688 })
    );
    let fetched = fs::read_dir(sandbox.path("cache/interpreters"))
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
    assert!(!text.text.contains("\n3.14.4\n"), "{}", text.text);
    text.says("[2/3] reading 3.14.4");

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

fn interrupted() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("sweep 'conda:python>=3.13' --json --table table.json");
    command.env("STACKPROOF_CACHE", sandbox.path("cache"));
    let mut child = sandbox::spawn(&mut command);
    let mut progress = BufReader::new(child.stderr.take().expect("a pipe")).lines();
    assert!(progress.any(|line| line.expect("text").starts_with("[3/")));
    kill_process(Pid::from_child(&child), Signal::INT).expect("a process");
    let printed = Ended::after(child).exits(130).printed_json();
    assert_eq!(printed["interrupted"], true);
    assert_eq!(printed["releases"][1]["release"], "3.13.1");
    assert!(sandbox.read("table.json").contains(">=3.13.0, <="));

    let again = json_of(
        &sandbox,
        "sweep 'conda:python=3.13.1' --json --offline --watch _ts",
    );
    assert_eq!(
        again["releases"][0]["facts"]["watch._ts"]["source"],
        "dwarf"
    );
    assert!(!sandbox.path("cache/trees").exists());
}
