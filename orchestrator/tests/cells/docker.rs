//! The `docker` backend, on the real engine.

use std::{
    process::{Child, Command, Stdio},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use stackproof_images::Tree;

use crate::{
    builds::cache,
    check,
    faults::wait_for,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("the_oldest_ruby_runs_its_workloads", oldest_ruby),
    (
        "proves_the_goldens_that_vms_made",
        proves_the_goldens_that_vms_made,
    ),
    (
        "a_container_is_confined_and_goes_with_an_interrupt",
        a_container_is_confined_and_goes_with_an_interrupt,
    ),
    (
        "cache_removes_what_a_killed_run_left",
        cache_removes_what_a_killed_run_left,
    ),
    (
        "an_engine_that_goes_away_is_an_error",
        an_engine_that_goes_away_is_an_error,
    ),
    (
        "another_architecture_or_no_engine_is_an_error",
        another_architecture_or_no_engine_is_an_error,
    ),
];

pub const PYTHON: &str = "--backend docker --cell debian-trixie/python3.13/x86_64/docker";

pub fn docker(words: &str) -> Ended {
    Ended::of(Command::new("docker").args(shlex::split(words).expect("closed quotes")))
}

/// The address of the engine that the `docker` command uses.
pub fn engine_address() -> String {
    std::env::var("DOCKER_HOST").unwrap_or_else(|_| {
        let context = docker("context inspect --format {{.Endpoints.docker.Host}}");
        context.exits(0).text.trim().into()
    })
}

/// An image in the engine, which is removed with this value.
pub struct Imported(pub String);

impl Imported {
    /// `changes` are lines of a Dockerfile.
    pub fn of(tree: &Tree, name: &str, changes: &[&str]) -> Self {
        let image = Self(format!("{name}-under-test:{}", std::process::id()));
        let mut import = Command::new("docker");
        import
            .arg("import")
            .args(changes.iter().map(|change| format!("--change={change}")))
            .args(["-", &image.0])
            .stdin(tree.tar(&cache(), &[]).expect("a tar file"));
        Ended::of(&mut import).exits(0);
        image
    }
}

impl Drop for Imported {
    fn drop(&mut self) {
        docker(&format!("image rm {}", self.0));
    }
}

/// The names of the containers and of the images that the process has in the engine.
pub fn owned_by(pid: u32) -> Vec<String> {
    let listings = [
        "ps --all --format {{.Names}}",
        "images --format {{.Repository}}",
    ];
    let text = listings
        .map(|listing| docker(&format!("{listing} --filter label=stackproof.owner")).text)
        .concat();
    text.lines()
        .filter(|name| name.contains(&format!("-{pid}-")))
        .map(String::from)
        .collect()
}

fn proves_the_goldens_that_vms_made() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("--profile ci --backend docker --arch x86_64 --golden");
    let child = command
        .arg(in_checkout("guest-tests/golden"))
        .stdout(Stdio::piped())
        .spawn()
        .expect("stackproof starts");
    let pid = child.id();
    Ended::after(child).exits(0);
    for cell in sandbox.results()["cells"].as_array().expect("a list") {
        assert_eq!(cell["backend"], "docker");
        assert!(
            ["golden.facts", "golden.ways", "golden.stacks"]
                .iter()
                .all(|name| check(cell, name)["ok"] == true)
        );
    }
    assert_eq!(owned_by(pid), [""; 0]);
}

/// Returns stackproof, and what the engine says of its container once that runs.
pub fn start_idle_container(sandbox: &Sandbox) -> (Child, Value) {
    sandbox.write("idle.py", "import time\ntime.sleep(600)\n");
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "workloads: [idle.py]\n"),
    );
    let child = sandbox
        .command(&format!("{PYTHON} --workload idle"))
        .stdout(Stdio::piped())
        .spawn()
        .expect("stackproof starts");
    let container = wait_for("the container", Duration::from_secs(600), || {
        let found: Value = serde_json::from_str(
            &docker(&format!(
                "container inspect {}",
                owned_by(child.id()).first()?
            ))
            .text,
        )
        .ok()?;
        (found[0]["State"]["Running"] == true).then(|| found[0].clone())
    });
    (child, container)
}

