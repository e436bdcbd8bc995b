//! Unmodified programs as workloads. Most of these run under Docker, where a program is quick.

use std::{fs, process::Command};

use serde_json::Value;
use stackproof_images::{Debian, Platform, Source};

use crate::{
    builds::cache,
    check,
    docker::Imported,
    profilers::{binary, result_of},
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("a_shipped_one_of_each_language_is_profiled_rightly", || {
        shipped(IN_DOCKER, &["flask"], &["erb"])
    }),
    ("a_test_suite_gets_locked_wheels_that_fit_its_guest", wheels),
    ("py_spy_passes_and_fails_once_its_output_is_damaged", py_spy),
    ("each_mistake_is_an_error_that_names_it", mistakes),
];

pub const SLOW: &[(&str, fn())] = &[
    ("one_in_an_image_has_its_workdir_and_its_venv", in_an_image),
    ("the_shipped_ones_are_profiled_rightly", || {
        shipped(IN_DOCKER, OF_PYTHON, OF_RUBY)
    }),
    ("the_shipped_ones_run_in_an_aarch64_vm", || {
        shipped(
            "--cell debian-trixie/*3.*3/aarch64/qemu-6.12",
            OF_PYTHON,
            OF_RUBY,
        )
    }),
];

const IN_DOCKER: &str = "--backend docker --cell debian-trixie/*3.*3/x86_64/docker";
const OF_PYTHON: &[&str] = &["imports", "flask", "asyncio", "gevent"];
const OF_RUBY: &[&str] = &["requires", "erb"];
const BUSY: &str = "import difflib\nwhile True:\n    difflib.SequenceMatcher(None, 'ab' * 40, 'ba' * 40).ratio()\n";

/// A matrix with one build of CPython 3.9, which is older than any host's.
fn with_programs(programs: &str) -> Sandbox {
    Sandbox::with_matrix(&format!(
        "version: 1
defaults: {{ arch: [x86_64], backends: [docker] }}
distros:
  old:
    debian: bullseye
    builds:
      python: {{ runtime: cpython, packages: [python3.9], command: python3.9 }}
programs:
{programs}"
    ))
}

#[track_caller]
fn assert_proven(cell: &Value, program: &str) {
    for name in [format!("stacks.{program}"), format!("held.{program}")] {
        let check = check(cell, &name);
        assert!(
            check["ok"] == true && check["samples"]["right"] != 0,
            "{check:#}"
        );
    }
}

fn shipped(cells: &str, of_python: &[&str], of_ruby: &[&str]) {
    let sandbox = Sandbox::new();
    let programs = [of_python, of_ruby].concat().join(",");
    let mut command = sandbox.command(&format!("{cells} --workload {programs} -j1"));
    Ended::of(command.arg("--lock").arg(in_checkout("matrix.lock"))).exits(0);
    let results = sandbox.results();
    for (index, programs) in [of_python, of_ruby].into_iter().enumerate() {
        for program in programs {
            assert_proven(&results["cells"][index], program);
        }
    }
}

/// Writes `index/NAME-VERSION-TAG.whl`, with one module.
fn make_wheel(sandbox: &Sandbox, file: &str, requires: &str, code: &str) {
    let [name, version, tag] = file.splitn(3, '-').collect::<Vec<_>>()[..] else {
        panic!("{file} is no wheel's name")
    };
    let info = format!("{name}-{version}.dist-info");
    let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}");
    sandbox.write(&format!("{file}/{name}.py"), code);
    sandbox.write(&format!("{file}/{info}/METADATA"), &metadata);
    let wheel = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n");
    sandbox.write(&format!("{file}/{info}/WHEEL"), &wheel);
    fs::create_dir_all(sandbox.path("index")).expect("a folder");
    let mut zip = Command::new("python3");
    zip.args(["-m", "zipfile", "-c", &format!("../index/{file}.whl")])
        .args([format!("{name}.py"), info])
        .current_dir(sandbox.path(file));
    Ended::of(&mut zip).exits(0);
}

fn wheels() {
    let sandbox = with_programs(
        "  suite: { runtime: cpython, files: ., requirements: wanted.txt, arguments: [-m, unittest] }
profiles:
  next: { fail_on: truth }
",
    );
    sandbox.write("test_library.py", include_str!("library/test_library.py"));
    // The cache remembers a request, so this one has to be new.
    let unique = sandbox.path("").display().to_string();
    let unique = &unique[unique.len() - 7..unique.len() - 1];
    let wanted = format!("--no-index\r\n--find-links index\r\nshelf!=0+{unique}\r\n");
    sandbox.write("wanted.txt", &wanted);
    // Only the guest's interpreter needs `backport`, and only one wheel of that fits its libc.
    let requires = "Requires-Dist: backport; python_version < '3.10'\n";
    let code = "from backport import title\n";
    make_wheel(&sandbox, "shelf-1.0-py3-none-any", requires, code);
    let title = "def title(number):\n    return f'volume {number} of many'\n";
    let fitting = "backport-1.0-cp39-cp39-manylinux2014_x86_64";
    make_wheel(&sandbox, fitting, "", title);
    for unfit in ["cp39-manylinux_2_34_x86_64", "cp39-musllinux_1_2_x86_64"] {
        make_wheel(&sandbox, &format!("backport-2.0-cp39-{unfit}"), "", "1 / 0");
    }

    sandbox.run("update").exits(0);
    let digest = Command::new("sha256sum")
        .arg(sandbox.path(&format!("index/{fitting}.whl")))
        .output();
    let digest = String::from_utf8(digest.expect("sha256sum").stdout).expect("text");
    let lock = sandbox.read("matrix.lock");
    assert!(
        lock.contains(&format!(
            "backport 1.0 {:.64}",
            digest.trim_start_matches('\\')
        )),
        "{lock}"
    );

    // With no index and an empty cache, all has to come from the export.
    sandbox.run("cache export --locked all.tar").exits(0);
    fs::remove_dir_all(sandbox.path("index")).expect("the index");
    let elsewhere = tempfile::tempdir().expect("a folder");
    let run = |words| {
        Ended::of(
            sandbox
                .command(words)
                .env("STACKPROOF_CACHE", elsewhere.path()),
        )
    };
    run("cache import all.tar").exits(0);
    fs::remove_file(sandbox.path("all.tar")).expect("the export");
    // A locked run without a golden would exit 3.
    run("--profile next --workload suite --locked --offline").exits(0);
    assert_proven(&sandbox.only_cell("new"), "suite");
}

