//! What somebody does first, in a folder that is not this checkout.

mod sandbox;

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command};

use sandbox::{Ended, Sandbox, in_checkout};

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
fn the_placeholder_that_init_writes_runs_only_when_it_is_named() {
    let sandbox = empty();
    sandbox.run("init").exits(0);
    let selected = |flags: &str| {
        let mut run = sandbox.command(&format!(
            "--distro debian --backend static --offline {flags}"
        ));
        Ended::of(run.env("STACKPROOF_CACHE", sandbox.path("cache")));
        sandbox.results()["profilers"]["selected"].clone()
    };
    assert_eq!(selected(""), serde_json::json!(["stackproof"]));
    assert_eq!(
        selected("--profiler mine=/bin/sh"),
        serde_json::json!(["mine"])
    );
}

/// Gives a `PATH` that has only these programs, each a shell script.
fn path_with(sandbox: &Sandbox, programs: &[(&str, &str)]) -> PathBuf {
    for (name, script) in programs {
        let file = format!("bin/{name}");
        sandbox.write(&file, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(sandbox.path(&file), fs::Permissions::from_mode(0o755))
            .expect("our own file");
    }
    sandbox.path("bin")
}

#[test]
fn doctor_and_dev_name_the_packages_of_the_hosts_own_manager() {
    let managers = [
        ("dnf", "dnf install", "gnupg2", "glibc-static"),
        ("pacman", "pacman -S", "gnupg", "glibc"),
    ];
    for (manager, command, gpg, libc) in managers {
        let sandbox = Sandbox::new();
        let programs = [
            (manager, ""),
            ("cargo", ""),
            ("awk", "exec /usr/bin/awk \"$@\""),
            ("dirname", "exec /usr/bin/dirname \"$@\""),
            ("uname", "exec /bin/uname \"$@\""),
        ];
        let path = path_with(&sandbox, &programs);
        Ended::of(sandbox.command("doctor").env("PATH", &path))
            .exits(4)
            .says(&format!("run `{command} {gpg}` as root"))
            .says(" keyring ")
            .says(" kvm ");
        let mut dev = Command::new("/bin/bash");
        Ended::of(dev.arg(in_checkout("dev")).arg("setup").env("PATH", &path))
            .exits(4)
            .says(&format!("./dev again: {command} qemu-system-x86"))
            .says(&format!(" {gpg} gcc make {libc} "));
    }
}

#[test]
fn with_no_static_libc_the_build_goes_on_without_that_agent() {
    let sandbox = Sandbox::new();
    let script = sandbox.path("build-script");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-o"]).arg(&script);
    Ended::of(rustc.arg(in_checkout("orchestrator/build.rs"))).exits(0);
    let sysroot = Ended::of(Command::new("rustc").args(["--print", "sysroot"])).text;
    let mut build = Command::new(script);
    build
        .env_clear()
        .env("PATH", path_with(&sandbox, &[("cc", "echo libc.a")]))
        .env("RUSTC", format!("{}/bin/rustc", sysroot.trim()))
        .env("CARGO_MANIFEST_DIR", sandbox.path("."))
        .env("OUT_DIR", sandbox.path("."));
    Ended::of(&mut build)
        .exits(0)
        .says("the static libc of cc is missing");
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
