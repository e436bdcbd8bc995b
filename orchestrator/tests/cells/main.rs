//! The trials that need real builds: each cell of the `ci` profile, and each way in which a cell has to fail.

mod adapters;
mod archive;
mod baselines;
mod blessing;
mod breakdowns;
mod builds;
mod collapsed;
mod cores;
mod debuginfod;
mod diff;
mod docker;
mod engines;
mod facts;
mod fallbacks;
mod faults;
mod finding;
mod goldens;
mod history;
mod images;
mod inspect;
mod kernel_sources;
mod kernels;
mod languages;
mod launching;
mod locks;
mod machines;
mod modes;
mod mutations;
mod naming;
mod native;
mod nights;
mod otel;
mod outcomes;
mod overwriting;
mod privileges;
mod profilers;
mod programs;
mod record;
mod recording;
mod reports;
mod repository;
mod runtimes;
#[path = "../sandbox/mod.rs"]
mod sandbox;
mod server;
mod steps;
mod storage;
mod tables;
mod tarballs;
mod threads;
mod toolchains;
mod watching;
mod workloads;

use std::{env, process::Command};

use libtest_mimic::{Arguments, Completion, Trial};
use sandbox::{Sandbox, in_checkout};
use stackproof_images::find_tool;

/// The cells that the trials of failure use.
const PYTHON: &str = "debian-trixie/python3.13/x86_64/qemu-6.12";
const RUBY: &str = "debian-trixie/ruby3.3/x86_64/qemu-6.12";

type Trials = &'static [(&'static str, fn())];

const GROUPS: &[(&str, Trials)] = &[
    ("goldens", goldens::TRIALS),
    ("facts", facts::TRIALS),
    ("blessing", blessing::TRIALS),
    ("outcomes", outcomes::TRIALS),
    ("overwriting", overwriting::TRIALS),
    ("faults", faults::TRIALS),
    ("breakdowns", breakdowns::TRIALS),
    ("machines", machines::TRIALS),
    ("storage", storage::TRIALS),
    ("workloads", workloads::TRIALS),
    ("languages", languages::TRIALS),
    ("runtimes", runtimes::TRIALS),
    ("kernels", kernels::TRIALS),
    ("kernels", kernel_sources::TRIALS),
    ("steps", steps::TRIALS),
    ("docker", docker::TRIALS),
    ("docker", engines::TRIALS),
    ("images", images::TRIALS),
    ("fallbacks", fallbacks::TRIALS),
    ("tarballs", tarballs::TRIALS),
    ("locks", locks::TRIALS),
    ("reports", reports::TRIALS),
    ("history", history::TRIALS),
    ("watching", watching::TRIALS),
    ("tables", tables::TRIALS),
    ("nights", nights::TRIALS),
    ("inspect", inspect::TRIALS),
    ("diff", diff::TRIALS),
    ("mutations", mutations::TRIALS),
    ("native", native::TRIALS),
    ("profilers", profilers::TRIALS),
    ("adapters", adapters::TRIALS),
    ("modes", modes::TRIALS),
    ("cores", cores::TRIALS),
    ("baselines", baselines::TRIALS),
    ("otel", otel::TRIALS),
    ("programs", programs::TRIALS),
    ("record", record::TRIALS),
    ("record", recording::TRIALS),
    ("record", naming::TRIALS),
    ("record", launching::TRIALS),
    ("record", finding::TRIALS),
    ("record", threads::TRIALS),
];

/// Ignored unless they are asked for, as `./dev test --all` does.
const SLOW_GROUPS: &[(&str, Trials)] = &[
    ("storage", storage::SLOW),
    ("fallbacks", fallbacks::SLOW),
    ("toolchains", toolchains::SLOW),
    ("tarballs", tarballs::SLOW),
    ("debuginfod", debuginfod::SLOW),
    ("kernels", kernels::SLOW),
    ("kernels", kernel_sources::SLOW),
    ("steps", steps::SLOW),
    ("watching", watching::SLOW),
    ("nights", nights::SLOW),
    ("images", images::SLOW),
    ("profilers", profilers::SLOW),
    ("adapters", adapters::SLOW),
    ("programs", programs::SLOW),
    ("runtimes", runtimes::SLOW),
    ("otel", otel::SLOW),
    ("breakdowns", breakdowns::SLOW),
    ("blessing", blessing::SLOW),
];

