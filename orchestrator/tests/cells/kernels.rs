//! The kernel axis.

use std::{fs, process::Command};

use stackproof_images::{KernelSource, Platform};

use crate::{
    PYTHON,
    builds::cache,
    check,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "the_oldest_and_the_one_with_large_pages_prove_their_tpbase",
        || prove_tpbase("*/x86_64/qemu-5.10,*/qemu-6.12-16k", 2),
    ),
    ("the_users_own_boots_by_path", by_path),
    ("a_refusal_by_the_verifier_fails_with_its_log", refusal),
];

pub const SLOW: &[(&str, fn())] = &[("each_of_the_matrix_proves_its_tpbase", || {
    prove_tpbase("*", 9)
})];

fn prove_tpbase(pattern: &str, count: usize) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!(
        "--distro debian-trixie --build ruby3.3 --cell {pattern} --workload chain --golden"
    ));
    // A new kernel in sid may have moved the field, which is drift.
    let ended = Ended::of(command.arg(in_checkout("guest-tests/golden")));
    assert!(matches!(ended.code, Some(0 | 3)), "{}", ended.text);
    let results = sandbox.results();
    let cells = results["cells"].as_array().expect("a list");
    assert_eq!(cells.len(), count);
    for cell in cells {
        assert_eq!(cell["facts"]["kernel.tpbase"]["confirmed"], "probe");
        let name = cell["backend"]
            .as_str()
            .expect("a name")
            .trim_start_matches("qemu-");
        let release = cell["kernel_release"].as_str().expect("a release");
        assert!(
            name == "sid" || name.split('-').all(|part| release.contains(part)),
            "{name} is {release}"
        );
        assert!(name == "sid" || check(cell, "golden.kernel")["ok"] == true);
    }
}

fn by_path() {
    let source = KernelSource::Debian {
        suite: "trixie".into(),
        flavour: None,
    };
    let kernel =
        stackproof_images::kernel(&cache(), &source, Platform::Amd64).expect("Debian's kernel");
    let sandbox = Sandbox::new();
    for package in &kernel.packages {
        let deb = cache()
            .root()
            .join("debs")
            .join(&package.sha256)
            .join("package.deb");
        Ended::of(
            Command::new("dpkg-deb")
                .arg("--extract")
                .arg(deb)
                .arg(sandbox.path("mine")),
        )
        .exits(0);
    }
    let release = kernel.release.expect("a release");
    fs::write(sandbox.path("notes.txt"), "no kernel").expect("a file");
    let kernels = format!(
        "\nkernels:\n  mine: {{ path: mine/boot/vmlinuz-{release}, modules: mine/usr/lib/modules/{release} }}\n  text: {{ path: notes.txt }}\n"
    );
    sandbox.write(
        "matrix.yaml",
        &sandbox
            .read("matrix.yaml")
            .replacen("\nkernels:\n", &kernels, 1),
    );
    let cell = "--distro debian-trixie --build ruby3.3 --arch x86_64 --workload chain";
    sandbox.run(&format!("{cell} --kernel mine")).exits(0);
    assert_eq!(sandbox.only_cell("new")["kernel_release"], release);
    sandbox
        .run(&format!("{cell} --kernel text"))
        .exits(4)
        .says("this kernel cannot be used");
}

fn refusal() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload chain"));
    Ended::of(command.env("STACKPROOF_FAULT", "refused-program"))
        .exits(1)
        .says("verifier refused")
        .says("GPL-restricted function");
    sandbox.only_cell("fail");
}
