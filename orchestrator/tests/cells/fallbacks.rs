//! Where Debian's packages come from, and where once they have left the archive.

use std::fs;

use walkdir::WalkDir;

use crate::{
    archive::Archive,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[(
    "a_lock_outlives_its_package_and_then_its_suite",
    lock_outlives_the_archive,
)];

pub const SLOW: &[(&str, fn())] = &[(
    "only_latest_fetches_the_updates_and_security_suites",
    updates_and_security,
)];

fn lock_outlives_the_archive() {
    let archive = Archive::start();
    let sandbox = Sandbox::with_matrix(&archive.matrix());
    fs::write(sandbox.path("keys.gpg"), archive.keyring()).expect("a file");
    let run = |words: &str, service: &str, folder: &str| {
        let cache = tempfile::tempdir().expect("a folder");
        let mut command = sandbox.command(words);
        command.env("STACKPROOF_CACHE", cache.path());
        Ended::of(command.env(service, format!("{}{folder}", archive.url)))
    };
    let with_snapshot = |words| run(words, "STACKPROOF_DEBIAN_SNAPSHOT", "snapshot");
    archive.publish(4);
    with_snapshot("update").exits(0);

    // There is no golden, and with --locked that is exit 3.
    archive.publish(5);
    with_snapshot("--locked")
        .exits(3)
        .says("python 3.14.4 has left the archive, and came from Debian's snapshot service");
    let cell = sandbox.only_cell("new");
    assert_eq!(cell["version"], "3.14.4");
    assert_eq!(cell["notes"].as_array().map(Vec::len), Some(1), "{cell:#}");

    archive.add_to_snapshot("python", "3.14.4", b"another file of that version");
    with_snapshot("--locked")
        .exits(4)
        .says("has no python 3.14.4 with the pinned SHA-256");

    with_snapshot("update").exits(0);
    archive.retire();
    run("--locked", "STACKPROOF_DEBIAN_ARCHIVE", "absent").exits(4);
    run("--locked", "STACKPROOF_DEBIAN_ARCHIVE", "old").exits(3);
    assert_eq!(sandbox.only_cell("new")["version"], "3.14.5");
}

fn updates_and_security() {
    let sandbox = Sandbox::new();
    let suites_after = |flag: &str| {
        let words = format!("--cell debian-bookworm/ruby3.1/x86_64/* --backend static {flag}");
        let mut command = sandbox.command(&words);
        Ended::of(command.env("STACKPROOF_CACHE", sandbox.path("cache"))).says("1 new in");
        let files = WalkDir::new(sandbox.path("cache/lists"))
            .into_iter()
            .flatten();
        let names = files.map(|file| file.file_name().to_string_lossy().into_owned());
        let suite_of = |name: String| {
            let (_, suite) = name.strip_suffix("_InRelease")?.rsplit_once('_')?;
            Some(suite.to_owned())
        };
        Vec::from_iter(names.filter_map(suite_of))
    };
    assert_eq!(suites_after(""), ["bookworm"]);
    assert!(suites_after("--latest").contains(&"bookworm-security".into()));
}
