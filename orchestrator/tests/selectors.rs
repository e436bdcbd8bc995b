//! Which cells a command line selects, and what a run does on a machine that cannot test them.

mod sandbox;

use sandbox::{Ended, Sandbox};

fn sandbox() -> Sandbox {
    Sandbox::with_matrix(include_str!("sandbox/matrix.yaml"))
}

fn listed(selectors: &str) -> Vec<String> {
    sandbox()
        .run(&format!("list {selectors}"))
        .exits(0)
        .text
        .lines()
        .map(str::to_owned)
        .collect()
}

fn without_qemu(sandbox: &Sandbox, words: &str) -> Ended {
    let mut command = sandbox.command(words);
    command.env(
        "DOCKER_HOST",
        format!("unix://{}", sandbox.path("no engine").display()),
    );
    Ended::of(
        command
            .env("PATH", sandbox.path("empty"))
            .env("STACKPROOF_CACHE", sandbox.path("cache")),
    )
}

#[test]
fn selectors_filter_the_whole_matrix_or_a_profile() {
    assert_eq!(
        listed("--build 'ruby*'"),
        [
            "old/ruby2.7/aarch64/qemu-5.10",
            "old/ruby2.7/aarch64/static"
        ]
    );
    assert_eq!(
        listed("--distro stable,old --arch amd64"),
        ["stable/python3.13/x86_64/qemu-6.12"]
    );
    assert_eq!(
        listed("--profile smoke --arch aarch64"),
        ["stable/python3.13/aarch64/qemu-6.12"]
    );
    assert_eq!(listed("--cell '*/static'"), ["old/ruby2.7/aarch64/static"]);
}

#[test]
fn backend_and_kernel_replace_the_choice_of_the_matrix() {
    assert_eq!(
        listed("--arch x86_64 --backend static"),
        ["stable/python3.13/x86_64/static"]
    );
    assert_eq!(
        listed("--arch x86_64 --kernel 5.10"),
        ["stable/python3.13/x86_64/qemu-5.10"]
    );
    assert_eq!(
        listed("--arch x86_64 --backend auto,qemu --kernel 6.12"),
        ["stable/python3.13/x86_64/qemu-6.12"]
    );
}

#[test]
fn a_selector_that_matches_nothing_exits_4_with_the_nearest_name() {
    for (selectors, nearest) in [
        ("--distro stabel", "stable"),
        ("--distro old,stabel", "stable"),
        ("--build python3.12", "python3.13"),
        ("--profile smok", "smoke"),
        ("--kernel 6.1", "6.12"),
        ("--workload thread", "threads"),
        (
            "--cell old/ruby2.7/aarch64/qemu",
            "old/ruby2.7/aarch64/qemu-5.10",
        ),
    ] {
        sandbox()
            .run(selectors)
            .exits(4)
            .says(&format!("did you mean `{nearest}`?"));
    }
    sandbox()
        .run("--distro old --arch x86_64")
        .exits(4)
        .says("no cell matches `--arch x86_64`");
}

#[test]
fn bad_usage_exits_2() {
    sandbox().run("-j 0").exits(2);
    sandbox()
        .run("--arch riscv64")
        .exits(2)
        .says("expected `x86_64` or `aarch64`");
    sandbox()
        .run("--distro old list")
        .exits(2)
        .says("go after the command");
}

#[test]
fn list_ends_quietly_when_its_reader_has_gone() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Ended::of(sandbox().command("list").stdout(writer))
            .exits(0)
            .text,
        ""
    );
}

#[test]
fn a_bare_run_takes_the_smoke_profile_and_a_missing_tool_is_an_error() {
    let sandbox = sandbox();
    without_qemu(&sandbox, "")
        .exits(4)
        .says("qemu-system-aarch64 is not installed")
        .says("2 error in");
    let results = sandbox.results();
    assert_eq!(results["schema"], 1);
    assert_eq!(
        results["cells"][1]["id"],
        "stable/python3.13/aarch64/qemu-6.12"
    );
    assert_eq!(
        results["cells"][1]["workloads"],
        serde_json::json!(["chain"])
    );
    without_qemu(&sandbox, "doctor")
        .exits(4)
        .says("qemu-system-x86_64 is not installed");
}

#[test]
fn auto_names_the_cells_that_it_leaves_out_and_is_not_green_without_any() {
    let sandbox = sandbox();
    let ended = without_qemu(&sandbox, "--distro old --backend auto");
    ended
        .exits(4)
        .says("auto: left out old/ruby2.7/aarch64/docker")
        .says("can run none");
    assert_eq!(
        sandbox.results()["left_out"][0]["id"],
        "old/ruby2.7/aarch64/docker"
    );
}

#[test]
fn offline_with_an_empty_cache_is_an_error() {
    let sandbox = sandbox();
    without_qemu(&sandbox, "--offline --cell '*/static'")
        .exits(4)
        .says("is not in the cache");
}

#[test]
fn the_rerun_command_gives_the_same_cell_again() {
    let sandbox = sandbox();
    std::fs::rename(sandbox.path("matrix.yaml"), sandbox.path("it's mine.yaml")).unwrap();
    let first = r#"--matrix "it's mine.yaml" --arch x86_64 --kernel 5.10 --workload threads"#;
    without_qemu(&sandbox, first).exits(4);
    let rerun = sandbox.only_cell("error")["rerun"]
        .as_str()
        .unwrap()
        .to_owned();
    let red = sandbox.read("results/results.json");

    without_qemu(&sandbox, rerun.strip_prefix("stackproof ").unwrap()).exits(4);
    assert_eq!(sandbox.read("results/results.json"), red);
    sandbox.write(
        "results/results.json",
        &sandbox.read("results/rerun/results.json"),
    );
    let cell = sandbox.only_cell("error");
    assert_eq!(cell["id"], "stable/python3.13/x86_64/qemu-5.10");
    assert_eq!(cell["workloads"], serde_json::json!(["threads"]));
}

#[test]
fn a_run_clears_its_own_stale_files_and_no_others() {
    let sandbox = sandbox();
    let folder = "results/cells/stable/python3.13/x86_64/qemu-6.12";
    let others = ["results/notes.txt", &format!("{folder}/notes.txt")];
    others.iter().for_each(|name| sandbox.write(name, "mine"));
    sandbox.write(&format!("{folder}/console.log"), "an earlier boot");
    without_qemu(&sandbox, "--arch x86_64").exits(4);
    assert_eq!(others.map(|name| sandbox.read(name)), ["mine", "mine"]);
    assert!(!sandbox.path(&format!("{folder}/console.log")).exists());
}
