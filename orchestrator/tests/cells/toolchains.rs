//! Which compiler builds a recipe.

use std::{env, fs, os::unix::fs::PermissionsExt};

use crate::sandbox::{Ended, Sandbox};

pub const SLOW: &[(&str, fn())] = &[(
    "a_lock_without_one_keeps_the_hosts_compiler_until_update",
    old_lock,
)];

const CELL: &str = "--cell native/gcc-O2/x86_64/* --backend static";

fn old_lock() {
    let sandbox = Sandbox::new();
    for tool in ["gcc", "ld", "make"] {
        let file = format!("bin/{tool}");
        sandbox.write(&file, "#!/bin/sh\necho the compiler of the host; exit 1\n");
        fs::set_permissions(sandbox.path(&file), fs::Permissions::from_mode(0o755))
            .expect("our own file");
    }
    let path = format!(
        "{}:{}",
        sandbox.path("bin").display(),
        env::var("PATH").expect("a PATH")
    );
    let run = |words: &str| Ended::of(sandbox.command(words).env("PATH", &path));

    run(&format!("update {CELL}")).exits(0);
    let mut lock: serde_yaml::Value =
        serde_yaml::from_str(&sandbox.read("matrix.lock")).expect("a lock");
    let requests = lock["requests"].as_mapping_mut().expect("its requests");
    requests.retain(|request, _| !request.as_str().expect("a line").starts_with("toolchain"));
    sandbox.write("matrix.lock", &serde_yaml::to_string(&lock).expect("YAML"));
    for flag in ["", "--locked", "--latest"] {
        run(&format!("{CELL} {flag}"))
            .exits(4)
            .says("the compiler of the host");
    }
    sandbox.run(CELL).exits(0).says("1 new in");

    run(&format!("update {CELL}"))
        .exits(0)
        .says("added  toolchain for amd64: debian bookworm-amd64")
        .says("added  toolchain for amd64: debian bookworm-arm64");
    run(&format!("{CELL} --locked")).exits(3).says("1 new in");
}
