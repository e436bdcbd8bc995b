//! The cache under races, failures and killed runs.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use stackproof_images::{Cache, Error};

#[test]
fn racing_users_build_once_and_all_see_the_whole_entry() {
    let root = tempfile::tempdir().unwrap();
    let builds = AtomicUsize::new(0);
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                // A cache for each thread leaves only the files to share, as between processes.
                let cache = Cache::open(root.path(), false).unwrap();
                let entry = cache.entry("kind", "key", |folder| {
                    builds.fetch_add(1, Ordering::SeqCst);
                    thread::sleep(Duration::from_millis(50));
                    fs::write(folder.join("last"), "whole").unwrap();
                    Ok::<_, Error>(())
                });
                assert_eq!(fs::read(entry.unwrap().join("last")).unwrap(), b"whole");
            });
        }
    });
    assert_eq!(builds.into_inner(), 1);
}

#[test]
fn a_failed_build_leaves_nothing_and_is_tried_again() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), false).unwrap();
    let failed = cache.entry("kind", "key", |folder| {
        fs::write(folder.join("half"), "").unwrap();
        Err(Error::MissingTool("tool"))
    });
    assert!(matches!(failed, Err(Error::MissingTool("tool"))));
    assert!(!root.path().join("kind/key").exists());
    assert!(!root.path().join("kind/.key.partial").exists());
    let entry = cache.entry("kind", "key", |_| Ok::<_, Error>(())).unwrap();
    assert_eq!(fs::read_dir(entry).unwrap().count(), 0);
}

#[test]
fn what_a_killed_run_left_does_not_reach_the_next_build() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), false).unwrap();
    fs::create_dir_all(root.path().join("kind/.key.partial/new/half")).unwrap();
    let entry = cache.entry("kind", "key", |_| Ok::<_, Error>(())).unwrap();
    assert_eq!(fs::read_dir(entry).unwrap().count(), 0);
}

#[test]
fn opening_clears_dead_builds_and_spares_live_ones() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), false).unwrap();
    let dead = root.path().join("kind/.dead.partial");
    fs::create_dir_all(dead.join("new")).unwrap();
    fs::write(root.path().join("kind/.dead.lock"), "").unwrap();
    let live = cache.entry("kind", "live", |folder| {
        fs::write(folder.join("file"), "kept").unwrap();
        Cache::open(root.path(), false).map(drop)
    });
    assert_eq!(fs::read(live.unwrap().join("file")).unwrap(), b"kept");
    assert!(!dead.exists());
}

#[test]
fn no_key_names_a_path_outside_its_kind() {
    let root = tempfile::tempdir().unwrap();
    let cache = Cache::open(root.path(), false).unwrap();
    for key in [
        "",
        "..",
        "../up",
        "/absolute",
        "a/b",
        ".key.lock",
        &"long".repeat(100),
    ] {
        let entry = cache.entry("kind", key, |_| Ok::<_, Error>(())).unwrap();
        assert_eq!(
            entry.canonicalize().unwrap().parent().unwrap(),
            cache.root().join("kind"),
            "{key}"
        );
    }
}
