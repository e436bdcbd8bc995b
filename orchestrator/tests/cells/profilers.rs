//! Other people's profilers: the real py-spy, rbspy and Austin, and a shell that stands in for a broken one.

use std::{io::Write, path::PathBuf, process::Stdio};

use serde_json::Value;

use crate::{
    PYTHON, RUBY,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "several_run_in_one_guest_and_change_no_golden",
        several_in_one_guest,
    ),
    (
        "py_spy_is_weighed_and_fails_once_its_output_is_damaged",
        weighed,
    ),
    ("a_dynamic_one_runs_on_musl", dynamic_on_musl),
    ("a_daemon_gets_its_steps_and_its_machine", daemon),
    ("an_offset_that_nobody_knows_is_an_error", unknown_offset),
    ("each_way_of_breaking_is_a_fail_with_its_output", broken),
    ("a_shell_has_the_workloads_and_the_profiler", shell),
];

/// These boot several guests, or need rbspy 0.55, which has no package and takes minutes to compile.
pub const SLOW: &[(&str, fn())] = &[
    ("rbspy_0_45_fails_on_ruby_4_0_6", || {
        regression(
            "rbspy",
            "0.45.0",
            "conda/ruby4.0/x86_64/*",
            "chain",
            Some("rbspy: stacks.chain"),
        )
    }),
    (
        "one_is_judged_on_a_build_that_ours_cannot_read",
        unreadable_build,
    ),
    (
        "py_spy_0_4_2_loses_thread_names_on_3_14_5",
        py_spy_loses_thread_names,
    ),
    ("py_spy_0_4_3_has_them_and_fails_free_threaded", || {
        regression("py-spy", "0.4.3", PYTHON_3_14_5, "threads", None);
        regression(
            "py-spy",
            "0.4.3",
            "conda/python3.14t/x86_64/*",
            "chain",
            Some("py-spy: stacks.chain"),
        );
    }),
    (
        "rbspy_is_right_on_ruby_3_4_in_each_format",
        rbspy_in_each_format,
    ),
    ("rbspy_0_55_is_right_on_ruby_3_4", || {
        regression("rbspy", "0.55.0", "conda/ruby3.4/x86_64/*", "chain", None)
    }),
    ("rbspy_0_55_fails_on_a_stripped_ruby", || {
        regression(
            "rbspy",
            "0.55.0",
            RUBY,
            "chain",
            Some("Couldn't find Ruby VM address"),
        )
    }),
];

const PYTHON_3_14_5: &str = "conda/python3.14/x86_64/*";

/// Its time includes its start, which is slow in an emulated guest of a busy machine.
const SLOW_RBSPY: &str = "profilers:\n  rbspy: { seconds: 8 }\n";

/// Where `./dev test` installs them.
pub fn folder() -> PathBuf {
    let data = std::env::var_os("XDG_DATA_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    data.or_else(|| Some(std::env::home_dir()?.join(".local/share")))
        .expect("a home")
        .join("stackproof/profilers")
}

pub fn binary(name: &str, version: &str) -> String {
    folder()
        .join(format!("{name}-{version}/bin/{name}"))
        .display()
        .to_string()
}

fn flag(name: &str, version: &str) -> String {
    format!(
        "--profiler {}",
        shlex::try_quote(&format!("{name}={}", binary(name, version))).expect("no NUL")
    )
}

pub fn result_of<'a>(cell: &'a Value, name: &str) -> &'a Value {
    let mut all = cell["profilers"].as_array().into_iter().flatten();
    all.find(|profiler| profiler["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {cell:#}"))
}

fn regression(name: &str, version: &str, cell: &str, workload: &str, failure: Option<&str>) {
    let sandbox = Sandbox::with_keys(SLOW_RBSPY);
    let ended = sandbox.run(&format!(
        "{} --cell {cell} --workload {workload}",
        flag(name, version)
    ));
    ended
        .exits(failure.is_some().into())
        .says(failure.unwrap_or("1 pass"));
    let cell = sandbox.only_cell(if failure.is_some() { "fail" } else { "pass" });
    assert_eq!(
        result_of(&cell, name)["version"],
        format!("{name} {version}")
    );
}

fn py_spy_loses_thread_names() {
    let range = "'conda:python>=3.14.4,<=3.14.5' --workload threads --backend qemu";
    let ended = Sandbox::new().run(&format!("bisect {range} {}", flag("py-spy", "0.4.2")));
    ended.exits(0).says(
        "3.14.5 moved the verdict of py-spy: pass → fail\nthe last release before it is 3.14.4",
    );
    regression(
        "py-spy",
        "0.4.2",
        PYTHON_3_14_5,
        "threads",
        Some("thread names are lost"),
    );
}

