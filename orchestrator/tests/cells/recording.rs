//! `record` on processes that change, and on a host that makes its work hard.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};

use crate::{
    collapsed::Collapsed,
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("goes_on_through_exec_and_kills_nothing", through_exec),
    ("follows_children_only_when_asked", children),
    ("follows_processor_time_without_privileges", processor_time),
    ("counts_what_the_kernel_drops", dropped),
    ("a_hangup_writes_the_profile", hangup),
    ("a_failed_write_leaves_the_earlier_profile", failed_write),
    ("any_name_gives_a_valid_svg", valid_svg),
    ("reads_a_name_of_a_subclass_of_str", subclass_of_str),
];

const STACKPROOF: &str = env!("CARGO_BIN_EXE_stackproof");

/// `main.py` holds `script`, which can call `burn` to use some seconds of its thread's time.
pub fn with_script(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let start = "import os, sys, threading, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(1000): pass
";
    sandbox.write("main.py", &format!("{start}{script}"));
    sandbox
}

fn samples_in(sandbox: &Sandbox, function: &str) -> u32 {
    Collapsed::of(sandbox).samples_in(function)
}

fn in_shell(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", script, STACKPROOF])
        .current_dir(sandbox.path("."));
    command
}

fn through_exec() {
    let sandbox = with_script(
        "def launcher():
    burn(2)
    os.execv(sys.executable, [sys.executable, 'main.py', 'again'])
def program():
    burn(2)
    os.execvp('sh', ['sh', '-c', 'sleep 1; echo whole >finished'])
program() if sys.argv[1:] else launcher()
",
    );
    sandbox.run("record -o out -- python3 main.py").exits(0);
    assert!(samples_in(&sandbox, "launcher") > 0 && samples_in(&sandbox, "program") > 0);
    assert_eq!(sandbox.read("finished"), "whole\n");
}

fn children() {
    let sandbox = with_script(
        "def parent(): burn(2)
def forked(): burn(2)
if os.fork():
    parent()
    os.wait()
else:
    forked()
",
    );
    sandbox.run("record -o out -- python3 main.py").exits(0);
    assert_eq!(samples_in(&sandbox, "forked"), 0);
    sandbox.write(
        "spin.rb",
        "def spin; nil while Process.times.utime < 2; end; spin",
    );
    sandbox
        .run("record --subprocesses -o out -- sh -c 'python3 main.py; ruby spin.rb; true'")
        .exits(0);
    for function in ["parent", "forked", "spin"] {
        assert!(samples_in(&sandbox, function) > 0, "{function}");
    }
}

/// Both functions use the same processor time, but one has to share its processor with five others.
fn processor_time() {
    let sandbox = with_script(
        "import subprocess
def alone(): burn(1.5)
def crowded(): burn(1.5)
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
time.sleep(3)
alone()
rivals = [subprocess.Popen(['timeout', '100', 'sh', '-c', 'while :; do :; done']) for _ in range(5)]
crowded()
for rival in rivals: rival.terminate()
",
    );
    let mut command = unprivileged(STACKPROOF);
    command.args("record -o out -- python3 main.py".split(' '));
    Ended::of(command.current_dir(sandbox.path(".")))
        .exits(0)
        .says("using the walker in Rust");
    for function in ["alone", "crowded"] {
        // 1.5 s at 99 Hz are 148 samples.
        let samples = samples_in(&sandbox, function);
        assert!((110..=185).contains(&samples), "{function}: {samples}");
    }
}

/// The program stops its profiler for a while, so that the kernel's buffer has to fill.
fn dropped() {
    let sandbox = with_script(
        "import signal
def dive(depth): dive(depth - 1) if depth else burn(1)
burn(3)
os.kill(os.getppid(), signal.SIGSTOP)
dive(900)
os.kill(os.getppid(), signal.SIGCONT)
time.sleep(1)
",
    );
    let ended = sandbox.run("record --hertz 2000 -o out -- python3 main.py");
    ended.exits(0);
    // Without eBPF there is no buffer.
    assert_ne!(
        ended.text.contains("samples lost in the kernel"),
        ended.text.contains("using the walker in Rust"),
        "{}",
        ended.text
    );
}

fn hangup() {
    let sandbox = with_script("def spin(): burn(2); print(flush=True); burn(100)\nspin()\n");
    let start = |script: &str| {
        let mut record = in_shell(&sandbox, script)
            .stdout(Stdio::piped())
            .spawn()
            .expect("a shell");
        let mut output = BufReader::new(record.stdout.take().expect("a pipe"));
        output.read_line(&mut String::new()).expect("a line");
        kill_process(Pid::from_child(&record), Signal::HUP).expect("our own child");
        record
    };
    let mut record = start("exec env --default-signal=HUP \"$0\" record -o out -- python3 main.py");
    assert!(record.wait().expect("our own child").success());
    assert!(samples_in(&sandbox, "spin") > 0);

    let mut record = start("exec nohup \"$0\" record -o out -- python3 main.py");
    thread::sleep(Duration::from_secs(1));
    let survived = record.try_wait().expect("our own child").is_none();
    kill_process(Pid::from_child(&record), Signal::TERM).expect("our own child");
    assert!(record.wait().expect("our own child").success() && survived);
}

/// A limit on the size of files stands for a full disk.
fn failed_write() {
    let sandbox = with_script("burn(100)\n");
    sandbox.write("out.svg", "an earlier profile");
    let script =
        "trap '' XFSZ; ulimit -f 1; exec \"$0\" record -d 1.5 -o out.svg -- python3 main.py";
    Ended::of(&mut in_shell(&sandbox, script))
        .exits(2)
        .says("cannot write out.svg");
    assert_eq!(sandbox.read("out.svg"), "an earlier profile");
}

fn valid_svg() {
    let sandbox = with_script(
        r#"exec(compile("burn(100)", "<&\"]]>\x01\x1b[2J\ufffe\uffff\U0001f600odd.py", "exec"))"#,
    );
    sandbox
        .run("record -d 1.5 -o out.svg -- python3 main.py")
        .exits(0);
    assert!(sandbox.read("out.svg").contains("odd.py"));
    let parse = "import xml.dom.minidom; xml.dom.minidom.parse('out.svg')";
    let mut python = Command::new("python3");
    Ended::of(python.args(["-c", parse]).current_dir(sandbox.path("."))).exits(0);
}

fn subclass_of_str() {
    let sandbox = with_script(
        "class Text(str): pass
code = burn.__code__.replace(co_filename=Text('plügin.py'), co_name=Text('plugin'))
if sys.version_info >= (3, 11): code = code.replace(co_qualname=Text('plugin'))
burn.__code__ = code
burn(100)
",
    );
    sandbox
        .run("record -d 1.5 -o out -- python3 main.py")
        .exits(0);
    assert!(
        sandbox.read("out").contains(";plugin (plügin.py:"),
        "{}",
        sandbox.read("out")
    );
}
