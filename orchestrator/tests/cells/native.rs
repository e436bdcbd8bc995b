//! Native programs of the user's, mixed stacks on this host, and hooks.

use std::process::Command;

use serde_json::json;
use stackproof_images::Platform::Amd64;

use crate::{
    PYTHON,
    builds::in_trixie,
    check,
    sandbox::{Ended, Sandbox, in_checkout},
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_program_of_the_users_passes_until_its_table_lies",
        own_program,
    ),
    (
        "a_frame_is_followed_in_a_register_that_its_callee_has_saved",
        frame_in_rbx,
    ),
    ("record_puts_pythons_frames_among_the_native_ones", record),
    (
        "a_wrong_relocation_fails_and_a_lost_hook_is_drift",
        wrong_hooks,
    ),
    ("hooks_names_each_obstacle", obstacles),
    (
        "hooks_counts_the_functions_that_readelf_does",
        hooks_of_cpython,
    ),
];

fn gcc(sandbox: &Sandbox, words: &str) {
    let mut gcc = Command::new("gcc");
    gcc.args(words.split(' '))
        .arg("-I")
        .arg(in_checkout("images/recipes/native"));
    Ended::of(gcc.current_dir(sandbox.path("."))).exits(0);
}

const SHOP: &str = "version: 1\nkernels: { k: { debian: trixie } }\ndistros:\n  own:\n    builds:\n      \
    shop: { runtime: native, path: tree, command: shop, workloads: checkout, arch: x86_64, kernels: k }\n";

fn own_program() {
    let sandbox = Sandbox::with_matrix(SHOP);
    sandbox.write("tree/usr/bin/shop", "");
    sandbox.write("shop.c", "#include \"stackproof.h\"\nTRACED void pay(void) { FRAME; __asm__(LIE); park(); }\nint main(void) { FRAME; pay(); }\n");
    gcc(
        &sandbox,
        r#"-O2 -static -DLIE="" shop.c -o tree/usr/bin/shop"#,
    );
    sandbox.run("bless --build shop").exits(0);
    let golden: serde_yaml::Value =
        serde_yaml::from_str(&sandbox.read("golden/own/shop/x86_64.yaml")).expect("a golden");
    let blessed = golden["stacks"].as_mapping().expect("stacks").keys();
    assert!(
        blessed.eq(["checkout"]),
        "only the build's own workloads belong in {golden:?}"
    );
    sandbox.run("--build shop").exits(0).says("1 pass");
    assert!(
        sandbox
            .read("golden/own/shop/x86_64.yaml")
            .contains("    - main\n    - pay\n    - park\n")
    );

    gcc(
        &sandbox,
        r#"-O2 -static -DLIE=".cfi_adjust_cfa_offset\t8" shop.c -o tree/usr/bin/shop"#,
    );
    sandbox.run("--build shop").exits(1).says("expected main");
    sandbox
        .run("replay results")
        .exits(1)
        .says("FAILED stacks.checkout");
}

/// `_realign` counts its frame from rbx, as the loader's resolver does, and `pay` overwrites that.
fn frame_in_rbx() {
    let sandbox = Sandbox::with_matrix(SHOP);
    sandbox.write("tree/usr/bin/shop", "");
    sandbox.write(
        "shop.c",
        r#"#include "stackproof.h"
        __attribute__((used)) TRACED void pay(void) { FRAME; __asm__ volatile("xor %%ebx, %%ebx" ::: "rbx"); park(); }
        void _realign(void);
        __asm__("_realign: .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16;"
                "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-256, %rsp; sub $256, %rsp; call pay;"
                "mov %rbx, %rsp; .cfi_def_cfa_register rsp; pop %rbx; ret; .cfi_endproc");
        int main(void) { FRAME; _realign(); }
        "#,
    );
    gcc(&sandbox, "-O2 -static shop.c -o tree/usr/bin/shop");
    sandbox.run("--build shop").exits(0);
    assert_eq!(
        check(&sandbox.only_cell("new"), "stacks.checkout")["ok"],
        true
    );
}