fn a_container_is_confined_and_goes_with_an_interrupt() {
    let sandbox = Sandbox::new();
    let (child, container) = start_idle_container(&sandbox);
    let pid = child.id();
    kill_process(Pid::from_child(&child), Signal::INT).expect("our own child");
    Ended::after(child).exits(130);
    assert_eq!(owned_by(pid), [""; 0]);

    let host = &container["HostConfig"];
    assert_eq!(
        [
            &host["NetworkMode"],
            &host["Privileged"],
            &container["Mounts"]
        ],
        [&json!("none"), &json!(false), &json!([])]
    );
    let paranoid =
        std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").expect("perf events");
    let major = docker("version --format {{.Server.Version}}")
        .text
        .split('.')
        .next()
        .and_then(|major| major.parse::<u32>().ok());
    let needs_admin =
        major.expect("a version") < 23 || paranoid.trim().parse::<i32>().expect("a number") > 2;
    assert_eq!(host["CapDrop"], json!(["ALL"]));
    for granted in host["CapAdd"]
        .as_array()
        .expect("a list")
        .iter()
        .filter_map(Value::as_str)
    {
        let granted = granted.trim_start_matches("CAP_");
        assert!(
            ["BPF", "PERFMON", "SYS_PTRACE", "SYS_RESOURCE"].contains(&granted)
                || granted == "SYS_ADMIN" && needs_admin,
            "{granted}"
        );
    }
}

fn cache_removes_what_a_killed_run_left() {
    let sandbox = Sandbox::new();
    let (mut child, container) = start_idle_container(&sandbox);
    sandbox.run("cache").exits(0).says("trees");
    assert_eq!(
        owned_by(child.id()).len(),
        2,
        "what a live run owns has to stay"
    );
    // So many that runs which prune at once are sure to meet.
    let owner = container["Config"]["Labels"]["stackproof.owner"]
        .as_str()
        .expect("a label");
    sandbox.write("empty.tar", &"\0".repeat(1024));
    for number in 0..20 {
        let mut import = Command::new("docker");
        import.args([
            "import",
            "--change",
            &format!("LABEL stackproof.owner={owner}"),
        ]);
        Ended::of(
            import
                .arg(sandbox.path("empty.tar"))
                .arg(format!("more-{owner}-{number}")),
        )
        .exits(0);
    }
    child
        .kill()
        .and_then(|()| child.wait())
        .expect("our own child");
    // With an empty cache to measure, they all reach the engine together.
    let prune = || {
        sandbox
            .command("cache")
            .env("XDG_CACHE_HOME", sandbox.path("cache"))
            .stdout(Stdio::piped())
            .spawn()
    };
    wait_for("the engine to be clear", Duration::from_secs(60), || {
        for run in [(); 8].map(|()| prune()) {
            Ended::after(run.expect("stackproof starts"))
                .exits(0)
                .says("that a crash left");
        }
        owned_by(child.id()).is_empty().then_some(())
    });
}

fn another_architecture_or_no_engine_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&PYTHON.replace("x86_64", "aarch64"))
        .exits(4)
        .says("runs amd64 programs, not arm64 ones");
    let mut command = sandbox.command(PYTHON);
    let ended = Ended::of(command.env(
        "DOCKER_HOST",
        format!("unix://{}", sandbox.path("absent").display()),
    ));
    ended
        .exits(4)
        .says("no Docker engine answers at unix://")
        .says("--backend qemu");
    sandbox.only_cell("error");
}

/// The real engine is reached through a relay, which is then killed.
fn an_engine_that_goes_away_is_an_error() {
    let (sandbox, folder) = (Sandbox::new(), tempfile::tempdir().expect("a folder"));
    let socket = folder.path().join("engine");
    let mut relay = Command::new("socat");
    let engine = engine_address()
        .replace("unix://", "UNIX-CONNECT:")
        .replace("tcp://", "TCP:");
    relay
        .args(["UNIX-LISTEN:engine,fork", &engine])
        .current_dir(&folder);
    let mut relay = std::os::unix::process::CommandExt::process_group(&mut relay, 0)
        .spawn()
        .expect("socat");
    wait_for("the relay", Duration::from_secs(10), || {
        socket.exists().then_some(())
    });
    let mut command = sandbox.command(PYTHON);
    let child = command
        .env("DOCKER_HOST", format!("unix://{}", socket.display()))
        .stdout(Stdio::piped())
        .spawn()
        .expect("stackproof starts");
    let (pid, console) = (
        child.id(),
        sandbox.path("results/cells/debian-trixie/python3.13/x86_64/docker/console.log"),
    );
    wait_for("a workload", Duration::from_secs(600), || {
        std::fs::read_to_string(&console)
            .ok()
            .filter(|log| log.contains("starting"))
    });
    rustix::process::kill_process_group(Pid::from_child(&relay), Signal::KILL)
        .expect("our own child");
    relay.wait().expect("our own child");
    Ended::after(child)
        .exits(4)
        .says("retried once")
        .says("no Docker engine answers");
    sandbox.only_cell("error");
    wait_for("the engine to be clear", Duration::from_secs(60), || {
        sandbox.run("cache").exits(0);
        owned_by(pid).is_empty().then_some(())
    });
}

/// Ruby 2.7 freezes more strings than its successors, and has instructions with no line in a block.
fn oldest_ruby() {
    Sandbox::new()
        .run("--cell debian-bullseye/ruby2.7/x86_64/* --backend docker --workload chain,calls")
        .exits(0)
        .says("1 new in");
}
