//! The user's own workloads, in a real VM.

use serde_json::json;

use crate::{PYTHON, RUBY, check, sandbox::Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "a_file_in_the_matrix_is_profiled_and_one_that_crashes_fails",
        own_files,
    ),
    (
        "one_that_the_build_cannot_run_is_named_and_is_no_pass_alone",
        unsupported,
    ),
    (
        "the_processor_is_x86_64_v2_and_an_emulated_kernel_avoids_cmpxchg16b",
        processor,
    ),
];

fn own_files() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "my files/shop.py",
        "from stackproof import park\ndef checkout():\n    park()\ncheckout()\n",
    );
    sandbox.write("my files/broken.py", "raise SystemExit('no database')\n");
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "workloads: [my files/shop.py, my files/broken.py]\n"),
    );
    sandbox
        .run(&format!("--cell {PYTHON} --workload shop,broken"))
        .exits(1)
        .says("no database");
    assert_eq!(check(&sandbox.only_cell("fail"), "stacks.shop")["ok"], true);
    assert!(
        sandbox
            .read(&format!("results/cells/{PYTHON}/evidence.json"))
            .contains("checkout")
    );
}

fn unsupported() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!("--cell {RUBY} --workload yjit,chain"))
        .exits(0)
        .says("no yjit");
    assert_eq!(
        sandbox.only_cell("new")["unsupported"],
        json!({ "yjit": "this build has no YJIT" })
    );
    sandbox
        .run(&format!("--cell {RUBY} --workload yjit"))
        .exits(4)
        .says("no workload ran: this build has no YJIT");
}

fn processor() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "processor.py",
        r#"import subprocess
loader = subprocess.check_output(["/lib64/ld-linux-x86-64.so.2", "--help"], text=True)
has_v2, has_cx16 = "x86-64-v2 (supported" in loader, " cx16 " in open("/proc/cpuinfo").read()
raise SystemExit(f"v2 for libc: {has_v2}, cx16 for the kernel: {has_cx16}")
"#,
    );
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "workloads: [processor.py]\n"),
    );
    let run = sandbox.run(&format!("--cell {PYTHON} --workload processor"));
    let has_cx16 = if sandbox.only_cell("fail")["accelerator"] == "tcg" {
        "False"
    } else {
        "True"
    };
    run.exits(1).says(&format!(
        "v2 for libc: True, cx16 for the kernel: {has_cx16}"
    ));
}
