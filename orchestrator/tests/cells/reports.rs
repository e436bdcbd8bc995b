//! Shards, waivers, watched fields, and the reports in a real browser and a real XML parser.

use std::process::Command;

use serde_json::json;

use crate::{
    PYTHON,
    goldens::blessed,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("shards_are_joined_only_if_they_are_exactly_one_run", shards),
    (
        "a_known_failure_is_green_until_it_passes_and_leaves_a_capture",
        known,
    ),
    ("a_watched_field_is_a_fact_of_the_golden", watched),
    ("only_a_whole_locked_run_qualifies", qualification),
    (
        "the_page_filters_and_keeps_text_as_text_in_a_browser",
        browser,
    ),
];

fn add(sandbox: &Sandbox, keys: &str) {
    sandbox.write("matrix.yaml", &(sandbox.read("matrix.yaml") + keys));
}

fn shards() {
    let sandbox = Sandbox::new();
    let cells = "--backend static --cell 'debian-trixie/python3.13/*,debian-trixie/ruby3.3/*,conda/python3.14/x86_64/*,conda/python3.14-stripped/x86_64/*,conda/python3.14t/x86_64/*'";
    let lists = [1, 2].map(|shard| sandbox.run(&format!("list {cells} --shard {shard}/2")).text);
    assert!(
        lists
            .iter()
            .all(|list| list.contains("python3.14/") == list.contains("python3.14-stripped/")),
        "{lists:?}"
    );
    for shard in [1, 2] {
        sandbox
            .run(&format!("{cells} --shard {shard}/2 --out {shard}"))
            .exits(0);
    }
    sandbox.run("report 2 1").exits(0).says("7 new");
    let ids = |cells: &serde_json::Value| {
        cells
            .as_array()
            .into_iter()
            .flatten()
            .map(|cell| cell["id"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ids(&sandbox.results()["cells"]),
        ids(&sandbox.run(&format!("list --json {cells}")).json()["cells"])
    );

    let mut first_never_ran = sandbox.results();
    first_never_ran["cells"][0]["version"]
        .take()
        .as_str()
        .expect("a release");
    sandbox.write("results/results.json", &first_never_ran.to_string());
    sandbox.run("report results").exits(0);
    assert!(
        sandbox
            .read("results/report.html")
            .contains(r#"python3.13</th><td class="quiet">3.13."#)
    );

    sandbox
        .run("report 1")
        .exits(2)
        .says("shard 2/2 is missing");
    sandbox
        .run("report 1 2 1")
        .exits(2)
        .says("shard 1/2 is there twice");
    sandbox
        .run("report 1 2 --out 2")
        .exits(2)
        .says("is one of the shards");
    for (flags, key) in [
        ("--workload chain", "`workloads`"),
        (
            "--profiler stackproof --profiler py-spy=/bin/sh",
            "`profilers`",
        ),
    ] {
        sandbox
            .run(&format!("{cells} {flags} --shard 2/2 --out other"))
            .exits(0);
        sandbox
            .run("report 1 other")
            .exits(2)
            .says("are not of one run")
            .says(key);
    }
    assert!(
        sandbox
            .read("results/junit.xml")
            .contains("are not of one run")
    );
    add(&sandbox, "# edited\n");
    sandbox
        .run(&format!("{cells} --shard 2/2 --out later"))
        .exits(0);
    sandbox
        .run("report 1 later")
        .exits(2)
        .says("they differ in `inputs`");
    sandbox.write("later/results.json", r#"{"schema": 2}"#);
    sandbox
        .run("report later")
        .exits(2)
        .says("format version 2 is newer");
}

/// A run in which a wrong plan fails as the matrix says it will.
fn with_waiver(reason: &str) -> Sandbox {
    let sandbox = blessed();
    add(
        &sandbox,
        &format!("known:\n  - {{ cell: '*/python*', check: 'stacks.*', reason: {reason:?} }}\n"),
    );
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload chain"));
    Ended::of(command.env("STACKPROOF_FAULT", "wrong-offset"))
        .exits(0)
        .says("replay: stackproof replay");
    sandbox.only_cell("known");
    sandbox
}

fn known() {
    let sandbox = with_waiver("not yet");
    sandbox
        .run("replay results")
        .exits(1)
        .says("FAILED stacks.chain");
    sandbox
        .run("bless --from results")
        .exits(1)
        .says("it disagrees with truth");
    sandbox
        .run(&format!("--cell {PYTHON} --workload chain"))
        .exits(1)
        .says("stacks.* passes now");
    sandbox.run("replay results").exits(0);
}

fn watched() {
    let sandbox = Sandbox::new();
    add(
        &sandbox,
        "watch: [thread_state.native_thread_id, _ts.prev, _ts.no_such_field]\n",
    );
    sandbox
        .run("--cell 'conda/python3.14-stripped/x86_64/*' --backend static")
        .exits(0)
        .says("_ts.no_such_field not watched");
    let facts = &sandbox.only_cell("new")["facts"];
    // From CPython 3.14's Include/cpython/pystate.h.
    for (name, value, source) in [
        ("thread_state.native_thread_id", 160, "debug-offsets"),
        ("_ts.prev", 0, "dwarf"),
    ] {
        let fact = &facts[format!("watch.{name}")];
        assert_eq!(
            [&fact["value"], &fact["source"]],
            [&json!(value), &json!(source)]
        );
    }
}

fn qualification() {
    // A qualification runs every workload, and those in C are the quickest.
    const FIRST: &str = "native/gcc-O0/x86_64/qemu-6.12";
    const SECOND: &str = "native/gcc-O2/x86_64/qemu-6.12";
    let sandbox = Sandbox::new();
    let profile = format!("\nprofiles:\n  mine: {{ qualify: true, cells: [{FIRST}, {SECOND}] }}\n");
    sandbox.write(
        "matrix.yaml",
        &sandbox
            .read("matrix.yaml")
            .replacen("\nprofiles:\n", &profile, 1),
    );
    sandbox.write("guest-tests/golden/native/gone/x86_64.yaml", "");
    sandbox
        .run(&format!("--cell {FIRST},{SECOND} --out nightly"))
        .exits(0);
    Ended::of(sandbox.command("bless --from nightly").env("CI", "true"))
        .exits(2)
        .says("--force");
    assert!(!sandbox.path("matrix.lock").exists());
    let bless = Ended::of(
        sandbox
            .command("bless --from nightly --force")
            .env("CI", "true"),
    );
    bless
        .exits(0)
        .says("3 goldens written")
        .says("unused    guest-tests/golden/native/gone/x86_64.yaml");

    sandbox
        .run("--profile mine")
        .exits(0)
        .says("2 pass in")
        .says("\nqualified\n");
    assert!(sandbox.read("results/report.html").contains("✓ Qualified"));
    sandbox
        .run("report results --baseline nightly")
        .exits(0)
        .says("verdict   new → pass");
    sandbox
        .run("--profile mine --build gcc-O0 --workload chain")
        .exits(4)
        .says(&format!("not qualified: 1 cell missing: {SECOND}"));
}

fn browser() {
    const REASON: &str = "<script>document.title='run'</script> & ``` </td>";
    const PROBE: &str = r##"<script>
        const type = (text) => { filter.value = text; filter.dispatchEvent(new Event("input")); return all(".grid tbody tr, .cell").filter((item) => item.checkVisibility()).length; };
        const seen = [document.title.split(",")[0], document.querySelector("#waivers td:last-child").textContent, type("ruby"), type("KNOWN x86"),
            all(".flames i").some((box) => box.offsetWidth > 100), performance.getEntriesByType("resource").length];
        document.body.textContent = [...JSON.stringify(seen)].map((letter) => letter.charCodeAt().toString(16)).join("");
    </script>"##;
    let sandbox = with_waiver(REASON);
    sandbox.write(
        "probed.html",
        &(sandbox.read("results/report.html") + PROBE),
    );
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--user-data-dir=profile",
        "--dump-dom",
        "probed.html",
    ]);
    let expected = json!(["stackproof: green", REASON, 0, 2, true, 0]).to_string();
    Ended::of(chromium.current_dir(sandbox.path(".")))
        .exits(0)
        .says(&hex::encode(expected));

    let read = "import xml.etree.ElementTree as xml; print(xml.parse('results/junit.xml').find('.//testcase/skipped').text)";
    Ended::of(
        Command::new("python3")
            .args(["-c", read])
            .current_dir(sandbox.path(".")),
    )
    .exits(0)
    .says(REASON);
    assert!(
        sandbox
            .read("results/summary.md")
            .contains(&format!("````text\n{PYTHON} stacks.chain: {REASON}\n````"))
    );
}
