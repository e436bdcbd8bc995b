//! Real cells of today's build, against the goldens and the locks of the release.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::{
    comparison::{Keep, assert_keeps},
    fixtures::{self, files_in_export, yaml},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_cell_passes_with_every_released_check_and_fact",
        cell_passes,
    ),
    (
        "bless_takes_the_results_after_an_edit_that_changes_no_cell",
        bless,
    ),
    (
        "the_lock_answers_every_request_of_each_source",
        lock_answers,
    ),
];

/// The cell runs every workload that today's build has, so a new one must not turn the golden red.
fn cell_passes() {
    let sandbox = fixtures::sandbox("cell");
    let ended = sandbox.run("--build python3.13 --profiler stackproof");
    let today = sandbox.results();
    let mut released = fixtures::json("cell/blessed/results.json");
    let cell = &today["cells"][0];
    let released_cell = &released["cells"][0];

    // Debian drops a package once it has a successor, whose code may be laid out differently.
    let is_rebuilt = cell["verdict"] == "rebuilt" && cell["packages"] != released_cell["packages"];
    if !is_rebuilt {
        ended.exits(0);
        sandbox.only_cell("pass");
    }
    let checks = check_names(cell);
    let lost = Vec::from_iter(check_names(released_cell).difference(&checks).cloned());
    assert!(lost.is_empty(), "the cell has lost the checks {lost:?}");
    assert!(checks.contains("golden.facts") && checks.contains("golden.kernel"));
    assert_eq!(
        yaml(sandbox.read("matrix.lock")),
        yaml(fixtures::text("cell/matrix.lock"))
    );

    // The keys of `facts` are the facts' names, and have to stay. Those of `packages` are Debian's
    // to change, and those of `flames` are whichever stacks the samples hit.
    released["cells"][0]["packages"] = json!({ "python3.13": "a version" });
    released["cells"][0]["profilers"][0]["flames"] = json!({});
    // A build from outside a git checkout knows no commit.
    released["commit"] = Value::Null;
    assert_keeps(Keep::Types, &released, &today);
}

/// With the same matrix file `bless` fetches nothing. With another, it fetches the results' pins.
fn bless() {
    let sandbox = fixtures::sandbox("cell");
    sandbox.write("matrix.yaml", &(sandbox.read("matrix.yaml") + "# edited\n"));
    sandbox
        .run("bless --from blessed")
        .exits(0)
        .says("0 refused");
}

fn check_names(cell: &Value) -> BTreeSet<String> {
    let checks = cell["profilers"][0]["checks"].as_array().expect("a list");
    let name = |check: &Value| check["name"].as_str().expect("a name").to_owned();
    checks.iter().map(name).collect()
}

/// An export holds the requests that its cells made. One that the released lock lacks would stop a
/// run with `--locked`.
fn lock_answers() {
    let sandbox = fixtures::sandbox("shipped");
    let released = yaml(sandbox.read("matrix.lock"));
    let cells = [
        "debian-trixie/python3.13",
        "debian-trixie/python3.13-dlopen",
        "conda/ruby4.0",
        "musl/ruby3.3",
        "native/gcc-O2",
    ];
    let cells = cells
        .map(|build| format!("{build}/x86_64/qemu-6.12"))
        .join(",");
    sandbox
        .run(&format!("cache export all.tar --cell {cells}"))
        .exits(0);
    let today = yaml(&files_in_export(&sandbox.path("all.tar"))["matrix.lock"]);
    let requests = today["requests"].as_object().expect("a map");
    assert!(
        requests.keys().any(|request| request.starts_with("conda ")),
        "{today:#}"
    );
    for request in requests.keys() {
        assert!(
            released["requests"].get(request).is_some(),
            "the lock lacks `{request}`"
        );
    }
}
