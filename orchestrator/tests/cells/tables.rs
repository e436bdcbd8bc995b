//! `check`, on a maintainer's table and conda-forge's real releases.

use serde_json::json;

use crate::sandbox::{Ended, Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    ("each_kind_of_table_gets_its_exit_code", exit_codes),
    ("one_that_sweep_wrote_passes", round_trip),
];

const RELEASES: &str = "'conda:python>=3.14.3,<=3.14.5'";

fn check(ranges: &str) -> Ended {
    let sandbox = Sandbox::new();
    sandbox.write(
        "table.json",
        &format!("\u{feff}{{\r\n\t\"version\": 1,\r\n\t\"ranges\": [{ranges}]\r\n}}"),
    );
    sandbox.run(&format!("check table.json {RELEASES}"))
}

fn range(releases: &str, field: &str, value: Option<i64>) -> String {
    json!({ "releases": releases, "fields": { field: value } }).to_string()
}

fn exit_codes() {
    const FIELD: &str = "_is.imports.modules";
    let old = range("<3.14.5", FIELD, Some(7664));
    let new = range(
        ">=3.14.5",
        "cpython.interpreter.imports_modules",
        Some(7688),
    );
    let gone = range("3.14", "_ts.cframe", None);
    check(&format!("{old}, {new}, {gone}"))
        .exits(0)
        .says("3 pass; the releases confirm 6 values");
    check(&range("3.14.*", FIELD, Some(7664)))
        .exits(1)
        .says("3.14.5: _is.imports.modules is 7664 in the table, and really 7688");
    check(&range("3.14", "_ts.cframe", Some(56)))
        .exits(1)
        .says("3.14.3 and 2 later releases: _ts.cframe is 56 in the table, and really absent");
    check(&old)
        .exits(3)
        .says("3.14.5: no range of the table covers it");
    check(&range("3.14", "_ts.datastack_chnuk", None))
        .exits(4)
        .says("did you mean `_ts.datastack_chunk`");
    // Only our own table has this one, which proves nothing.
    check(&range("3.14", "cpython.str.kind_bit", Some(2)))
        .exits(4)
        .says("nothing in the release states `cpython.str.kind_bit`");
    check(&format!("{old}, {}", range("3.14.4", FIELD, Some(8))))
        .exits(2)
        .says("two values in 3.14.4");
    check(&range("3.14 to 3.15", FIELD, None))
        .exits(2)
        .says("table.json:3: ");
    check("").exits(2).says("`ranges` is empty");
}

fn round_trip() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "sweep {RELEASES} --watch _is.imports.modules --table table.json"
        ))
        .exits(0);
    let table: serde_json::Value = serde_json::from_str(&sandbox.read("table.json")).expect("JSON");
    let ranges = table["ranges"].as_array().expect("a list").iter();
    let rows = ranges.map(|it| json!([it["releases"], it["fields"]["_is.imports.modules"]]));
    assert_eq!(
        Vec::from_iter(rows),
        [
            json!([">=3.14.3, <=3.14.4", 7664]),
            json!([">=3.14.5, <=3.14.5", 7688])
        ]
    );
    sandbox
        .run(&format!("check table.json {RELEASES}"))
        .exits(0);
    sandbox
        .run(&format!("sweep {RELEASES} --table matrix.yaml"))
        .exits(2);
}
