//! `run:` steps in a VM, with real package managers and repositories on loopback.

use std::{fs, path::PathBuf, process::Command};

use stackproof_images::Platform::{self, Amd64, Arm64};

use crate::{
    builds::in_conda_for,
    repository::{
        Manager::{self, Apt, Dnf},
        Repository,
    },
    sandbox::{Ended, Sandbox},
    server::Server,
};

pub const TRIALS: &[(&str, fn())] = &[("one_that_fails_is_quoted", failure)];

pub const SLOW: &[(&str, fn())] = &[
    (
        "apt_on_x86_64_brings_drift_and_the_lock_outlives_it",
        || the_lock_outlives(&drifted(Apt, Amd64)),
    ),
    ("apt_on_aarch64_brings_drift", || drop(drifted(Apt, Arm64))),
    ("dnf_on_x86_64_brings_drift", || drop(drifted(Dnf, Amd64))),
    ("dnf_on_aarch64_brings_drift", || drop(drifted(Dnf, Arm64))),
    ("they_alone_get_the_hosts_proxy_and_certificates", proxy),
];

fn matrix(arch: Platform, build: &str) -> String {
    format!(
        "version: 1\nprofiles: {{ smoke: {{ workloads: [chain] }} }}\nkernels: {{ \"6.12\": {{ debian: trixie }} }}\n\
         defaults: {{ arch: [{arch}], kernels: [\"6.12\"] }}\n\
         distros:\n  own:\n    debian: trixie\n    builds:\n      one: {{ {build} }}\n"
    )
}

/// Two builds of conda's between which a fact moved, each as `VERSION=BUILD`.
fn releases(platform: Platform) -> [&'static str; 2] {
    match platform {
        Amd64 => ["3.14.4=habeac84_100_cp314", "3.14.5=habeac84_100_cp314"],
        Arm64 => ["3.13.15=hd0fdf85_103_cp313", "3.14.4=hfd9ac0a_100_cp314"],
    }
}

/// The files of a package that has this release under `/opt/own`.
fn python_package(sandbox: &Sandbox, platform: Platform, release: &str) -> PathBuf {
    let prefix = in_conda_for(platform, &format!("python={release}"), "/");
    let root = sandbox.path(release);
    fs::create_dir_all(root.join("opt/own/lib")).expect("a folder");
    let copy = "cp -a bin \"$0\" && cp -a lib/python3.?? \"$0/lib\" && rm -r \"$0\"/lib/*/config-*";
    let mut shell = Command::new("sh");
    shell.args(["-c", copy]).arg(root.join("opt/own"));
    Ended::of(shell.current_dir(prefix)).exits(0);
    root
}

/// A matrix whose goldens and lock have one release, and whose repository has the next.
struct Drifted {
    sandbox: Sandbox,
    _repository: Repository,
}

fn drifted(manager: Manager, platform: Platform) -> Drifted {
    let repository = Repository::start(manager);
    let build = format!(
        "runtime: cpython, packages: {:?}, run: {}, command: /opt/own/bin/python3",
        manager.packages(),
        repository.steps_to_install("own-python")
    );
    let sandbox = Sandbox::with_matrix(&matrix(platform, &build));
    let run = |words: &str| Ended::of(sandbox.command(words).env("DOCKER_HOST", "unix:///nowhere"));
    let publish = |release: &'static str| {
        let (version, _) = release.split_once('=').expect("a build");
        let files = python_package(&sandbox, platform, release);
        repository.publish("own-python", version, &files);
        format!("{version}-1")
    };
    let [old, new] = releases(platform);

    let old = publish(old);
    run("bless").exits(0);
    let lock = sandbox.read("matrix.lock");
    assert!(lock.contains(&format!("- own-python {old} ")), "{lock}");
    assert!(!lock.contains("10.0.2.2"), "{lock}");

    let new = publish(new);
    run("--locked").exits(0);
    assert_eq!(sandbox.only_cell("pass")["packages"]["own-python"], old);
    run("--latest")
        .exits(3)
        .says(&format!("own-python {old} → {new}"));
    assert_eq!(sandbox.only_cell("drift")["packages"]["own-python"], new);
    assert_eq!(sandbox.read("matrix.lock"), lock);
    Drifted {
        sandbox,
        _repository: repository,
    }
}

fn the_lock_outlives(Drifted { sandbox, .. }: &Drifted) {
    const MOVE: &str = "own-python 3.14.4-1 → 3.14.5-1";
    sandbox.run("cache export all.tar").exits(0);
    let elsewhere = |words| sandbox.run_with_cache("cache", words);
    elsewhere("cache import all.tar").exits(0);
    elsewhere("--locked --offline").exits(0);
    assert_eq!(sandbox.only_cell("pass")["version"], "3.14.4");

    fs::remove_dir_all(sandbox.path("cache/steps")).expect("a folder");
    elsewhere("--locked")
        .exits(4)
        .says("no longer install what the lock has")
        .says(MOVE);
    sandbox.run("update").exits(0).says(MOVE);
}

fn failure() {
    let build = "runtime: ruby, packages: [ruby3.3], command: ruby3.3, backends: [static], \
                 run: ['echo first >/kept', 'read word </kept; echo $word of all; exit 100', 'exit 1']";
    Sandbox::with_matrix(&matrix(Amd64, build))
        .run("")
        .exits(4)
        .says("a `run:` step ended with status 100: read word")
        .says("first of all");
}

fn proxy() {
    let sandbox = Sandbox::new();
    let write_matrix = |step: &str| {
        let build = format!(
            "runtime: ruby, packages: [ruby3.3, apt, coreutils, dpkg], command: ruby3.3, run: [{step:?}]"
        );
        sandbox.write("matrix.yaml", &matrix(Amd64, &build));
    };
    // This fills the cache, so that the host needs nothing through the proxy.
    write_matrix("true");
    sandbox.run("").exits(0);

    let mut openssl = Command::new("openssl");
    openssl.args(
        "req -x509 -newkey rsa:2048 -noenc -keyout server.key -out server.pem \
         -subj /CN=packages.invalid -addext subjectAltName=DNS:packages.invalid"
            .split_whitespace(),
    );
    Ended::of(openssl.current_dir(sandbox.path("."))).exits(0);
    let proxy = Server::start(include_str!("proxy.py"), &sandbox.path("."));
    // The port makes the steps new to the cache.
    write_matrix(&format!(
        "/usr/lib/apt/apt-helper download-file https://packages.invalid/ /tmp/got; cp /tmp/got / # {}",
        proxy.url
    ));
    let mut command = sandbox.command("");
    Ended::of(command.env("https_proxy", &proxy.url))
        .exits(4)
        .says("certificate verify failed");
    Ended::of(command.env("SSL_CERT_FILE", sandbox.path("server.pem"))).exits(0);

    let keys = "echo got=$(cat /got) networks=$(ls /sys/class/net) \
                lent=$(cat /etc/resolv.conf /etc/ssl/certs/* 2>/dev/null)$https_proxy.; exit\n";
    sandbox
        .type_into("shell", keys)
        .exits(0)
        .says("got=proxied networks=lo lent=.");
}
