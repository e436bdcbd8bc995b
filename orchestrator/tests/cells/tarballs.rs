//! Builds that come as tarballs, in the layouts of python-build-standalone and ruby-builder.

use std::{fs, process::Command};

use sha2::{Digest, Sha256};
use stackproof_images::{Platform, Source};

use crate::{
    archive::Archive,
    builds::{cache, in_conda, python_3_14},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("one_is_locked_by_its_digest_and_exported", locked),
    ("a_bad_one_is_refused_with_the_cause", refusals),
];

pub const SLOW: &[(&str, fn())] = &[("both_layouts_run_in_a_guest", in_a_guest)];

fn matrix(backend: &str, build: &str) -> String {
    format!(
        "version: 1\nprofiles: {{ smoke: {{}} }}\ndefaults: {{ arch: [x86_64], backends: [{backend}] }}\n\
         distros:\n  own:\n    debian: trixie\n    builds:\n      one: {{ {build} }}\n"
    )
}

fn python(archive: &str) -> String {
    format!("runtime: cpython, command: python3.14, archive: {archive:?}")
}

/// Packs `members` of `folder` under `prefix`.
fn pack(sandbox: &Sandbox, name: &str, folder: &std::path::Path, members: &str, prefix: &str) {
    let mut tar = Command::new("tar");
    tar.args(["--create", "--auto-compress", "--file"])
        .arg(sandbox.path(name))
        .arg(format!("--transform=s,^,{prefix}/,S"))
        .args(members.split(' '));
    Ended::of(tar.current_dir(folder)).exits(0);
}

fn locked() {
    let server = Archive::start();
    let url = format!("{}1.0/cpython+1.tar?token=secret", server.url);
    let sandbox = Sandbox::with_matrix(&matrix("static", &python(&url)));
    let publish = |patch| {
        let program = python_3_14(patch);
        let folder = program.ancestors().nth(2).expect("a prefix");
        pack(
            &sandbox,
            "new.tar",
            folder,
            "bin/python3.14",
            "python/install",
        );
        let bytes = fs::read(sandbox.path("new.tar")).expect("a file");
        server.write("1.0/cpython+1.tar", &bytes);
        hex::encode(Sha256::digest(bytes))
    };
    let first = publish(4);
    sandbox.run("update").exits(0);
    let lock = sandbox.read("matrix.lock");
    assert!(
        lock.contains(&format!("archive cpython+1.tar {first}")),
        "{lock}"
    );
    assert!(
        !lock.contains("secret") && !lock.contains("127.0.0.1"),
        "{lock}"
    );
    sandbox.run("cache export all.tar").exits(0);

    publish(5);
    sandbox.run("--latest").exits(3);
    assert_eq!(sandbox.only_cell("new")["version"], "3.14.5");

    let elsewhere = |words| sandbox.run_with_cache("cache", words);
    elsewhere("cache import all.tar").exits(0);
    elsewhere("--locked --offline").exits(3);
    assert_eq!(sandbox.only_cell("new")["version"], "3.14.4");

    fs::remove_dir_all(sandbox.path("cache/archives")).expect("a folder");
    elsewhere("--locked")
        .exits(4)
        .says("is not the file with the pinned SHA-256");
    elsewhere("").exits(0).says("no longer has what was pinned");
}

fn refusals() {
    let sandbox = Sandbox::new();
    sandbox.write("page.tar.gz", &"<html>Not found</html>".repeat(50));
    pack(
        &sandbox,
        "source.tar",
        &sandbox.path("."),
        "page.tar.gz",
        "Python-3.14",
    );
    let cases = [
        (python("page.tar.gz"), 4, "`archive` takes a tar file"),
        (
            python("source.tar"),
            4,
            "an installed interpreter, not its source",
        ),
        (python("absent.tar"), 4, "absent.tar"),
        (
            python("ftp://example.invalid/a.tar"),
            2,
            "has to start with `https://`",
        ),
        (python("source.tar") + ", path: .", 2, "not both"),
    ];
    for (build, code, words) in cases {
        sandbox.write("matrix.yaml", &matrix("static", &build));
        sandbox.run("").exits(code).says(words);
    }
}

/// conda's CPython finds its library from where it lies, as uv's does. The musl recipe's Ruby finds
/// it only under the prefix that it was built for, as ruby-builder's does.
fn in_a_guest() {
    let sandbox = Sandbox::new();
    let prefix = in_conda("python=3.14.5=habeac84_100_cp314", "/");
    pack(&sandbox, "python.tar.gz", &prefix, "bin lib", "python");
    let build = python("python.tar.gz") + ", packages: [libffi8, zlib1g]";
    sandbox.write("matrix.yaml", &matrix("docker", &build));
    sandbox.run("--workload chain").exits(0).says("1 new in");

    let recipe = Source::Recipe {
        suite: "trixie".into(),
        name: "musl-ruby".into(),
    };
    let ruby = stackproof_images::rootfs(&cache(), &recipe, Platform::Amd64).expect("a tree");
    pack(
        &sandbox,
        "ruby.tar.gz",
        &ruby.tree.root().join("usr/local"),
        "bin lib",
        "x64",
    );
    let build = "runtime: ruby, command: ruby, recipe: native-musl, archive: ruby.tar.gz, \
                 at: { x86_64: /usr/local }";
    sandbox.write("matrix.yaml", &matrix("docker", build));
    sandbox.run("--workload chain").exits(0).says("1 new in");
}
