//! `--cores`: other people's readers find in each core what its `truth.json` says.

use std::{path::Path, process::Command};

use serde_json::Value;

use crate::{
    PYTHON,
    profilers::folder,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("pystack_reads_each_threads_true_stack", by_pystack),
    ("gdb_reads_the_true_stack_on_both_architectures", by_gdb),
    ("a_container_writes_none", || {
        Sandbox::new()
            .run(&format!("--cores {}", crate::docker::PYTHON))
            .exits(2)
            .says("only a VM's kernel writes core files");
    }),
];

/// Gives a core's truth, and its executable within its folder.
pub fn truth_in(sandbox: &Sandbox, cores: &str) -> (Value, String) {
    let truth = sandbox.read(&format!("{cores}/truth.json"));
    let truth: Value = serde_json::from_str(&truth).expect("JSON");
    let executable = format!("sysroot{}", truth["executable"].as_str().expect("a path"));
    (truth, executable)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("text")
}

fn by_pystack() {
    let sandbox = Sandbox::new();
    let asked = format!("--cores --cell {PYTHON} --workload threads,fork,calls");
    sandbox.run(&asked).exits(0);
    let cores = format!("results/cells/{PYTHON}/cores");
    assert!(!sandbox.path(&format!("{cores}/calls")).exists());
    for name in ["threads", "fork", "fork#2"] {
        let cores = format!("{cores}/{name}");
        let (truth, executable) = truth_in(&sandbox, &cores);
        let printed = pystack(&sandbox.path(&cores), &executable);
        for thread in list(&truth["threads"]) {
            let header = format!("Traceback for thread {} ", thread["tid"]);
            let (_, rest) = printed.split_once(&header).expect(&printed);
            let lines = rest.lines().take_while(|line| !line.is_empty());
            let seen = lines.filter_map(|line| line.strip_prefix("    (Python) File "));
            let expected = list(&thread["frames"]).iter().map(|frame| {
                let function = text(&frame["function"]);
                format!("{}, line {}, in {function}", frame["file"], frame["line"])
            });
            assert_eq!(seen.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
        }
    }
}

fn pystack(cores: &Path, executable: &str) -> String {
    let mut command = Command::new("python3");
    command
        .args(["-m", "pystack", "--no-color", "core", "core", executable])
        .args(["--lib-search-root", "sysroot"])
        .env("PYTHONPATH", folder().join("pystack-1.7.2"))
        .current_dir(cores);
    Ended::of(&mut command).exits(0).text.clone()
}

fn by_gdb() {
    let sandbox = Sandbox::new();
    let asked = "--cores --cell native/gcc-O0/*/qemu-6.12 --workload chain";
    sandbox.run(asked).exits(0);
    for arch in ["x86_64", "aarch64"] {
        let cores = format!("results/cells/native/gcc-O0/{arch}/qemu-6.12/cores/chain");
        let (truth, executable) = truth_in(&sandbox, &cores);
        let mut gdb = Command::new("gdb-multiarch");
        gdb.args(["-nx", "-batch", "-iex", "set sysroot sysroot"])
            .args(["-ex", "backtrace", &executable, "core"])
            .env_remove("DEBUGINFOD_URLS")
            .current_dir(sandbox.path(&cores));
        let printed = Ended::of(&mut gdb).exits(0).text.clone();
        let (_, backtrace) = printed.rsplit_once("#0 ").expect(&printed);
        let lines = backtrace.lines().filter_map(|line| line.split_once(" ("));
        let seen = lines.filter_map(|(start, _)| start.rsplit(' ').next());
        let frames = list(&truth["threads"][0]["frames"]).iter().rev();
        let expected: Vec<_> = frames.map(|frame| text(&frame["function"])).collect();
        assert_eq!(seen.collect::<Vec<_>>(), expected, "{printed}");
    }
}
