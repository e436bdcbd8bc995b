//! Pinned, locked and latest versions.

use std::fs;

use crate::{RUBY, archive::Archive, sandbox::Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_new_release_is_seen_only_when_asked_for_or_when_the_pinned_one_is_gone",
        a_new_release,
    ),
    ("an_exported_cache_repeats_a_run_offline", export_and_import),
    ("a_profile_may_let_some_cells_be_new", may_be_new),
    ("a_range_becomes_one_build_for_each_minor", each_minor),
];

fn a_new_release() {
    let archive = Archive::start();
    let sandbox = Sandbox::with_matrix(&archive.matrix());
    let run = |words: &str| sandbox.run_with_cache("cache", words);
    let version = |verdict| {
        sandbox.only_cell(verdict)["version"]
            .as_str()
            .map(String::from)
            .unwrap_or_default()
    };
    archive.publish(4);
    fs::write(sandbox.path("keys.gpg"), Archive::start().keyring()).expect("a file");
    run("").exits(4).says("NO_PUBKEY");
    fs::write(sandbox.path("keys.gpg"), archive.keyring()).expect("a file");
    run("--locked")
        .exits(4)
        .says("the lock has nothing for `debian own-amd64");
    run("update").exits(0).says("added  debian own-amd64");
    let lock = sandbox.read("matrix.lock");
    assert!(
        lock.contains("- python 3.14.4 ") && !lock.contains("127.0.0.1"),
        "{lock}"
    );

    archive.publish(5);
    run("").exits(0);
    assert_eq!(version("new"), "3.14.4");
    run("--latest --out nightly").exits(3).says("3.14.5");
    assert_eq!(sandbox.read("matrix.lock"), lock);
    let nightly: serde_json::Value =
        serde_json::from_str(&sandbox.read("nightly/results.json")).expect("JSON");
    let rerun = nightly["cells"][0]["rerun"]
        .as_str()
        .expect("a command")
        .trim_start_matches("stackproof ");
    run(&format!("{rerun} --offline")).exits(3).says("3.14.5");

    sandbox
        .run_with_cache("empty", "--locked")
        .exits(4)
        .says("3.14.4");
    sandbox
        .run_with_cache("empty", "")
        .exits(0)
        .says("no longer has what was pinned: python 3.14.4 → 3.14.5");
    assert_eq!(version("new"), "3.14.5");
    run("report results --baseline nightly")
        .exits(0)
        .says("nothing has changed");

    run("update").exits(0).says("python 3.14.4 → 3.14.5");
    let lock = sandbox.read("matrix.lock");
    drop(archive);
    run("update").exits(4).says("kept   own/python/x86_64");
    assert_eq!(sandbox.read("matrix.lock"), lock);
}

fn may_be_new() {
    let sandbox = Sandbox::with_matrix(
        "version: 1\ndefaults: { arch: [x86_64], backends: [static] }\nprofiles:\n  \
         nightly: { may_be_new: [images/*] }\ndistros:\n  images: &distro\n    debian: trixie\n    \
         builds: { ruby: { runtime: ruby, packages: [ruby3.3], command: ruby3.3 } }\n  packages: *distro\n",
    );
    sandbox.run("--distro images --out first").exits(0);
    let locked = |words| sandbox.run(&format!("--locked --lock first/matrix.lock {words}"));
    locked("--distro images").exits(3);
    locked("--profile nightly").exits(3);
    locked("--profile nightly --distro images").exits(0);
    sandbox.run("report results").exits(0);
    assert!(!sandbox.read("results/junit.xml").contains("<failure"));
    let summary = sandbox.read("results/summary.md");
    assert!(summary.contains("1 of 1 cell green"), "{summary}");
    assert!(summary.contains("stackproof bless --from results --cell images/ruby/x86_64/static"));
}

fn export_and_import() {
    let sandbox = Sandbox::new();
    let cells = format!("--cell {RUBY},conda/ruby4.0/x86_64/qemu-6.12");
    sandbox
        .run(&format!("cache export all.tar {cells}"))
        .exits(0);
    let imported = sandbox.run_with_cache("empty", "cache import all.tar");
    let flags = imported
        .exits(0)
        .text
        .lines()
        .last()
        .and_then(|line| line.trim().strip_prefix("stackproof "))
        .expect("a command");
    // There are no goldens here, and with --locked that is exit 3.
    sandbox
        .run_with_cache("empty", &format!("{flags} {cells} --workload chain"))
        .exits(3)
        .says("2 new in");

    let mut bytes = fs::read(sandbox.path("all.tar")).expect("a file");
    let middle = bytes.len() / 2;
    bytes[middle..middle + 4096].fill(0x55);
    fs::write(sandbox.path("all.tar"), bytes).expect("a file");
    sandbox
        .run_with_cache("other", "cache import all.tar")
        .exits(2)
        .says("is damaged");
}

fn each_minor() {
    let sandbox = Sandbox::with_matrix(
        "version: 1\ndefaults: { arch: [x86_64], backends: [static] }\ndistros:\n  conda:\n    debian: trixie\n    builds:\n      \
         python: { runtime: cpython, conda: ['python>=3.9,<3.11'], each: minor, command: 'python{minor}' }\n  \
         images:\n    builds:\n      ruby: { runtime: ruby, image: 'ruby:3.*-slim', each: minor, command: ruby }\n",
    );
    assert_eq!(
        sandbox.run("list --distro conda").exits(0).text,
        "conda/python3.9/x86_64/static\nconda/python3.10/x86_64/static\n"
    );
    sandbox.run("--build python3.10").exits(0).says("3.10.");
    sandbox
        .run("--build python3.10 --locked --offline --lock results/matrix.lock")
        .exits(3)
        .says("1 new in");
    sandbox
        .run("--distro images")
        .exits(4)
        .says("ERROR images/ruby/x86_64/static")
        .says("cannot pull ruby");
}
