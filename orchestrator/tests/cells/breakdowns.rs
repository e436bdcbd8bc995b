//! Guests that break down, each for real: by a workload that does the harm as root, or by a signal to QEMU.

use std::{fs, process::Child, thread, time::Duration};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{
    PYTHON, RUBY, check,
    faults::{is_alive, qemu_under, wait_for},
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("a_panic_is_an_error_and_the_other_cell_stays", a_panic),
    (
        "a_panic_does_not_hide_an_earlier_fail",
        a_panic_after_a_fail,
    ),
    ("running_out_of_memory_is_an_error", || {
        is_error(
            "hoard = []\nwhile True: hoard.append(b'x' * 2**24)",
            "it ran out of memory",
        )
    }),
    ("a_torn_message_is_an_error", || {
        is_error(
            &format!("{}\n{PANIC}", sending(r"\xff\0\0\0{")),
            "in the middle of a message",
        )
    }),
    ("an_oversized_message_is_an_error", || {
        is_error(&sending(r"\xff\xff\xff\xff"), "over the limit of 33554432")
    }),
    ("a_workload_that_floods_and_never_parks_fails", a_flood),
    ("a_killed_qemu_is_retried_once", || {
        is_retried(Signal::KILL, "ended with signal: 9")
    }),
    ("a_paused_guest_keeps_its_verdict", a_pause),
    (
        "a_killed_run_keeps_the_cell_that_had_finished",
        a_killed_run,
    ),
    ("a_missing_qemu_is_an_error", a_missing_qemu),
];

pub const SLOW: &[(&str, fn())] = &[("a_hung_qemu_is_retried_once", || {
    is_retried(Signal::STOP, "did not answer within its deadline")
})];

const PANIC: &str = "open('/proc/sysrq-trigger', 'wb', 0).write(b'c')";

fn with_workload(source: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_keys(&format!("workloads: [harm.py]\n{keys}"));
    sandbox.write("harm.py", source);
    sandbox
}

/// Writes to the agent's port, which it borrows with `pidfd_getfd`.
fn sending(bytes: &str) -> String {
    format!(
        "import ctypes, os, time\nport = next(fd for fd in os.listdir('/proc/1/fd') if 'vport' in os.readlink('/proc/1/fd/' + fd))\n\
         os.write(ctypes.CDLL(None).syscall(438, os.pidfd_open(1), int(port), 0), b'{bytes}')\ntime.sleep(1)"
    )
}

#[track_caller]
fn retried_after(cell: &Value, cause: &str) {
    let notes = cell["notes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    assert_eq!(
        notes
            .filter(|note| note.starts_with("retried once") && note.contains(cause))
            .count(),
        1,
        "{cell:#}"
    );
}

fn is_error(source: &str, cause: &str) {
    let sandbox = with_workload(source, "");
    sandbox
        .run(&format!("--cell {PYTHON} --workload harm"))
        .exits(4);
    let cell = sandbox.only_cell("error");
    assert!(
        cell["error"]
            .as_str()
            .is_some_and(|error| error.contains(cause)),
        "{cell:#}"
    );
    retried_after(&cell, cause);
}

fn a_panic() {
    let sandbox = with_workload(PANIC, "");
    sandbox
        .run(&format!("--cell {PYTHON},{RUBY} --workload chain,harm"))
        .exits(4)
        .says("1 new, 1 error");
    let cell = &sandbox.results()["cells"][0];
    retried_after(cell, "Kernel panic");
    assert_eq!(check(cell, "stacks.chain")["ok"], true);
    assert!(sandbox.read("results/report.html").contains("retried once"));
}

fn a_panic_after_a_fail() {
    let sandbox = with_workload(PANIC, "");
    let mut command = sandbox.command(&format!("--cell {PYTHON} --workload chain,harm"));
    let ended = Ended::of(command.env("STACKPROOF_FAULT", "wrong-offset"));
    assert!(!ended.exits(1).says("Kernel panic").text.contains("retried"));
}

fn a_flood() {
    let sandbox = with_workload(
        "console = open('/dev/console', 'wb', 0)\nwhile True: console.write(b'noise ' * 99 + b'\\n')",
        "timeouts: { workload: 24 }",
    );
    sandbox
        .run(&format!("--cell {PYTHON} --workload harm"))
        .exits(1)
        .says("parked 0 of 1 threads in 8s");
    let log = sandbox.read(&format!("results/cells/{PYTHON}/console.log"));
    assert!(
        log.contains("noise") && log.len() < 1_100_000,
        "{} bytes",
        log.len()
    );
}

/// Starts a run, and signals its QEMU once the agent has logged `moment`.
fn signalled(sandbox: &Sandbox, moment: &str, signal: Signal) -> (Child, u32) {
    let child = sandbox.spawn(&format!("--cell {PYTHON} --workload chain"));
    let console = sandbox.path(&format!("results/cells/{PYTHON}/console.log"));
    let qemu = wait_for("the workload", Duration::from_secs(600), || {
        fs::read_to_string(&console)
            .ok()
            .filter(|log| log.contains(moment))
            .and_then(|_| qemu_under(child.id()))
    });
    send(qemu, signal);
    (child, qemu)
}

fn send(qemu: u32, signal: Signal) {
    kill_process(Pid::from_raw(qemu.cast_signed()).expect("a pid"), signal)
        .expect("our own grandchild");
}

/// The pause is longer than the agent's patience, which is a third of the timeout.
fn a_pause() {
    let sandbox = Sandbox::with_keys("timeouts: { workload: 45 }");
    let (child, qemu) = signalled(&sandbox, "sampling by", Signal::STOP);
    thread::sleep(Duration::from_secs(16));
    send(qemu, Signal::CONT);
    Ended::after(child).exits(0);
    sandbox.only_cell("new");
}

fn is_retried(signal: Signal, cause: &str) {
    let sandbox = Sandbox::with_keys("timeouts: { workload: 24 }");
    let (child, qemu) = signalled(&sandbox, "starting chain", signal);
    Ended::after(child).exits(0);
    retried_after(&sandbox.only_cell("new"), cause);
    assert!(!is_alive(qemu));
}

fn a_killed_run() {
    let sandbox = with_workload(
        "import time\ntime.sleep(600)",
        "timeouts: { workload: 1800 }",
    );
    let mut child = sandbox.spawn(&format!(
        "--cell {PYTHON},{RUBY} --workload chain,harm -j 2"
    ));
    wait_for("Ruby's verdict", Duration::from_secs(600), || {
        let is_written = sandbox.path("results/results.json").exists();
        (is_written && sandbox.results()["cells"][1]["verdict"] == "new").then_some(())
    });
    child
        .kill()
        .and_then(|()| child.wait())
        .expect("our own child");
    sandbox
        .run("report results")
        .exits(4)
        .says("1 new, 1 error");
}

fn a_missing_qemu() {
    let sandbox = Sandbox::new();
    Ended::of(
        sandbox
            .command(&format!("--cell {PYTHON}"))
            .env("PATH", "/nonexistent"),
    )
    .exits(4)
    .says("qemu-system-x86_64 is not installed");
    sandbox.only_cell("error");
}
