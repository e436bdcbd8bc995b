//! What somebody does first, in a folder that is not this checkout.

mod sandbox;

use std::{fs, process::Command};

use sandbox::{Ended, Sandbox};

fn empty() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::remove_file(sandbox.path("matrix.yaml")).expect("the matrix of a new sandbox");
    sandbox
}

#[test]
fn with_no_matrix_the_built_in_one_is_used() {
    empty()
        .run("list --profile smoke")
        .exits(0)
        .says("debian-trixie/ruby3.3/aarch64/qemu-6.12")
        .says("stackproof init");
}

#[test]
fn init_writes_a_matrix_that_loads_and_overwrites_nothing() {
    let sandbox = empty();
    sandbox.write(".github/workflows/stackproof.yml", "mine");
    sandbox
        .run("init")
        .exits(0)
        .says("wrote  matrix.yaml")
        .says("kept   .github/workflows/stackproof.yml");
    assert_eq!(sandbox.read(".github/workflows/stackproof.yml"), "mine");
    let cells = sandbox.run("list --profile smoke --backend static --profiler mine=/bin/sh");
    assert_eq!(cells.exits(0).text, "debian/python3.13/x86_64/static\n");
}

#[test]
fn the_examples_that_init_offers_load_once_they_are_no_comments() {
    let sandbox = empty();
    sandbox.run("init").exits(0);
    let matrix = sandbox
        .read("matrix.yaml")
        .replace("\n  # launched:", "\n  launched:");
    let matrix = matrix
        .replace("\n  # daemon:", "\n  daemon:")
        .replace("\n  #   ", "\n    ");
    sandbox.write("matrix.yaml", &matrix);
    let cells = sandbox.run("list --profile smoke --backend qemu --profiler launched,daemon");
    assert_eq!(cells.exits(0).text, "debian/python3.13/x86_64/qemu-6.12\n");
}

#[test]
fn the_schema_has_the_keys_and_the_keywords() {
    let schema = Sandbox::new().run("schema").json();
    assert_eq!(
        schema["required"],
        serde_json::json!(["version", "distros"])
    );
    assert_eq!(schema["$defs"]["Build"]["additionalProperties"], false);
    assert!(
        schema["$defs"]["Entry"]["properties"]["lacks"]
            .to_string()
            .contains(r#"["lines","c-frames","thread-names","#)
    );
}

#[test]
fn bash_completes_a_command() {
    let script = Sandbox::new().run("completions bash").text
        + "\nCOMP_WORDS=(stackproof bis); COMP_CWORD=1; _stackproof stackproof bis stackproof; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        Ended::of(Command::new("bash").args(["-c", &script]))
            .exits(0)
            .text,
        "bisect\n"
    );
}

#[test]
fn a_profiler_that_is_described_wrongly_is_named_with_its_line() {
    let refusal = |entry: &str| {
        Sandbox::with_keys(&format!("profilers:\n  mine: {{ {entry} }}\n")).run("list")
    };
    refusal("adapter: pyspy")
        .exits(2)
        .says("did you mean `py-spy`");
    refusal("runtimes: [ruby], format: pprof")
        .exits(2)
        .says("it needs `command`");
    refusal("adapter: rbspy, command: 'x {pids}'")
        .exits(2)
        .says("did you mean `pid`");
    for (entry, words) in [
        ("adapter: rbspy, command: 'x {pdi}'", "did you mean `pid`"),
        (
            "adapter: rbspy, mode: system",
            "only a profiler with `mode: attach`",
        ),
        (
            "adapter: rbspy, mode: launch, command: x",
            "has to start `{interpreter} {workload}`",
        ),
        (
            "adapter: stackprof, env: {}",
            "give the profiler `{output}`",
        ),
        ("adapter: stackprof, stop: x", "remove `ready` and `stop`"),
        ("adapter: perf, repeat: true", "takes one snapshot"),
        ("adapter: austin, exit_codes: []", "name at least one"),
        ("adapter: austin, releases: '3.9'", "is no range"),
        ("adapter: austin, pip: [--pre]", "is not a requirement"),
    ] {
        refusal(entry).exits(2).says(words);
    }
    Sandbox::new()
        .run("list --profiler py-spy=absent")
        .exits(4)
        .says("cannot read the profiler absent");
}
