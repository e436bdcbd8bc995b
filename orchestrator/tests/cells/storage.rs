//! Caches and files under signals, damage, full disks, bad downloads, odd paths and other users.

use std::{
    fs,
    os::unix::fs::{FileExt, PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use walkdir::WalkDir;

use crate::{
    RUBY,
    archive::Archive,
    faults::wait_for,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("a_full_disk_is_an_error_and_leaves_nothing", full_disk),
    ("a_bad_download_is_an_error", bad_downloads),
];

pub const SLOW: &[(&str, fn())] = &[
    (
        "two_runs_of_another_user_share_a_cache_with_an_odd_path",
        odd_paths,
    ),
    ("each_damaged_entry_is_made_again", damage),
    ("a_signal_in_any_phase_leaves_nothing", signals),
    (
        "a_kill_while_writing_leaves_the_old_file",
        killed_while_writing,
    ),
];

/// Its cache has the downloads of `RUBY`, and nothing that is made of them.
fn with_downloads() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("cache export all.tar --cell {RUBY}"))
        .exits(0);
    Ended::of(
        Command::new("tar")
            .args(["xf", "all.tar", "matrix.lock"])
            .current_dir(sandbox.path(".")),
    )
    .exits(0);
    Ended::of(&mut own_cache(&sandbox, "cache import all.tar")).exits(0);
    sandbox
}

fn own_cache(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command(words);
    fs::create_dir_all(sandbox.path("tmp")).expect("a folder");
    command
        .env("STACKPROOF_CACHE", sandbox.path("cache"))
        .env("TMPDIR", sandbox.path("tmp"));
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn chain() -> String {
    format!("--cell {RUBY} --workload chain")
}

/// `command`, started by the words of `wrapper`.
fn under(wrapper: &[&str], command: &Command) -> Ended {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped
        .args(&wrapper[1..])
        .arg(command.get_program())
        .args(command.get_args());
    wrapped.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Ended::of(wrapped.current_dir(command.get_current_dir().expect("a sandbox")))
}

fn found(folder: &Path, depth: usize, part: &str) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder)
        .min_depth(1)
        .max_depth(depth)
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().contains(part))
        .map(walkdir::DirEntry::into_path)
        .collect()
}

/// Temporary files, and processes that name the sandbox.
fn leftovers(sandbox: &Sandbox) -> Vec<PathBuf> {
    let root = sandbox.path("").to_string_lossy().into_owned();
    let names_it = |process: &PathBuf| {
        fs::read(process.join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains(&root))
    };
    let processes = found("/proc".as_ref(), 1, "")
        .into_iter()
        .filter(names_it)
        .collect();
    [
        found(root.as_ref(), 3, ".partial"),
        found(root.as_ref(), 7, "-draft-"),
        found(&sandbox.path("tmp"), 1, ""),
        processes,
    ]
    .concat()
}

fn signals() {
    let sandbox = with_downloads();
    let phases = [
        ("cache/trees", ".partial", Signal::INT),
        ("cache/kernels", ".partial", Signal::TERM),
        ("cache/disks", ".partial", Signal::KILL),
        ("results", "console.log", Signal::KILL),
        ("results", "console.log", Signal::TERM),
    ];
    for (folder, sign, signal) in phases {
        let _ = fs::remove_dir_all(sandbox.path("results"));
        let mut child = own_cache(&sandbox, &format!("--cell {RUBY} --offline"))
            .spawn()
            .expect("stackproof starts");
        wait_for(folder, Duration::from_secs(300), || {
            assert!(
                child.try_wait().expect("our own child").is_none(),
                "{:#}",
                sandbox.results()
            );
            found(
                &sandbox.path(folder),
                if sign == ".partial" { 1 } else { 6 },
                sign,
            )
            .pop()
        });
        kill_process(Pid::from_child(&child), signal).expect("our own child");
        assert_eq!(
            Ended::after(child).code,
            (signal != Signal::KILL).then_some(130),
            "{folder}"
        );
        sandbox.only_cell("error");
        wait_for(
            &format!("nothing to be left of {folder}"),
            Duration::from_secs(10),
            || {
                if signal == Signal::KILL {
                    Ended::of(&mut own_cache(&sandbox, "list --profile smoke")).exits(0);
                }
                leftovers(&sandbox).is_empty().then_some(())
            },
        );
    }
}

fn odd_paths() {
    let sandbox = with_downloads();
    let odd = sandbox.path(&format!("a b,c=é{}", "x".repeat(200)));
    fs::create_dir(&odd)
        .and_then(|()| fs::rename(sandbox.path("cache"), odd.join("cache")))
        .expect("a folder");
    fs::copy(env!("CARGO_BIN_EXE_stackproof"), sandbox.path("stackproof")).expect("a file");
    let is_root = rustix::process::geteuid().is_root();
    Ended::of(
        Command::new("chmod")
            .args(["-R", "a+rwX"])
            .arg(sandbox.path(".")),
    )
    .exits(0);
    let children = ["one", "two"].map(|out| {
        let mut command = Command::new("setpriv");
        command
            .args(
                ["--reuid=65534", "--regid=65534", "--clear-groups"]
                    .iter()
                    .filter(|_| is_root),
            )
            .arg(sandbox.path("stackproof"));
        command
            .args(chain().split(' '))
            .args(["--offline", "--matrix", "../matrix.yaml", "--out"])
            .arg(odd.join(out));
        command
            .env("STACKPROOF_CACHE", odd.join("cache"))
            .current_dir(&odd)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.spawn().expect("stackproof starts")
    });
    children
        .map(Ended::after)
        .iter()
        .for_each(|ended| _ = ended.exits(0).says("1 new in"));
    assert_eq!(found(&odd.join("cache/disks"), 2, ".ext4").len(), 1);
    assert_eq!(leftovers(&sandbox), Vec::<PathBuf>::new());
}

