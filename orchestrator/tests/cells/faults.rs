//! A wrong profiler, a dead guest and Ctrl-C, each against a real VM and the real judge.

use std::{
    fs,
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    PYTHON, RUBY, check,
    sandbox::{Ended, Sandbox},
};

pub const TRIALS: &[(&str, fn())] = &[
    ("a_wrong_offset_fails_python_and_is_not_blessed", || {
        a_wrong_offset_fails_and_is_not_blessed(PYTHON)
    }),
    ("a_wrong_offset_fails_ruby_and_is_not_blessed", || {
        a_wrong_offset_fails_and_is_not_blessed(RUBY)
    }),
    ("a_silent_sampler_fails", a_silent_sampler_fails),
    (
        "a_mute_guest_is_an_error_at_its_deadline",
        a_mute_guest_is_an_error_at_its_deadline,
    ),
    ("an_interrupt_ends_the_guest", an_interrupt_ends_the_guest),
];

fn with_fault(sandbox: &Sandbox, fault: &str, words: &str) -> Command {
    let mut command = sandbox.command(words);
    command.env("STACKPROOF_FAULT", fault);
    command
}

fn a_wrong_offset_fails_and_is_not_blessed(id: &str) {
    let sandbox = Sandbox::new();
    Ended::of(&mut with_fault(
        &sandbox,
        "wrong-offset",
        &format!("--cell {id} --workload chain"),
    ))
    .exits(1)
    .says("console.log");
    assert_eq!(
        check(&sandbox.only_cell("fail"), "stacks.chain")["ok"],
        false
    );

    sandbox
        .run("bless --from results")
        .exits(1)
        .says(&format!("refused {id}: it disagrees with truth"));
    assert!(!sandbox.path("guest-tests").exists());
}

fn a_silent_sampler_fails() {
    let sandbox = Sandbox::new();
    Ended::of(&mut with_fault(
        &sandbox,
        "silent-sampler",
        &format!("--cell {PYTHON} --workload chain"),
    ))
    .exits(1);
    assert_eq!(
        check(&sandbox.only_cell("fail"), "stacks.chain")["ok"],
        false
    );
}

fn a_mute_guest_is_an_error_at_its_deadline() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "matrix.yaml",
        &(sandbox.read("matrix.yaml") + "timeouts: { boot: 10 }\n"),
    );
    let (child, qemu) = start_mute_guest(&sandbox);
    let ended = Ended::after(child);

    let console = sandbox.read(&format!("results/cells/{PYTHON}/console.log"));
    let last_line = console
        .trim()
        .lines()
        .last()
        .expect("the guest wrote to its console");
    ended
        .exits(4)
        .says("did not answer within its deadline of 10s")
        .says(last_line.trim());
    sandbox.only_cell("error");
    assert!(!is_alive(qemu));
}

fn an_interrupt_ends_the_guest() {
    let sandbox = Sandbox::new();
    let (child, qemu) = start_mute_guest(&sandbox);
    kill_process(Pid::from_child(&child), Signal::INT).expect("our own child");
    Ended::after(child).exits(130).says("interrupted");
    sandbox.only_cell("error");
    wait_for("QEMU to end", Duration::from_secs(10), || {
        (!is_alive(qemu)).then_some(())
    });
}

/// Returns stackproof and the pid of the cell's QEMU, once that runs.
fn start_mute_guest(sandbox: &Sandbox) -> (Child, u32) {
    let mut command = with_fault(sandbox, "mute-guest", &format!("--cell {PYTHON}"));
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("stackproof starts");
    let console = sandbox.path(&format!("results/cells/{PYTHON}/console.log"));
    let qemu = wait_for("QEMU to start", Duration::from_secs(900), || {
        assert!(
            child.try_wait().expect("our own child").is_none(),
            "{:#}",
            sandbox.results()
        );
        // Until the console's log is there, a QEMU is only the trial of KVM.
        console.exists().then(|| qemu_under(child.id())).flatten()
    });
    (child, qemu)
}

pub fn qemu_under(parent: u32) -> Option<u32> {
    let children = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).ok()?;
    let mut pids = children
        .split_whitespace()
        .filter_map(|pid| pid.parse().ok());
    pids.find(|&pid| is_alive(pid))
}

/// Whether the pid is a QEMU that is more than a zombie.
pub fn is_alive(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.contains("(qemu-system") && !stat.contains(") Z ")
}

pub fn wait_for<T>(what: &str, deadline: Duration, mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = poll() {
            return found;
        }
        assert!(
            started.elapsed() < deadline,
            "waited {deadline:?} for {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}