fn py_spy() {
    let damaged = |name: &str, edit: &str| {
        format!(
            "  {name}:
    adapter: py-spy
    binary: {:?}
    command: >-
      sh -c '{{profiler}} record -p {{pid}} -d {{seconds}} -r {{hertz}} -f raw -o /tmp/raw &&
      while read -r line; do {edit}; done </tmp/raw >{{output}}'
",
            binary("py-spy", "0.4.3")
        )
    };
    let sandbox = with_programs(&format!(
        "  busy: {{ runtime: cpython, files: app, arguments: [main.py] }}\nprofilers:\n{}{}",
        damaged("whole", r#"echo "$line""#),
        damaged("rootless", r#"echo "${line#*;}""#),
    ));
    sandbox.write("app/main.py", BUSY);
    sandbox
        .run("--workload busy --profiler whole,rootless")
        .exits(1)
        .says("rootless: stacks.busy")
        .says("no stack starts with")
        .says("rootless: held.busy");
    let cell = sandbox.only_cell("fail");
    assert_eq!(result_of(&cell, "whole")["verdict"], "pass", "{cell:#}");
}

fn mistakes() {
    let program = |name: &str, keys: &str| format!("  {name}: {{ runtime: cpython, {keys} }}\n");
    let serve = "arguments: [-m, http.server, -b, 127.0.0.1]";
    let mistakes = [
        ("files: absent, arguments: [main.py]", "absent"),
        ("files: app, arguments: [mian.py]", "can't open file"),
        ("arguments: [-c, import flusk]", "No module named 'flusk'"),
        ("arguments: [-I, -c, pass]", "ignore PYTHONPATH"),
        ("requirements: none.txt, arguments: [x]", "none.txt"),
        (
            "requirements: lost.txt, arguments: [x]",
            "for no-such-wheel",
        ),
        (
            "arguments: [-c, pass], drive: 'true'",
            "has to go on serving",
        ),
        (&format!("{serve}, drive: curl"), "cannot start curl"),
        (
            &format!("{serve}, drive: 'sh -c \"exit 22\"'"),
            "exit status: 22",
        ),
    ];
    let mut programs = program("sound", "files: app, arguments: [main.py]");
    for (index, (keys, _)) in mistakes.iter().enumerate() {
        programs += &program(&format!("wrong{index}"), keys);
    }
    let sandbox = with_programs(&programs);
    sandbox.write("app/main.py", BUSY);
    sandbox.write("lost.txt", "--no-index\nno-such-wheel\n");
    sandbox.run("--workload sound,wrong*").exits(4);
    let cell = sandbox.only_cell("error");
    assert_proven(&cell, "sound");
    let error = cell["error"].as_str().expect("a message");
    for (index, (_, words)) in mistakes.iter().enumerate() {
        let name = format!("wrong{index}: ");
        let message = error.split(&name).nth(1).unwrap_or_default();
        let message = message.split("\nwrong").next().unwrap_or_default();
        assert!(message.contains(words), "{name}{words:?} is not in {error}");
    }
}

/// The program needs a module that only the virtual environment has, and is found only from the
/// image's working folder. The build's own `sitecustomize` has to run beside the hook.
fn in_an_image() {
    let source = Source::Debian(Debian::of("trixie", &["python3.13"]));
    let rootfs = stackproof_images::rootfs(&cache(), &source, Platform::Amd64).expect("a tree");
    let python = rootfs.tree.host_path("/usr/bin/python3.13".as_ref());
    let python = fs::read(python.expect("the interpreter")).expect("a file");
    let files = [
        (
            "/srv/main.py",
            "import sys\nassert sys.is_customized\nimport busy\n".into(),
        ),
        ("/srv/venv/pyvenv.cfg", "home = /usr/bin\n".into()),
        ("/srv/venv/bin/python", python),
        (
            "/srv/venv/lib/python3.13/site-packages/busy.py",
            BUSY.into(),
        ),
        (
            "/etc/python3.13/sitecustomize.py",
            "import sys\nsys.is_customized = True\n".into(),
        ),
    ];
    let files = files.map(|(path, bytes): (_, Vec<u8>)| (path.into(), bytes));
    let tree = rootfs.tree.replacing(&cache(), &files).expect("a tree");
    let image = Imported::of(
        &tree,
        "app",
        &["WORKDIR /srv", "ENV PATH=/srv/venv/bin:/usr/bin"],
    );
    let sandbox = Sandbox::with_matrix(&format!(
        "version: 1
defaults: {{ arch: [x86_64], backends: [docker] }}
distros: {{ mine: {{ builds: {{ app: {{ runtime: cpython, image: 'docker-daemon:{}', command: python }} }} }} }}
programs: {{ service: {{ runtime: cpython, arguments: [main.py] }} }}
",
        image.0
    ));
    sandbox.run("--workload service").exits(0);
    assert_proven(&sandbox.only_cell("new"), "service");
}