fn rbspy_in_each_format() {
    let entry = |format| {
        let command =
            format!("{{profiler}} record -p {{pid}} -d 3 --silent --format {format} -f {{output}}");
        format!(
            "  {format}: {{ adapter: rbspy, binary: {:?}, format: {format}, command: '{command}' }}\n",
            binary("rbspy", "0.45.0")
        )
    };
    let sandbox = Sandbox::with_keys(&format!(
        "{SLOW_RBSPY}{}{}",
        entry("pprof"),
        entry("speedscope")
    ));
    let profilers = format!("{} --profiler pprof,speedscope", flag("rbspy", "0.45.0"));
    sandbox
        .run(&format!(
            "{profilers} --cell conda/ruby3.4/x86_64/* --workload chain"
        ))
        .exits(0);
    assert_eq!(
        sandbox.only_cell("pass")["profilers"]
            .as_array()
            .map(Vec::len),
        Some(3)
    );
}

fn several_in_one_guest() {
    let sandbox = Sandbox::new();
    let profilers = format!(
        "--profiler stackproof {} {}",
        flag("py-spy", "0.4.3"),
        flag("austin", "3.7.0")
    );
    let mut command = sandbox.command(&format!(
        "{profilers} --cell conda/python3.12/x86_64/* --workload threads --golden"
    ));
    Ended::of(command.arg(in_checkout("guest-tests/golden"))).exits(0);
    let cell = sandbox.only_cell("pass");
    let sum = Ended::of(std::process::Command::new("sha256sum").arg(binary("austin", "3.7.0")));
    sum.says(
        result_of(&cell, "austin")["sha256"]
            .as_str()
            .expect("a digest"),
    );
    assert!(
        sandbox
            .read("results/summary.md")
            .contains("| `conda/python3.12` | pass, 100.0% | pass, 100.0% | pass, 100.0% |")
    );
    assert!(
        sandbox
            .read("results/report.html")
            .contains("{profiler} record --pid {pid}")
    );
}

/// `subject/tests.rs` has the other kinds of damage, on output that was saved.
fn weighed() {
    let keys = format!(
        r#"profilers:
  skewed:
    adapter: py-spy
    binary: {:?}
    command: >-
      sh -c '{{profiler}} record --pid {{pid}} --duration {{seconds}} --rate {{hertz}} --format raw -o /tmp/raw &&
      while read -r line; do case $line in *shallow*) line=$line""0;; esac; echo "$line"; done </tmp/raw >{{output}}'
"#,
        binary("py-spy", "0.4.3")
    );
    let sandbox = Sandbox::with_keys(&keys);
    let cell = "--cell debian-bookworm/python3.11/x86_64/* --workload shares";
    sandbox
        .run(&format!(
            "{} --profiler skewed {cell}",
            flag("py-spy", "0.4.3")
        ))
        .exits(1)
        .says("skewed: weights.shares")
        .says("shallow has ");
    let summary = sandbox.read("results/summary.md");
    assert!(
        summary.contains("; weights right | fail, ") && summary.contains("; weights wrong |"),
        "{summary}"
    );
    let cell = sandbox.only_cell("fail");
    let right = result_of(&cell, "py-spy");
    assert_eq!(right["verdict"], "pass", "{right:#}");
    assert!(
        right["judged"]
            .to_string()
            .starts_with(r#"["stacks","lines","weights""#),
        "{right:#}"
    );
}

fn unreadable_build() {
    let sandbox = Sandbox::with_matrix(
        "version: 1\nkernels: { k: { debian: trixie } }\ndistros:\n  conda:\n    debian: trixie\n    builds:\n      \
         old: { runtime: cpython, conda: [python=3.7], command: python, arch: [x86_64], kernels: [k] }\n",
    );
    sandbox
        .run(&format!(
            "--profiler stackproof {} --workload threads",
            flag("py-spy", "0.4.3")
        ))
        .exits(1);
    let cell = sandbox.only_cell("fail");
    assert_eq!(
        ["stackproof", "py-spy"].map(|name| &result_of(&cell, name)["verdict"]),
        ["fail", "pass"]
    );
}

/// conda-forge's rbspy needs glibc and libgcc, and the guest has neither.
fn dynamic_on_musl() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!(
        "--profiler stackproof {} --cell musl/ruby3.3/x86_64/* --workload chain",
        flag("rbspy", "0.45.0")
    ));
    let cell = &sandbox.results()["cells"][0];
    assert_eq!(result_of(cell, "stackproof")["verdict"], "new");
    let rbspy = result_of(cell, "rbspy");
    assert!(
        rbspy["version"] == "rbspy 0.45.0" && rbspy["samples"].as_u64() >= Some(10),
        "{rbspy:#}"
    );
}

