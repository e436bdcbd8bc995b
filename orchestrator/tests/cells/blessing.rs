//! What `bless --from` refuses, and two commands that change the lock at once.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    thread,
    time::Duration,
};

use serde_yaml::Value;

use crate::{
    PYTHON,
    goldens::{GOLDEN, after_bless, edit, first_of},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[("an_edited_proposal_is_refused", edited)];

pub const SLOW: &[(&str, fn())] = &[
    ("the_results_of_another_matrix_are_refused", foreign),
    (
        "bless_and_update_keep_a_pin_that_came_while_they_ran",
        at_once,
    ),
    ("no_pin_moves_backwards", backwards),
];

const BLESS: &str = "bless --from results";

fn in_cell(name: &str) -> String {
    format!("results/cells/{PYTHON}/{name}")
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, code: i32, reason: &str) {
    let lock = fs::read(sandbox.path("matrix.lock")).ok();
    sandbox
        .run(BLESS)
        .exits(code)
        .says(reason)
        .says("0 goldens written");
    assert!(!sandbox.path(GOLDEN).exists());
    assert_eq!(fs::read(sandbox.path("matrix.lock")).ok(), lock);
}

fn edited() {
    let refuses = |name: &str, reason: &str, change: fn(&mut Value)| {
        let sandbox = after_bless("results");
        edit(&sandbox, &in_cell(name), change);
        assert_refused(&sandbox, 1, &format!("{reason} is not what the run proved"));
    };
    refuses(
        "golden.yaml",
        "fact cpython.thread_state.current_frame",
        |golden| {
            golden["facts"]["cpython.thread_state.current_frame"] = 80.into();
        },
    );
    refuses("golden.yaml", "its golden.yaml", |golden| {
        first_of(&mut golden["stacks"]["chain"])[0] = "stranger".into();
    });
    refuses("golden.yaml", "its golden.yaml", |golden| {
        first_of(&mut golden["code"])[0] = "ud2".into();
    });
    refuses("kernel.yaml", "fact kernel.tpbase", |golden| {
        golden["facts"]["kernel.tpbase"] = 8.into();
    });
    refuses("matrix.lock", "its matrix.lock", |lock| {
        first_of(&mut lock["requests"])[0] = "stranger 1 -".into();
    });
}

fn foreign() {
    let sandbox = after_bless("results");
    let matrix = sandbox.read("matrix.yaml");
    let otherwise = "describes its build, kernel or workloads otherwise";
    for (from, to, reason) in [
        ("debian-trixie", "other", "has no such cell"),
        (
            "packages: [python3.13]",
            "packages: [python3.13, gdb]",
            otherwise,
        ),
        ("{ debian: trixie", "{ debian: sid", otherwise),
        ("\nprofiles:", "\nwatch: [_ts.prev]\nprofiles:", otherwise),
    ] {
        assert!(matrix.contains(from), "{from}");
        sandbox.write("matrix.yaml", &matrix.replace(from, to));
        assert_refused(&sandbox, 4, reason);
    }
    sandbox.write(
        "matrix.yaml",
        &(matrix + "# An edit that changes no cell.\n"),
    );
    sandbox.run(BLESS).exits(0).says("2 goldens written");
}

fn backwards() {
    let sandbox = after_bless("results");
    let proven = sandbox.read(&in_cell("matrix.lock"));
    let pin = |from: &str, to: &str| {
        assert!(proven.contains(from), "{from}");
        sandbox.write("matrix.lock", &proven.replace(from, to));
    };
    pin("- python3.13 3.13.", "- python3.13 3.13.10");
    assert_refused(
        &sandbox,
        4,
        "it would move a pin backwards, python3.13 3.13.10",
    );
    // The same version is another file, as when an image's tag has moved.
    let line = proven.lines().find(|line| line.contains("- python3.13 "));
    let (_, sha256) = line.and_then(|line| line.rsplit_once(' ')).expect("a pin");
    pin(sha256, &"a".repeat(64));
    assert_refused(&sandbox, 4, "not known to be later");

    pin("- python3.13 3.13.", "- python3.13 3.12.");
    sandbox.run(BLESS).exits(0).says("2 goldens written");
    assert_eq!(sandbox.read("matrix.lock"), proven);
}

/// The test plays the other command: it holds the lock's folder, and adds a pin meanwhile.
fn at_once() {
    for words in [BLESS.to_owned(), format!("update --cell {PYTHON}")] {
        let sandbox = after_bless("results");
        let folder = File::open(sandbox.path(".")).expect("a folder");
        folder.lock().expect("a lock");
        let mut child = sandbox.spawn(&words);
        let waiting = format!("-> FLOCK  ADVISORY  WRITE {} ", child.id());
        let inode = format!(":{} ", folder.metadata().expect("a folder").ino());
        let is_waiting = |line: &str| line.contains(&waiting) && line.contains(&inode);
        while !fs::read_to_string("/proc/locks")
            .expect("a list")
            .lines()
            .any(is_waiting)
        {
            assert!(
                child.try_wait().expect("a child").is_none(),
                "{words} did not wait"
            );
            thread::sleep(Duration::from_millis(20));
        }
        sandbox.write(
            "matrix.lock",
            "version: 1\nrequests: { theirs: [other 1 -] }\n",
        );
        folder.unlock().expect("a lock");
        Ended::after(child).exits(0);
        let lock = sandbox.read("matrix.lock");
        assert!(
            lock.contains("- other 1 -") && lock.contains("- python3.13 "),
            "{lock}"
        );
    }
}
