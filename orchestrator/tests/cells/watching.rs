//! Fields that are watched with no guest, and the headers that give them where DWARF does not.

use std::{collections::BTreeMap, path::Path, process::Command};

use serde_json::{Value, json};
use stackproof_images::{Platform, Source};

use crate::{
    builds::{cache, python_3_14},
    facts::keep_facts,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("gdb_agrees_with_each_field_of_a_whole_struct", whole_struct),
    (
        "each_command_takes_fields_and_says_if_one_is_absent",
        commands,
    ),
    (
        "gdb_on_another_build_agrees_with_debians_ruby_headers",
        ruby_headers,
    ),
];

pub const SLOW: &[(&str, fn())] = &[("headers_of_each_kind_confirm_the_facts", all_headers)];

/// The offsets of a struct's own members, and its size, by the names of their facts.
fn by_gdb(file: &Path, name: &str) -> BTreeMap<String, Value> {
    let script = format!(
        "python import json; t = gdb.lookup_type('struct {name}'); \
         print(json.dumps({{'watch.{name}': t.sizeof}} | \
         {{'watch.{name}.' + f.name: f.bitpos // 8 for f in t.fields() if f.name and not f.bitsize}}))"
    );
    let mut gdb = Command::new("gdb-multiarch");
    let fields = Ended::of(gdb.args(["-batch", "-nx", "-ex", &script]).arg(file)).json();
    let fields: BTreeMap<_, _> = serde_json::from_value(fields).expect("a map");
    assert!(fields.len() > 20, "{fields:?}");
    fields
}

#[track_caller]
fn assert_has(facts: &Value, expected: &BTreeMap<String, Value>, source: &str) {
    for (name, value) in expected {
        let fact = &facts[name];
        assert_eq!(
            (&fact["value"], &fact["source"]),
            (value, &json!(source)),
            "{name}"
        );
    }
}

fn whole_struct() {
    let file = python_3_14(5);
    let words = format!("inspect {file:?} --json --watch '_ts.*,thread_state.*,_is.gc.*'");
    let facts = &Sandbox::new().run(&words).json()["facts"];
    let expected = by_gdb(&file, "_ts");
    assert_has(facts, &expected, "dwarf");
    assert_eq!(
        facts["watch.thread_state.size"]["value"],
        expected["watch._ts"]
    );
    for nested in ["_ts._status.initialized", "_is.gc.collecting"] {
        assert!(facts[format!("watch.{nested}")].is_object(), "{nested}");
    }
    assert!(facts["watch._is.id"].is_null());
}

fn commands() {
    const PAIR: &str = "'conda:python>=3.14.4,<=3.14.5'";
    const MOVE: &str = "watch._is.imports.modules";
    let sandbox = Sandbox::new();
    let words = "diff conda:python=3.14.4 conda:python=3.14.5 --json --watch _is.imports.modules";
    assert_eq!(
        sandbox.run(words).json()["changed"][MOVE],
        json!({ "old": 7664, "new": 7688 })
    );
    sandbox
        .run(&format!("diff {PAIR} {PAIR}"))
        .exits(2)
        .says("more than one release, from 3.14.4 to 3.14.5");
    for flag in [&format!("--fact {MOVE}"), "--watch '_is.imports.*'"] {
        let words = format!("bisect 'conda:python>=3.14.3,<=3.14.5' --json {flag}");
        assert_eq!(sandbox.run(&words).json()["first_bad"], "3.14.5");
    }
    sandbox
        .run(&format!("sweep {PAIR} --watch _ts.datastack_chnuk"))
        .exits(4)
        .says("did you mean `_ts.datastack_chunk`");
    Sandbox::with_keys("watch: [_is.imports.modules, rb_thread_struct.name]\n")
        .run(&format!("sweep {PAIR}"))
        .exits(0)
        .says(&format!("{MOVE}   7664 → 7688"))
        .says("warning: `rb_thread_struct.name` was not watched");
}

/// The musl recipe is built from the same source, and on x86_64 the two libcs' types are as large.
fn ruby_headers() {
    let recipe = Source::Recipe {
        suite: "trixie".into(),
        name: "musl-ruby".into(),
    };
    let musl = stackproof_images::rootfs(&cache(), &recipe, Platform::Amd64).expect("a tree");
    let library = musl.tree.host_path("/usr/local/lib/libruby.so".as_ref());
    let expected = by_gdb(&library.expect("a library"), "rb_thread_struct");

    // A golden that was made without headers stays green, and one made with them guards the fields.
    const GOLDEN: &str = "debian-trixie/ruby3.3/x86_64";
    let cell = format!("--backend static --cell '{GOLDEN}/*'");
    let sandbox = Sandbox::with_keys("watch: [rb_thread_struct.*]\n");
    let matrix = sandbox.read("matrix.yaml");
    sandbox.write(
        "matrix.yaml",
        &matrix.replace("headers: true", "headers: false"),
    );
    sandbox
        .run(&cell)
        .exits(0)
        .says("rb_thread_struct.* not watched");
    keep_facts(&sandbox, GOLDEN);
    sandbox.write("matrix.yaml", &matrix.replace(", headers: true", ""));
    sandbox.run(&cell);
    let facts = &sandbox.only_cell("rebuilt")["facts"];
    keep_facts(&sandbox, GOLDEN);
    let path = format!("guest-tests/golden/{GOLDEN}.yaml");
    sandbox.write(
        &path,
        &sandbox.read(&path).replace("struct.name:", "struct.title:"),
    );
    sandbox
        .run(&cell)
        .exits(3)
        .says("watch.rb_thread_struct.name   absent → ");
    assert_has(facts, &expected, "headers");
    assert_eq!(facts["ruby.iseq.label"]["confirmed"], "headers");

    let sweep = "sweep debian:ruby3.3@trixie --arch x86_64 --json";
    assert_has(
        &sandbox.run(sweep).json()["releases"][0]["facts"],
        &expected,
        "headers",
    );
    let unwatched = Sandbox::new().run(sweep).json();
    let assumed = unwatched["releases"][0]["assumed"]
        .as_array()
        .expect("a list");
    assert!(assumed.contains(&json!("ruby.iseq.label")));
}

fn all_headers() {
    let cases = [
        (
            "debian:ruby@bullseye,bookworm,trixie --arch aarch64",
            "ruby.iseq.label",
        ),
        ("debian:python3@bullseye,bookworm", "cpython.code.name"),
        ("conda:ruby=3.2.2", "ruby.iseq.label"),
        ("conda:ruby=3.4.8", "ruby.string.pointer"),
    ];
    for (specs, fact) in cases {
        let swept = Sandbox::new()
            .run(&format!("sweep {specs} --headers --json"))
            .json();
        for release in swept["releases"].as_array().expect("a list") {
            assert_eq!(release["facts"][fact]["source"], "headers", "{release:#}");
        }
    }
}
