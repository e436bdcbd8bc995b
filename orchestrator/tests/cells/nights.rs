//! What one run knows of others: their history, repeats, and evidence that is judged again.

use std::fs;

use crate::{
    RUBY,
    archive::Archive,
    facts::keep_facts,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "the_history_names_the_first_red_run_and_its_packages",
        history,
    ),
    (
        "evidence_is_reused_only_while_all_that_made_it_is_unchanged",
        reuse,
    ),
];

pub const SLOW: &[(&str, fn())] = &[("repeats_count_a_flaky_check_which_can_be_known", repeats)];

fn history() {
    let archive = Archive::start();
    let matrix = archive
        .matrix()
        .replace("smoke: {}", "smoke: { fail_on: fact }");
    let matrix = matrix + "golden: guest-tests/golden\n";
    let sandbox = Sandbox::with_matrix(&matrix);
    fs::write(sandbox.path("keys.gpg"), archive.keyring()).expect("a file");
    let night = |name: &str| {
        let mut command = sandbox.command(&format!("--latest --out {name}"));
        command
            .env("STACKPROOF_CACHE", sandbox.path("cache"))
            .envs([
                ("GITHUB_SERVER_URL", "https://ci.invalid"),
                ("GITHUB_REPOSITORY", "ours"),
                ("GITHUB_RUN_ID", name),
            ]);
        Ended::of(&mut command)
    };
    archive.publish(4);
    night("results").exits(3);
    keep_facts(&sandbox, "own/python/x86_64");
    night("monday").exits(0);
    night("tuesday").exits(0);
    archive.publish(5);
    night("wednesday").exits(3);
    night("thursday").exits(3);

    // The order of the folders says nothing.
    sandbox
        .run("report --history thursday monday wednesday tuesday --out week")
        .exits(3)
        .says("stackproof golden.facts  ✓✓✕✕\n    red since 2")
        .says("changed between them: python 3.14.4 → 3.14.5");
    let summary = sandbox.read("week/summary.md");
    assert!(
        summary.contains("\nred since 2") && !summary.contains("comes and goes"),
        "{summary}"
    );
    assert!(
        summary.contains("<https://ci.invalid/ours/actions/runs/thursday>"),
        "{summary}"
    );
    assert!(sandbox.read("week/junit.xml").contains("runs/thursday"));
    let page = sandbox.read("week/report.html");
    let (_, row) = page.split_once("stackproof golden.facts").expect("a row");
    let (row, _) = row.split_once("</tr>").expect("a row");
    let places = ["monday", "tuesday", "wednesday"].map(|night| row.find(night));
    assert!(
        matches!(places, [None, Some(green), Some(red)] if green < red),
        "{row}"
    );

    archive.misbehave("swap");
    archive.publish(4);
    fs::remove_dir_all(sandbox.path("cache")).expect("a folder");
    night("friday").exits(4);
    archive.misbehave("");
    night("saturday").exits(0);
    sandbox
        .run("report saturday --history tuesday thursday friday")
        .exits(0)
        .says("golden.facts  ✓✕·✓\n    red from")
        .says("error  ✓✓✕✓")
        .says("it comes and goes");
}

fn reuse() {
    let sandbox = Sandbox::with_keys("workloads: [own.rb]\n");
    // The path makes the workload new to the cache.
    let script = format!(
        "require_relative 'stackproof'\npark # {:?}\n",
        sandbox.path(".")
    );
    sandbox.write("own.rb", &script);
    let is_reused = |flags: &str| {
        sandbox
            .run(&format!("--cell {RUBY} --workload own {flags}"))
            .exits(0);
        let cell = sandbox.only_cell("new");
        assert_eq!(cell["start"].is_null(), cell["reused_from"].is_string());
        cell["reused_from"].is_string()
    };
    assert!(!is_reused("--reuse"));
    let evidence = sandbox.read(&format!("results/cells/{RUBY}/evidence.json"));
    assert!(is_reused("--reuse"));
    assert_eq!(
        sandbox.read(&format!("results/cells/{RUBY}/evidence.json")),
        evidence
    );
    assert!(
        sandbox
            .read("results/report.html")
            .contains("this is the evidence of 2")
    );

    let profile =
        format!("\nprofiles:\n  mine: {{ qualify: true, cells: [{RUBY}], workloads: [own] }}\n");
    sandbox.write(
        "matrix.yaml",
        &sandbox
            .read("matrix.yaml")
            .replacen("\nprofiles:\n", &profile, 1),
    );
    sandbox
        .run("--profile mine --reuse --lock results/matrix.lock --out release")
        .says("a qualification reuses nothing");
    let release = sandbox.read("release/results.json");
    assert!(release.contains("stacks.own") && !release.contains("reused_from"));

    sandbox.write("own.rb", &format!("\n{script}"));
    assert!(!is_reused("--reuse"));
}

/// A profiler whose converter, which runs on the host, spoils every second profile.
fn repeats() {
    let binary = crate::profilers::binary("py-spy", "0.4.3");
    let sandbox = Sandbox::with_keys(&format!(
        "profilers:\n  moody: {{ adapter: py-spy, binary: {binary:?}, convert: sh spoil.sh }}\n"
    ));
    sandbox.write(
        "spoil.sh",
        "if rm spoils 2>/dev/null; then sed s/park/lark/; else : >spoils; cat; fi\n",
    );
    let words =
        "--cell 'conda/python3.11/x86_64/*' --backend docker --profiler moody --workload chain";
    sandbox
        .run(&format!("{words} --repeat 3"))
        .exits(1)
        .says("flaky: moody failed stacks.chain in 1 of 3 runs");
    let cell = sandbox.only_cell("fail");
    assert_eq!(
        cell["repeats"]["verdicts"],
        serde_json::json!(["pass", "fail", "pass"])
    );
    sandbox.run("replay results").exits(1).says("lark");
    let page = sandbox.read("results/report.html");
    for part in [
        "✕ moody fails <code>stacks.chain</code>",
        "<mark>park",
        "<mark>lark",
        "class=\"wrong\"",
    ] {
        assert!(page.contains(part), "{part}");
    }

    let known =
        "known: [{ cell: '*', profiler: moody, check: '*.chain', reason: moods, flaky: true }]\n";
    sandbox.write("matrix.yaml", &(sandbox.read("matrix.yaml") + known));
    sandbox.run(&format!("{words} --repeat 2")).exits(0);
    sandbox.only_cell("known");
}
