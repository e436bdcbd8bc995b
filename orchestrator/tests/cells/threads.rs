//! `record` on threads whose state is not the only one that matters.

use std::path::PathBuf;

use crate::{
    builds::{python_3_11, python_3_14},
    collapsed::Collapsed,
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("enters_a_subinterpreter_of_3_11", subinterpreter),
    ("marks_only_the_thread_that_collects", collector),
];

/// Gives a profile by eBPF, if the tests may use that, and one by the walker in Rust.
fn by_both_walkers(interpreter: PathBuf, program: &str) -> [Collapsed; 2] {
    let sandbox = Sandbox::new();
    sandbox.write("program", program);
    let commands = [
        sandbox.command(""),
        unprivileged(env!("CARGO_BIN_EXE_stackproof")),
    ];
    commands.map(|mut command| {
        command.args("record --hertz 499 -o out --".split(' '));
        command.arg(&interpreter).arg("program");
        Ended::of(command.current_dir(sandbox.path("."))).exits(0);
        Collapsed::of(&sandbox)
    })
}

fn subinterpreter() {
    let program = r#"
import _xxsubinterpreters as interpreters
interpreters.run_string(interpreters.create(), """
def handler(): sum(range(30_000_000))
def application(): handler()
application()
""")
"#;
    for profile in by_both_walkers(python_3_11("/bin/python3.11"), program) {
        let inside = "<module> (<string>:4);application (<string>:3);handler (<string>:2)";
        assert!(profile.samples(|stack| stack == inside) > 30);
    }
}

/// In both programs `reader` spends its time in zlib, with the lock released.
const PYTHON: &str = "
import gc, os, threading, time, zlib
def reader(text):
    while True: zlib.compress(text)
def collector():
    while time.thread_time() < 0.5: gc.collect()
gc.disable()
heap = [[] for _ in range(200_000)]
threading.Thread(target=reader, args=[os.urandom(1 << 24)], daemon=True).start()
collector()
";

const RUBY: &str = "
require 'zlib'
def reader(text); loop { Zlib.deflate(text) }; end
def collector; GC.start while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < 0.6; end
GC.disable
heap = Array.new(200_000) { [] }
Thread.new { reader(Random.bytes(1 << 24)) }
Thread.pass
collector
";

/// CPython keeps the holder of its lock in one way up to 3.11, and in another from 3.12.
fn collector() {
    let runs = [
        (python_3_11("/bin/python3.11"), PYTHON),
        (python_3_14(5), PYTHON),
        ("ruby".into(), RUBY),
    ];
    for (interpreter, program) in runs {
        for profile in by_both_walkers(interpreter, program) {
            let collects =
                |stack: &str, function| stack.contains(function) && stack.ends_with(";[gc]");
            assert!(profile.samples_in("reader") > 20);
            assert!(profile.samples(|stack| collects(stack, ";collector (")) > 20);
            profile.has_no(|stack| collects(stack, ";reader ("));
        }
    }
}