fn record() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "sort.py",
        "import ctypes\ndef compare(*_):\n    while True: pass\ndef sort():\n    \
         ctypes.CDLL('./via.so').via(ctypes.CFUNCTYPE(None)(compare))\nsort()\n",
    );
    sandbox.write(
        "via.c",
        "int via(void (*inner)(void)) { inner(); return 1; }\n",
    );
    gcc(&sandbox, "-O2 -shared -fPIC via.c -o via.so");
    let ended = sandbox.run("record --native -d 2 -o out -- /usr/bin/python3 sort.py");
    if !rustix::process::geteuid().is_root() {
        ended.exits(2).says("--native needs eBPF");
        return;
    }
    ended.exits(0);
    let text = sandbox.read("out");
    let spinning: Vec<_> = text
        .lines()
        .filter(|line| line.contains("compare ("))
        .collect();
    assert!(!spinning.is_empty(), "{text}");
    for line in spinning {
        let names = line.split(';').filter_map(|frame| frame.split(' ').next());
        let known = ["_start", "<module>", "sort", "via", "compare"];
        assert!(
            names
                .filter(|name| known.contains(name) || name.starts_with("_PyEval_EvalFrameDefault"))
                .eq(known),
            "{line}"
        );
    }
}

fn wrong_hooks() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload hooks"));
    Ended::of(command.env("STACKPROOF_FAULT", "wrong-offset")).exits(1);
    assert_eq!(
        check(&sandbox.only_cell("fail"), "hooks.output")["ok"],
        false
    );

    // This one is a `ret`.
    let golden = "guest-tests/golden/debian-trixie/python3.13/x86_64.yaml";
    let text = std::fs::read_to_string(in_checkout(golden)).expect("a golden");
    sandbox.write(
        golden,
        &text.replace("hook.PyObject_Str:", "hook.PyEval_InitThreads:"),
    );
    sandbox.write(
        "matrix.yaml",
        &sandbox
            .read("matrix.yaml")
            .replace("PyObject_Str", "PyEval_InitThreads"),
    );
    sandbox
        .run("--cell debian-trixie/python3.13/x86_64/* --backend static")
        .exits(3)
        .says("hook.PyEval_InitThreads   hookable → too-short");
}

fn obstacles() {
    let functions = [
        (
            "entered",
            "nop; 1: nop; nop; nop; nop; jmp 1b",
            json!("a branch into the patched bytes"),
        ),
        (
            "fixed",
            "jrcxz 1f; nop; nop; nop; 1: ret",
            json!("an instruction that cannot be relocated"),
        ),
        ("relative", "endbr64; lea 0(%rip), %rax; ret", json!(null)),
        ("short", "endbr64; ret", json!("too short")),
    ];
    let sandbox = Sandbox::new();
    sandbox.write(
        "f.s",
        &functions
            .each_ref()
            .map(|(name, code, _)| {
                format!(".type {name},@function\n{name}: {code}\n.size {name},.-{name}\n")
            })
            .concat(),
    );
    gcc(&sandbox, "-shared -nostdlib f.s -o f.so");
    let listed = functions.map(
        |(name, _, reason)| json!({ "name": name, "hookable": reason.is_null(), "reason": reason }),
    );
    assert_eq!(
        sandbox.run("hooks f.so --json").json(),
        json!({ "schema": 1, "hookable": 1, "total": 4, "functions": listed })
    );
    assert!(
        sandbox
            .run("hooks f.so")
            .exits(0)
            .text
            .ends_with("1 of 4\n")
    );
    sandbox.run("hooks f.s").exits(2);
}

fn hooks_of_cpython() {
    let file = in_trixie(Amd64, "/usr/bin/python3.13");
    let symbols = Ended::of(
        Command::new("readelf")
            .args(["--wide", "--dyn-syms"])
            .arg(&file),
    )
    .text;
    let functions = symbols
        .lines()
        .filter(|line| line.contains(" FUNC ") && !line.contains(" UND "));
    assert_eq!(
        Ended::of(Sandbox::new().command("hooks --json").arg(&file)).json()["total"],
        functions.count()
    );
}
