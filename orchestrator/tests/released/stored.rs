//! What users have stored: results, captures, goldens, locks and exports. Each is opened whole.

use std::fs;

use serde_json::{Value, json};

use crate::{
    comparison::{Keep, assert_keeps},
    fixtures::{self, files_below, files_in_export, yaml},
    sandbox::Ended,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("report_rewrites_the_results_with_nothing_dropped", report),
    ("the_results_serve_as_a_baseline", baseline),
    ("the_capture_replays", replay),
    (
        "bless_takes_the_goldens_and_the_lock_from_the_results",
        bless,
    ),
    (
        "bless_refuses_edited_results_and_an_older_lock",
        bless_refuses,
    ),
    ("report_refuses_shards_of_other_workloads", shards),
    ("doctor_reads_the_goldens", doctor),
    ("import_restores_every_file_and_the_lock", import),
];

/// One of the stored cells has drifted, so every report of them exits with this code.
const DRIFT: i32 = 3;

fn report() {
    let sandbox = fixtures::sandbox("cell");
    sandbox.run("report results --out again").exits(DRIFT);
    let rewritten = files_below(&sandbox.path("again"));
    for (name, released) in files_below(&fixtures::path("cell/results")) {
        let today = rewritten.get(&name).expect(&name);
        if name == "results.json" {
            let parse = |bytes| serde_json::from_slice::<Value>(bytes).expect("JSON");
            assert_keeps(Keep::Values, &parse(&released), &parse(today));
        } else if name == "matrix.lock" {
            assert_keeps(Keep::Values, &yaml(released), &yaml(today));
        } else {
            assert!(released == *today, "{name} has changed");
        }
    }
    for name in ["report.html", "summary.md", "junit.xml"] {
        let text = sandbox.read(&format!("again/{name}"));
        assert!(
            text.contains("cpython.frame.code"),
            "{name} lacks the drift:\n{text}"
        );
    }
}

fn baseline() {
    fixtures::sandbox("cell")
        .run("report results --baseline results --out again")
        .exits(DRIFT)
        .says("nothing has changed since the baseline");
}

fn replay() {
    fixtures::sandbox("cell")
        .run("replay results")
        .exits(0)
        .says("ok     stacks.chain")
        .says("ok     stacks.threads");
}

/// `bless` reads each golden and the lock, and writes them anew, so what it cannot read is lost.
fn bless() {
    let sandbox = fixtures::sandbox("cell");
    fs::remove_dir_all(sandbox.path("golden")).expect("a folder");
    fs::remove_file(sandbox.path("matrix.lock")).expect("a file");
    sandbox.run("bless --from blessed").exits(0);
    for name in [
        "golden/debian-trixie/python3.13/x86_64.yaml",
        "golden/kernels/6.12/x86_64.yaml",
        "matrix.lock",
    ] {
        let released = yaml(fixtures::text(&format!("cell/{name}")));
        assert_keeps(Keep::Values, &released, &yaml(sandbox.read(name)));
    }
}

fn bless_refuses() {
    let cell = "blessed/cells/debian-trixie/python3.13/x86_64/qemu-6.12";
    let golden = format!("{cell}/golden.yaml");
    let lock = format!("{cell}/matrix.lock");
    for (file, from, to, code, reason) in [
        (
            &*golden,
            "current_frame: 72",
            "current_frame: 80",
            1,
            "proposed fact",
        ),
        (
            &golden,
            "- arrange (",
            "- stranger (",
            1,
            "proposed stack of chain",
        ),
        (
            &lock,
            "- dash 0.5.12",
            "- dash 0.5.13",
            1,
            "the pin of dash",
        ),
        (
            "matrix.lock",
            "- dash 0.5.12",
            "- dash 0.5.13",
            4,
            "move a pin backwards",
        ),
        (
            "matrix.yaml",
            "[python3.13]",
            "[python3.13, gdb]",
            4,
            "of another matrix",
        ),
    ] {
        let sandbox = fixtures::sandbox("cell");
        sandbox.write(file, &sandbox.read(file).replace(from, to));
        sandbox
            .run("bless --from blessed --offline")
            .exits(code)
            .says(reason);
    }
}

/// The release kept a run's workloads only in its cells' `rerun` commands.
fn shards() {
    let sandbox = fixtures::sandbox("cell");
    let write_shard = |index: usize, workloads: &str| {
        let mut results = fixtures::json("cell/results/results.json");
        results["shard"] = json!({ "index": index, "count": 2 });
        results["cells"] = json!([results["cells"][index - 1]]);
        let text = results.to_string().replace("chain,threads", workloads);
        sandbox.write(&format!("{index}/results.json"), &text);
    };
    write_shard(1, "chain,threads");
    write_shard(2, "threads,chain");
    sandbox.run("report 1 2 --out joined").exits(DRIFT);
    write_shard(2, "chain");
    sandbox
        .run("report 1 2 --out joined")
        .exits(2)
        .says("they differ in `workloads`");
}

fn doctor() {
    fixtures::sandbox("cell")
        .run("doctor")
        .says("golden, 3 files; none for 0 cells");
}

fn import() {
    let sandbox = fixtures::sandbox("export");
    let run = |words: &str| {
        Ended::of(
            sandbox
                .command(words)
                .env("STACKPROOF_CACHE", sandbox.path("cache")),
        )
    };
    let imported = run("cache import export.tar");
    imported.exits(0).says("imported 6 files");
    // The import prints the flags that select its lock. With them, the cache alone has to give
    // every file again.
    let (_, flags) = imported
        .text
        .split_once("  stackproof ")
        .expect("a command");
    run(&format!("cache export again.tar {flags}")).exits(0);
    let again = files_in_export(&sandbox.path("again.tar"));
    for (name, released) in files_in_export(&sandbox.path("export.tar")) {
        let today = again.get(&name).expect(&name);
        if name == "matrix.lock" {
            assert_keeps(Keep::Values, &yaml(released), &yaml(today));
        } else {
            assert!(released == *today, "{name} has changed");
        }
    }
}