fn daemon() {
    let keys = format!(
        r#"profilers:
  daemon:
    adapter: py-spy
    binary: {:?}
    command: "{{profiler}} record --pid {{pid}} --format speedscope --threads --idle --output {{output}}"
    format: speedscope
    memory: 700
    version: sh -c 'read -r _ kB _ </proc/meminfo; read -r up </sys/class/net/lo/flags; echo $((kB > 600000)) $up /sys/kernel/tracing/trace_pip?'
    ready: sh -c 'set -- /proc/{{daemon}}/task/*; test $# -gt 2'
    stop: sh -c 'kill -INT {{daemon}}'
    offsets: sh -c 'echo "{{\"cpython.interpreter.imports_modules\":7664,\"cpython.frame.code\":0}}"'
known: [{{ cell: "*", profiler: daemon, check: offsets, reason: those of 3.14.4 }}]
"#,
        binary("py-spy", "0.4.3")
    );
    let sandbox = Sandbox::with_keys(&keys);
    sandbox
        .run(&format!(
            "--profiler daemon --cell {PYTHON_3_14_5} --workload threads"
        ))
        .exits(0);
    let cell = sandbox.only_cell("known");
    let result = result_of(&cell, "daemon");
    assert_eq!(result["version"], "1 0x9 /sys/kernel/tracing/trace_pipe");
    assert!(
        result.to_string().contains(
            r#""cpython.interpreter.imports_modules is 7664 by the profiler, and 7688 by truth""#
        ),
        "{result:#}"
    );
}

fn unknown_offset() {
    let offsets = r#"sh -c 'echo "{\"ruby.frame.iseqq\":16}"'"#;
    let sandbox = Sandbox::with_keys(&format!(
        "profilers:\n  rbspy:\n    seconds: 8\n    offsets: {offsets}\n"
    ));
    let rbspy = flag("rbspy", "0.45.0");
    sandbox
        .run(&format!(
            "{rbspy} --cell conda/ruby3.4/x86_64/* --workload chain"
        ))
        .exits(4)
        .says("did you mean `ruby.frame.iseq`?");
    assert_eq!(
        result_of(&sandbox.only_cell("error"), "rbspy")["verdict"],
        "error"
    );
}

fn broken() {
    let faults = [
        (
            "crashes",
            "echo oh no >&2; kill -SEGV $$",
            "SIGSEGV)\nit printed:\noh no",
        ),
        ("hangs", "while :; do :; done", "it hung, and was killed"),
        ("is-mute", ":", "its output is empty"),
        (
            "babbles",
            "echo Lorem ipsum",
            "line 1 does not end in a count: Lorem ipsum",
        ),
        ("invents", "echo main 500", "500 of 500 samples differ"),
        ("kills", "kill -KILL {pid}", "under it the workload ended"),
    ];
    let entry = |(name, script, _)| {
        format!(
            "  {name}: {{ binary: /bin/sh, runtimes: [cpython], format: collapsed, seconds: 1, command: \"{{profiler}} -c '{script}'\" }}\n"
        )
    };
    let sandbox = Sandbox::with_keys(&format!(
        "timeouts: {{ workload: 45 }}\nprofilers:\n{}",
        faults.map(entry).concat()
    ));
    sandbox
        .run(&format!("--cell {PYTHON},{RUBY} --workload chain"))
        .exits(1)
        .says("1 new, 1 fail");
    let cell = &sandbox.results()["cells"][0];
    for (name, _, words) in faults {
        let result = result_of(cell, name);
        assert!(
            result["verdict"] == "fail"
                && result["checks"][1]["detail"]
                    .as_str()
                    .is_some_and(|detail| detail.contains(words)),
            "{result:#}"
        );
    }
}

fn shell() {
    let sandbox = Sandbox::new();
    sandbox.run("shell").exits(2).says("a shell needs one cell");
    for cell in [&format!("--cell {PYTHON}"), crate::docker::PYTHON] {
        let mut command = sandbox.command(&format!("shell {cell} {}", flag("py-spy", "0.4.3")));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("stackproof starts");
        let keys = b"python3.13 chain.py &\nuntil case $(py-spy dump --pid $! 2>&1) in *park*) ;; *) false;; esac; do :; done\nx=$(py-spy dump --pid $!); echo $x large=$(($! > 5000)); exit\n";
        child
            .stdin
            .as_mut()
            .expect("a pipe")
            .write_all(keys)
            .expect("a pipe");
        Ended::from(child.wait_with_output().expect("stackproof ends"))
            .exits(0)
            .says("arrange (chain.py:10)")
            .says("large=1");
    }
}
