//! The keys by which a matrix says how another profiler is installed, run and read.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{
    adapters::{in_docker, passed},
    profilers::{binary, result_of},
    sandbox::Sandbox,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("py_spy_is_launched_and_follows_children", launched),
    ("py_spys_native_frames_are_judged_if_claimed", native),
    ("one_stray_frame_is_ignored_and_replay_agrees", stray_frame),
    ("a_script_is_converted_or_its_dialect_is_an_error", script),
    ("a_build_and_a_profiler_give_flags_and_variables", flags),
];

/// py-spy is right on this build.
const BUILD: &str = "conda/python3.11";

/// A matrix with these entries of py-spy 0.4.3, each a name and its other keys.
fn with_py_spies(entries: &[(&str, &str)]) -> Sandbox {
    let path = binary("py-spy", "0.4.3");
    let entries = entries
        .iter()
        .map(|(name, keys)| format!("  {name}: {{ adapter: py-spy, binary: {path:?}, {keys} }}\n"));
    Sandbox::with_keys(&format!("profilers:\n{}", entries.collect::<String>()))
}

fn launched() {
    let sandbox = with_py_spies(&[(
        "starter",
        "mode: launch, format: speedscope, command: '{profiler} record --subprocesses --threads \
         --idle -r {hertz} -f speedscope -o {output} -- {interpreter} {workload}'",
    )]);
    in_docker(&sandbox, BUILD, "--profiler starter --workload fork,shares").exits(0);
    let cell = sandbox.only_cell("pass");
    passed(result_of(&cell, "starter"), "stacks.fork");
    passed(result_of(&cell, "starter"), "weights.shares");
}

fn native() {
    let command = "command: '{profiler} record -p {pid} -d {seconds} -f raw -o {output}";
    let sandbox = with_py_spies(&[
        ("unclaimed", &format!("{command} --native'")),
        ("true", &format!("native_frames: true, {command} --native'")),
        ("boastful", &format!("native_frames: true, {command}'")),
    ]);
    let asked = "--profiler unclaimed,true,boastful --workload mixed";
    in_docker(&sandbox, BUILD, asked)
        .exits(1)
        .says("boastful: native.mixed");
    let cell = sandbox.only_cell("fail");
    assert_eq!(result_of(&cell, "unclaimed")["verdict"], "pass");
    passed(result_of(&cell, "true"), "native.mixed");
}

fn stray_frame() {
    let stray = "__init__ (__init__:0)";
    let sandbox = with_py_spies(&[
        ("strict", "seconds: 3"),
        ("lenient", &format!("ignore_frames: ['{stray}']")),
    ]);
    let asked = "--profiler strict,lenient --workload calls";
    in_docker(&sandbox, "conda/python3.13", asked)
        .exits(1)
        .says("strict: stacks.calls");
    let cell = sandbox.only_cell("fail");
    passed(result_of(&cell, "lenient"), "stacks.calls");
    let listed = format!("lenient: frames that match `{stray}` are ignored");
    assert!(sandbox.read("results/summary.md").contains(&listed));
    sandbox
        .run("replay results")
        .exits(1)
        .says("FAILED strict: stacks.calls")
        .says("ok     lenient: stacks.calls");
}

/// It has py-spy sample, and prints that in a dialect of its own.
const SCRIPT: &str = r#"#!/usr/bin/env python3
import os, re, sys
files, pid = sys.argv[1:]
os.system(f"{files}/py-spy record -p {pid} -d 2 -f raw -o /tmp/raw >/dev/null")
print(re.sub(r" \(([^;]*)\)", r"@\1", open("/tmp/raw").read()))
sys.exit(7)
"#;

fn script() {
    let entry = |name: &str, keys: &str| {
        format!(
            "  {name}: {{ runtimes: [cpython], binary: wrapper.py, files: tools, format: collapsed, \
             command: '{{profiler}} {{files}} {{pid}}', {keys} }}\n"
        )
    };
    let convert = r#"convert: "sed -E 's/@([^; ]*)/ (\\1)/g'""#;
    let sandbox = Sandbox::with_keys(&format!(
        "profilers:\n{}{}{}{}",
        entry("whole", &format!("exit_codes: [7], {convert}")),
        entry("unconverted", "exit_codes: [7]"),
        entry("misconverted", "exit_codes: [7], convert: 'false'"),
        entry("ending", convert),
    ));
    sandbox.write("wrapper.py", SCRIPT);
    fs::create_dir(sandbox.path("tools")).expect("a folder");
    let copy = sandbox.path("tools/py-spy");
    fs::copy(binary("py-spy", "0.4.3"), &copy).expect("py-spy");
    fs::set_permissions(copy, PermissionsExt::from_mode(0o755)).expect("a file");

    let asked = "--profiler whole,unconverted,misconverted,ending --workload chain";
    in_docker(&sandbox, BUILD, asked)
        .exits(1)
        .says("is in a dialect that is not understood: <module>@chain.py")
        .says("misconverted: its `convert` command")
        .says("it ended with exit status: 7");
    let cell = sandbox.only_cell("fail");
    let verdicts =
        ["whole", "unconverted", "ending"].map(|name| &result_of(&cell, name)["verdict"]);
    assert_eq!(verdicts, ["pass", "error", "fail"]);
}

fn flags() {
    // The workload parks in a function that tells what the interpreter was given.
    let workload = "import os, sys
from stackproof import park, rename
def given():
    park()
rename(given, '_'.join([*sys._xoptions, os.environ.get('WORD', 'unset')]))
given()
";
    let sandbox = Sandbox::with_matrix(&format!(
        "version: 1
defaults: {{ arch: [x86_64], backends: [docker] }}
workloads: [given.py]
distros:
  own:
    debian: bookworm
    builds:
      python: {{ runtime: cpython, packages: [python3.11], command: python3.11, flags: [-X, build] }}
profilers:
  py-spy: {{ binary: {:?}, flags: [-X, profiler], env: {{ WORD: set }} }}
",
        binary("py-spy", "0.4.3")
    ));
    sandbox.write("given.py", workload);
    sandbox.run("--workload given").exits(0);
    let cell = sandbox.only_cell("new");
    for (name, function) in [
        ("stackproof", "build_unset"),
        ("py-spy", "build_profiler_set"),
    ] {
        let seen = result_of(&cell, name)["stacks"][0]["seen"].to_string();
        assert!(seen.contains(function), "{function} is not in {seen}");
    }
}
