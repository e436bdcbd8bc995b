//! `format: otlp`, and the OpenTelemetry eBPF profiler. Its saved messages are in `tests/replay.rs`.

use std::{
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use serde_json::Value;

use crate::{
    adapters::{in_docker, passed},
    cores::{list, text, truth_in},
    profilers::{binary, folder, result_of},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[("a_real_grpc_client_exports_to_the_collector", grpc)];

/// These need Go, and the profiler takes a minute to start under emulation.
pub const SLOW: &[(&str, fn())] = &[
    ("a_baseline_catches_its_regression_on_fork", regression),
    ("it_runs_on_aarch64_and_on_linux_5_10", other_machines),
    ("it_says_why_it_reads_no_stripped_ruby", stripped_ruby),
    ("an_own_build_is_tried_where_the_release_is_not", own_build),
    ("go_is_needed_only_where_no_export_has_it", without_go),
    ("latest_moves_the_adapters_pin_and_not_the_users", latest),
    ("its_importer_finds_the_true_stack_in_our_cores", importer),
];

const RELEASE: &str = "v0.0.202640";
const OLDER_RELEASE: &str = "v0.0.202610";
const FORK_ON_PYTHON: &str = "--cell conda/python3.12/x86_64/* --workload fork --profiler otel";
const EMULATOR: &[&str] = &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"];

fn grpc() {
    let entry = |name: &str, lines_off: u32| {
        format!(
            "  {name}: {{ runtimes: [cpython], binary: exporter.py, files: tools, format: otlp, \
             pip: [grpcio==1.86.1, opentelemetry-proto==1.46.2], lacks: [thread-names], \
             version: 'echo 1', command: '{{profiler}} {{files}} {{pid}} {{collector}} {lines_off}' }}\n"
        )
    };
    let entries = entry("right", 0) + &entry("shifted", 1);
    let sandbox = Sandbox::with_keys(&format!("profilers:\n{entries}"));
    sandbox.write("exporter.py", include_str!("otlp_exporter.py"));
    fs::create_dir(sandbox.path("tools")).expect("a folder");
    let copy = sandbox.path("tools/py-spy");
    fs::copy(binary("py-spy", "0.4.3"), &copy).expect("py-spy");
    fs::set_permissions(copy, PermissionsExt::from_mode(0o755)).expect("a file");

    let asked = "--profiler right,shifted --workload chain";
    in_docker(&sandbox, "conda/python3.11", asked)
        .exits(1)
        .says("shifted: stacks.chain");
    let cell = sandbox.only_cell("fail");
    passed(result_of(&cell, "right"), "stacks.chain");
    sandbox
        .run("replay results")
        .exits(1)
        .says("ok     right: stacks.chain");
}

fn with_older_release() -> Sandbox {
    Sandbox::with_keys(&format!(
        "profilers:\n  otel: {{ go: go.opentelemetry.io/ebpf-profiler@{OLDER_RELEASE} }}\n"
    ))
}

fn regression() {
    let run = |sandbox: &Sandbox, words: &str| {
        sandbox.run(&format!(
            "--profiler otel --cell musl/ruby3.3-static/x86_64/* --workload fork {words}"
        ))
    };
    let newer = Sandbox::new();
    let older = with_older_release();
    run(&newer, "--out first").exits(0);
    let against = |other: &Sandbox, out: &str| format!("--baseline {:?}", other.path(out));
    run(&older, &against(&newer, "first"))
        .exits(1)
        .says("`stacks.fork` of otel was green, and is red");
    run(&newer, &against(&older, "results"))
        .exits(0)
        .says("`stacks.fork` of otel was red, and is green");
    assert!(newer.read("results/matrix.lock").contains(RELEASE));
}

fn other_machines() {
    let sandbox = Sandbox::new();
    let cells =
        "debian-trixie/python3.13/aarch64/qemu-6.12,debian-trixie/python3.13/x86_64/qemu-5.10";
    sandbox.run(&format!("--profiler otel --cell {cells} --workload fork"));
    // Now and then it gives the parent the file of a module that it sampled at the start.
    // The child has no such past.
    let results = sandbox.results();
    for cell in [&results["cells"][0], &results["cells"][1]] {
        let checks = list(&result_of(cell, "otel")["checks"]);
        let fork = checks.iter().find(|check| check["name"] == "stacks.fork");
        let samples = &fork.expect("the check")["samples"];
        assert!(samples["right"].as_u64() > Some(100), "{cell:#}");
    }
    assert!(sandbox.read("results/report.html").contains("ready after"));
}

fn stripped_ruby() {
    let sandbox = Sandbox::new();
    let asked = "--profiler otel --workload fork";
    sandbox
        .run(&format!("{asked} --cell {}", crate::RUBY))
        .exits(1)
        .says("no interpreter frames; it said: ")
        .says("invalid ranges");
    in_docker(&sandbox, "debian-trixie/ruby3.3", asked)
        .exits(4)
        .says("in a container it would sample the host");
}

fn own_build() {
    let sandbox = Sandbox::new();
    let asked = "--cell conda/python3.15/x86_64/* --workload fork --profiler";
    sandbox
        .run(&format!("{asked} otel"))
        .exits(4)
        .says("it claims only");
    let own = folder().join(format!("otel-{RELEASE}/bin/ebpf-profiler"));
    sandbox
        .run(&format!("{asked} otel={own:?}"))
        .exits(1)
        .says("unsupported Python 3.15");
}

fn without_go() {
    let sandbox = Sandbox::new();
    let path = env::var_os("PATH").expect("a PATH");
    fs::create_dir(sandbox.path("bin")).expect("a folder");
    let folders = env::split_paths(&path).filter_map(|folder| folder.read_dir().ok());
    for tool in folders.flatten().flatten() {
        if tool.file_name() != "go" {
            // The first tool of a name stays.
            let _ = symlink(tool.path(), sandbox.path("bin").join(tool.file_name()));
        }
    }
    let run_without_go = |words: &str| {
        let mut command = sandbox.command(&format!("{words} {FORK_ON_PYTHON}"));
        command.env("PATH", sandbox.path("bin"));
        Ended::of(command.env("STACKPROOF_CACHE", sandbox.path("empty")))
    };
    run_without_go("")
        .exits(4)
        .says("building it takes Go; install that");

    sandbox
        .run(&format!("cache export all.tar {FORK_ON_PYTHON}"))
        .exits(0);
    let imported = sandbox.run_with_cache("empty", "cache import all.tar");
    let command = imported.exits(0).text.lines().last().expect("a command");
    run_without_go(&command.replacen("stackproof ", "", 1));
    let results = sandbox.results();
    assert_ne!(results["cells"][0]["verdict"], "error", "{results:#}");
    assert_eq!(result_of(&results["cells"][0], "otel")["version"], RELEASE);
}

/// The lock starts with the older release, as it would after an earlier stackproof. The cache is its
/// own, because the usual one would remember the latest versions for the other tests.
fn latest() {
    let sandbox = with_older_release();
    let run = |words: &str| sandbox.run_with_cache("cache", &format!("{words} {FORK_ON_PYTHON}"));
    run("update").exits(0);
    let users = sandbox.read("matrix.lock");
    assert!(users.contains(&format!("ebpf-profiler {OLDER_RELEASE} ")));

    sandbox.write("matrix.yaml", &Sandbox::new().read("matrix.yaml"));
    let adapters = users.replace(&format!("ebpf-profiler@{OLDER_RELEASE}"), "ebpf-profiler");
    sandbox.write("matrix.lock", &adapters);
    let version_run = |words: &str| {
        run(words);
        text(&result_of(&sandbox.results()["cells"][0], "otel")["version"]).to_owned()
    };
    assert!(version_run("").ends_with(OLDER_RELEASE));
    let mut newest = Command::new("go");
    newest.args(["list", "-m", "go.opentelemetry.io/ebpf-profiler@latest"]);
    Ended::of(&mut newest).says(&version_run("--latest"));
}

fn importer() {
    let sandbox = Sandbox::new();
    let cells =
        "debian-trixie/python3.13/*/qemu-6.12,debian-bullseye/ruby2.7/*,musl/ruby3.3/x86_64/*";
    sandbox
        .run(&format!("--cores --cell {cells} --workload fork"))
        .exits(0);
    let installed = folder().join(format!("otel-{RELEASE}"));
    let errors = fs::read_to_string(installed.join("errors.json")).expect("its errors");
    sandbox.write("errors-codegen/errors.json", &errors);
    for (number, cell) in list(&sandbox.results()["cells"]).iter().enumerate() {
        let cores = format!("results/cells/{}/cores/fork", text(&cell["id"]));
        let (arch, emulator, program) = match text(&cell["arch"]) {
            "x86_64" => ("amd64", &[][..], "bin/coredump"),
            _ => ("arm64", EMULATOR, "bin/linux_arm64/coredump"),
        };
        sandbox.write(&format!("coredump/testdata/{arch}/.keep"), "");
        // It makes a client for cloud storage, so it gets no network.
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--net"])
            .args(emulator)
            .arg(installed.join(program))
            .args(["new", "-name", &number.to_string(), "-core"])
            .arg(sandbox.path(&format!("{cores}/core")))
            .arg("-sysroot")
            .arg(sandbox.path(&format!("{cores}/sysroot/")))
            .current_dir(sandbox.path("coredump"));
        Ended::of(&mut command).exits(0);

        let found = sandbox.read(&format!("coredump/testdata/{arch}/{number}.json"));
        let found: Value = serde_json::from_str(&found).expect("JSON");
        let (truth, _) = truth_in(&sandbox, &cores);
        assert_same_places(&found["threads"][0], &truth["threads"][0]);
    }
}

/// It writes a frame as `NAME+OFFSET in FILE:LINE`, the innermost first. Names follow its conventions,
/// so the files and lines are compared.
#[track_caller]
fn assert_same_places(found: &Value, truth: &Value) {
    let places = list(&found["frames"]).iter().rev();
    let places = places.filter_map(|frame| Some(text(frame).split_once(" in ")?.1));
    let places = Vec::from_iter(places.filter(|place| place.starts_with("/stackproof/")));
    let expected = list(&truth["frames"]).iter();
    let expected = expected.map(|frame| format!("{}:{}", text(&frame["file"]), frame["line"]));
    assert_eq!(places, Vec::from_iter(expected), "{found:#}");
}