fn main() -> std::process::ExitCode {
    let cells = Sandbox::new().run("list --profile ci");
    let mut trials = Vec::new();
    for id in cells.exits(0).text.lines().map(str::to_owned) {
        let arch = id
            .split('/')
            .nth(2)
            .expect("an id has four parts")
            .to_owned();
        trials.push(trial(format!("cell::{id}"), arch, move || {
            agrees_with_its_golden(&id)
        }));
    }
    for (groups, is_slow) in [(GROUPS, false), (SLOW_GROUPS, true)] {
        for (group, tests) in groups {
            let named = |&(name, test): &(_, fn())| {
                trial(format!("{group}::{name}"), "x86_64".into(), test)
            };
            trials.extend(
                tests
                    .iter()
                    .map(named)
                    .map(|trial| trial.with_ignored_flag(is_slow)),
            );
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A trial that is ignored on a machine without the tools, unless `STACKPROOF_REQUIRE_TOOLS` is set.
/// One that lacks a privilege is always ignored.
fn trial(name: String, arch: String, test: impl FnOnce() + Send + 'static) -> Trial {
    if let Some(reason) = privileges::lacking_for(&name) {
        return Trial::ignorable_test(name, move || Ok(Completion::ignored_with(reason)));
    }
    // Beside those that `doctor` knows.
    let tools = [
        ("::the_page", "chromium"),
        ("record::", "ruby"),
        ("record::", "python3"),
        ("programs::", "python3"),
        ("adapters::", "python3"),
        ("::gdb", "gdb-multiarch"),
        ("images::", "docker-registry"),
        ("docker::", "docker"),
        ("::an_engine", "socat"),
        ("dnf_", "createrepo_c"),
    ];
    let lacks = |&(part, tool): &(&str, &'static str)| {
        (name.contains(part) && find_tool(tool).is_none()).then_some(tool)
    };
    let needs_profilers = ["profilers::", "modes::", "otel::", "::py_spy", "::pystack"]
        .iter()
        .any(|part| name.contains(part));
    let profilers = (needs_profilers && !profilers::folder().exists()).then_some("py-spy");
    if let Some(tool) = tools
        .iter()
        .find_map(lacks)
        .or(profilers)
        .filter(|_| env::var_os("STACKPROOF_REQUIRE_TOOLS").is_none())
    {
        return Trial::ignorable_test(name, move || {
            Ok(Completion::ignored_with(format!("{tool} is not installed")))
        });
    }
    // These start no guest, so they need nothing that `doctor` looks for.
    if name.starts_with("record::") {
        return Trial::test(name, move || {
            test();
            Ok(())
        });
    }
    let needs_docker = [
        "docker::",
        "images::",
        "programs::",
        "adapters::",
        "modes::",
        "runtimes::",
        "baselines::",
        "otel::",
    ]
    .iter()
    .any(|group| name.starts_with(group));
    Trial::ignorable_test(name, move || {
        let doctor = Sandbox::new().run(&format!("doctor --arch {arch}"));
        let lacks_docker = needs_docker && doctor.text.contains("absent  docker");
        if (doctor.code == Some(4) || lacks_docker)
            && env::var_os("STACKPROOF_REQUIRE_TOOLS").is_none()
        {
            let mut lines = doctor.text.lines();
            let problem = lines
                .find(|line| line.starts_with("problem ") || line.starts_with("absent  docker"));
            return Ok(Completion::ignored_with(problem.ok_or(&doctor.text)?));
        }
        doctor.exits(0);
        test();
        Ok(Completion::Completed)
    })
}

fn agrees_with_its_golden(id: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--profile ci --cell {id} --golden"));
    sandbox::Ended::of(
        command
            .arg(in_checkout("guest-tests/golden"))
            .arg("--lock")
            .arg(in_checkout("matrix.lock")),
    )
    .exits(0);

    let cell = &sandbox.results()["cells"][0];
    // The profile lets a distro rebuild a package, as long as no fact moves.
    assert!(
        cell["verdict"] == "pass" || cell["verdict"] == "rebuilt",
        "{cell:#}"
    );
    if cell["runtime"] == "node" {
        assert_eq!(check(cell, "golden.facts")["ok"], true);
        assert!(cell["notes"].to_string().contains("it judged facts alone"));
        return;
    }
    for name in [
        "guest.identity",
        "stacks.chain",
        "stacks.calls",
        "golden.facts",
        "golden.kernel",
    ] {
        assert_eq!(check(cell, name)["ok"], true, "{name}");
    }
    let own_frame = if id.starts_with("native/") {
        "descend"
    } else {
        "/stackproof/chain."
    };
    assert!(
        sandbox
            .read(&format!("results/cells/{id}/evidence.json"))
            .contains(own_frame)
    );
}

/// A command that has no capabilities, even if the tests run as root.
fn unprivileged(program: &str) -> Command {
    let mut command = Command::new("setpriv");
    if rustix::process::geteuid().is_root() {
        command.args(["--bounding-set=-all", "--inh-caps=-all"]);
    }
    command.arg(program);
    command
}

#[track_caller]
fn check<'a>(cell: &'a serde_json::Value, name: &str) -> &'a serde_json::Value {
    let mut checks = cell["profilers"][0]["checks"]
        .as_array()
        .into_iter()
        .flatten();
    checks
        .find(|check| check["name"] == name)
        .unwrap_or_else(|| panic!("no check {name} in {cell:#}"))
}