fn spoil(file: &Path) {
    fs::set_permissions(file, fs::Permissions::from_mode(0o644)).expect("our own file");
    fs::File::options()
        .write(true)
        .open(file)
        .and_then(|file| file.write_all_at(&[0x55; 2048], 0))
        .expect("our own file");
}

fn damage() {
    let sandbox = with_downloads();
    let run = || {
        Ended::of(&mut own_cache(&sandbox, &chain())).exits(0);
        sandbox.only_cell("new")
    };
    let file = |kind: &str, name| {
        found(&sandbox.path("cache").join(kind), 5, name)
            .into_iter()
            .find(|file| file.is_file())
            .expect(name)
    };
    run();
    assert_eq!(run()["start"]["restored"], true);
    // Without its seal, only QEMU can tell that it is of no use.
    for keeps_seal in [true, false] {
        spoil(&file("snapshots", "state"));
        (!keeps_seal).then(|| fs::remove_file(file("snapshots", ".seal")).expect("a seal"));
        assert_eq!(run()["start"]["restored"], false);
    }
    assert_eq!(run()["start"]["restored"], true);
    let entries = [
        ("trees", "libruby-3.3.so.3.3."),
        ("disks", "disk.ext4"),
        ("kernels", "image"),
        ("initramfs", ".cpio"),
    ];
    entries
        .iter()
        .for_each(|(kind, name)| spoil(&file(kind, name)));
    assert_eq!(
        run()["notes"]
            .to_string()
            .matches("was damaged, and is built again")
            .count(),
        entries.len()
    );

    let prune = |limit: &str| Ended::of(&mut own_cache(&sandbox, &format!("cache prune {limit}")));
    prune("--older-than 1").exits(0).says("removed 0 items");
    prune("--max-size 0.1").exits(0);
    let size = Ended::of(Command::new("du").arg("-sm").arg(sandbox.path("cache"))).text;
    assert!(
        (1..=104).contains(
            &size
                .split('\t')
                .next()
                .and_then(|size| size.parse().ok())
                .unwrap_or(0)
        ),
        "{size}"
    );
    prune("--older-than 0").exits(0).says("0 B");
}

fn bad_downloads() {
    let archive = Archive::start();
    let sandbox = Sandbox::with_matrix(&archive.matrix());
    archive.publish(5);
    fs::write(sandbox.path("keys.gpg"), archive.keyring()).expect("a file");
    sandbox.write(
        "apt.conf",
        "Acquire::http::Timeout 1;\nAcquire::Retries::Delay false;\n",
    );
    let command = || {
        let mut command = own_cache(&sandbox, "");
        command.env("APT_CONFIG", sandbox.path("apt.conf"));
        command
    };
    for (fault, cause) in [
        ("cut", "Failed to fetch"),
        ("stall", "Failed to fetch"),
        ("swap", "Hash Sum mismatch"),
    ] {
        archive.misbehave(fault);
        Ended::of(&mut command())
            .exits(4)
            .says("python_3.14.5")
            .says(cause);
        assert_eq!(leftovers(&sandbox), Vec::<PathBuf>::new());
    }
    archive.misbehave("");
    Ended::of(&mut command()).exits(0);

    fs::remove_dir_all(sandbox.path("cache/trees")).expect("a folder");
    spoil(&found(&sandbox.path("cache/debs"), 2, "package.deb")[0]);
    Ended::of(&mut command())
        .exits(0)
        .says("retried once")
        .says("has changed since its download");
}

fn full_disk() {
    let archive = Archive::start();
    let sandbox = Sandbox::with_matrix(&archive.matrix());
    archive.publish(5);
    fs::write(sandbox.path("keys.gpg"), archive.keyring()).expect("a file");
    let command = || own_cache(&sandbox, "");
    let small = |folder| {
        format!(
            "mkdir -p {folder} && mount -t tmpfs -o size=2m none {folder} && \"$0\" \"$@\"; code=$?; ! find {folder} | grep -e partial$ -e draft && exit $code"
        )
    };
    under(&["unshare", "-rm", "sh", "-c", &small("cache")], &command())
        .exits(4)
        .says("space");
    Ended::of(&mut command()).exits(0);
    under(
        &[
            "unshare",
            "-rm",
            "sh",
            "-c",
            &small("results").replace("2m", "4k"),
        ],
        &command(),
    )
    .exits(4)
    .says("No space left");
}

/// The kernel ends a process that writes past its limit, so the kill comes in the middle of the file.
fn killed_while_writing() {
    let sandbox = Sandbox::new();
    let golden = "guest-tests/golden/debian-trixie/ruby3.3/x86_64.yaml";
    sandbox.run(&format!("bless --cell {RUBY}")).exits(0);
    for (file, words) in [
        (golden, "bless --from results".to_owned()),
        ("matrix.lock", format!("update --cell {RUBY}")),
    ] {
        let (new, old) = (
            sandbox.read(file),
            sandbox.read(file).replacen("3.3.", "3.0.", 1),
        );
        sandbox.write(file, &old);
        let killed = under(
            &["prlimit", "--fsize=1000", "--core=0"],
            &sandbox.command(&words),
        );
        assert!(
            killed.code != Some(0) && sandbox.read(file) == old,
            "{killed:?}"
        );
        sandbox.run("bless --from results").exits(0);
        assert_eq!(sandbox.read(file), new);
    }
    assert_eq!(leftovers(&sandbox), Vec::<PathBuf>::new());
}
