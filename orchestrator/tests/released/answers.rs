//! The `--json` answers about binaries, on releases of conda-forge, whose builds never change.

use std::fs;

use serde_json::Value;
use walkdir::WalkDir;

use crate::{
    comparison::{Keep, assert_keeps},
    fixtures,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[("each_has_every_key_and_fact_with_its_type", answers)];

const PYTHONS: &str = "--arch x86_64 conda:python>=3.14.4,<=3.14.5";

fn answers() {
    let sandbox = Sandbox::new();
    let compare = |fixture: &str, words: &str| {
        let released = fixtures::json(&format!("answers/{fixture}.json"));
        assert_keeps(Keep::Types, &released, &answer(&sandbox, words));
    };
    compare("sweep", &format!("sweep {PYTHONS}"));
    compare(
        "sweep-ruby",
        "sweep --arch x86_64 conda:ruby=3.4.8 conda:ruby=4.0.6",
    );
    compare(
        "bisect",
        &format!("bisect {PYTHONS} --fact cpython.interpreter.imports_modules"),
    );
    copy_interpreters_from_cache(&sandbox);
    compare("inspect", "inspect cpython-3.14.5");
    compare("diff", "diff cpython-3.14.4 cpython-3.14.5");
    compare("diff-ruby", "diff ruby-3.4.8 ruby-4.0.6");
    compare("hooks", "hooks cpython-3.14.5");
}

fn answer(sandbox: &Sandbox, words: &str) -> Value {
    let mut command = sandbox.command(&format!("{words} --json"));
    command.env("STACKPROOF_CACHE", sandbox.path("cache"));
    let output = command.output().expect("stackproof starts");
    let printed = output.stdout.clone();
    Ended::from(output).exits(0);
    serde_json::from_slice(&printed).expect("JSON")
}

/// Copies each interpreter that `sweep` has kept to `RUNTIME-VERSION`.
fn copy_interpreters_from_cache(sandbox: &Sandbox) {
    for entry in WalkDir::new(sandbox.path("cache")).into_iter().flatten() {
        if entry.file_name() == "interpreter.zst" {
            let copy = sandbox.path("interpreter");
            let packed = fs::File::open(entry.path()).expect("a file");
            fs::write(&copy, zstd::decode_all(packed).expect("zstd")).expect("a file");
            let inspected = answer(sandbox, "inspect interpreter");
            let word = |key: &str| inspected[key].as_str().expect(key);
            let name = format!("{}-{}", word("runtime"), word("version"));
            fs::rename(copy, sandbox.path(&name)).expect("a file");
        }
    }
}
