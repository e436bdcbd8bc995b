//! `record --pid` on processes in which the first guess at the interpreter's state is wrong.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use crate::{
    builds::{libpython_3_11_folder, python_3_11},
    collapsed::Collapsed,
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    (
        "finds_the_interpreter_that_runs_among_two",
        two_interpreters,
    ),
    ("finds_a_key_beyond_the_first_block", late_key),
    ("finds_a_runtime_that_the_loader_has_moved", moved_runtime),
    ("finds_a_process_whose_main_thread_has_ended", main_ended),
    ("finds_the_files_of_a_process_in_a_chroot", chroot),
];

const STACKPROOF: &str = env!("CARGO_BIN_EXE_stackproof");
const SPIN: &str = "def spin():\n    print(flush=True)\n    while True: pass\n";

/// Starts `program`, waits for its first line, and expects `profiler` to find it in `spin`.
fn finds_spin(sandbox: &Sandbox, program: &mut Command, mut profiler: Command) {
    let program = program
        .current_dir(sandbox.path("."))
        .stdout(Stdio::piped());
    let mut child = program.spawn().expect("a program");
    let mut output = BufReader::new(child.stdout.take().expect("a pipe"));
    output.read_line(&mut String::new()).expect("a line");
    let words = format!("record --hertz 499 -d 1.5 -o out --pid {}", child.id());
    let ended = Ended::of(
        profiler
            .args(words.split(' '))
            .current_dir(sandbox.path(".")),
    );
    child
        .kill()
        .and_then(|()| child.wait())
        .expect("our own child");
    ended.exits(0);
    let profile = Collapsed::of(sandbox);
    assert!(profile.samples_in("spin") > 0);
    profile.has_no(|stack| !stack.contains(";spin ("));
}

/// The library that is loaded last has the lowest address, so it comes first in the maps.
fn two_interpreters() {
    let script = "Fiddle.dlopen(ARGV[0]); def spin; puts; STDOUT.flush; nil while true; end; spin";
    let mut ruby = Command::new("ruby");
    ruby.args(["-rfiddle", "-e", script])
        .arg(libpython_3_11_folder().join("libpython3.11.so"));
    finds_spin(&Sandbox::new(), &mut ruby, Command::new(STACKPROOF));
}

/// Builds and samples a program that makes some pthread keys, and then starts CPython.
fn embedded(keys: u32, statement: &str) {
    let sandbox = Sandbox::new();
    let source = format!(
        "#include <pthread.h>
        extern volatile char _PyRuntime[];
        int Py_BytesMain(int count, char **words);
        int main(int count, char **words) {{
            pthread_key_t key;
            for (int i = 0; i < {keys}; i++) pthread_key_create(&key, 0);
            {statement};
            return Py_BytesMain(count, words);
        }}"
    );
    sandbox.write("host.c", &source);
    let mut compiler = Command::new("cc");
    compiler.args(["-fno-pic", "-no-pie", "host.c", "-o", "host"]);
    compiler.arg(libpython_3_11_folder().join("libpython3.11.so"));
    Ended::of(compiler.current_dir(sandbox.path("."))).exits(0);

    let mut host = Command::new(sandbox.path("host"));
    host.args(["-c", &format!("{SPIN}spin()")])
        .env("LD_LIBRARY_PATH", libpython_3_11_folder())
        .env("PYTHONHOME", python_3_11("/"));
    finds_spin(&sandbox, &mut host, Command::new(STACKPROOF));
}

fn late_key() {
    embedded(70, "");
}

/// The library's own `_PyRuntime` keeps the key 0, so the true key must be another.
fn moved_runtime() {
    embedded(3, "(void)_PyRuntime[0]");
}

fn main_ended() {
    let script = format!(
        "import ctypes, threading
{SPIN}
def outlive():
    while ') Z ' not in open('/proc/self/stat').read(): pass
    spin()
threading.Thread(target=outlive).start()
ctypes.CDLL(None).pthread_exit(None)"
    );
    let mut python = Command::new("python3");
    finds_spin(
        &Sandbox::new(),
        python.args(["-c", &script]),
        Command::new(STACKPROOF),
    );
}

/// The program gives up root's capabilities, as a server does, so that a profiler without any may
/// read it. Such a profiler cannot open the mapped files by their addresses.
fn chroot() {
    let script = format!(
        "import ctypes, os
{SPIN}
libc = ctypes.CDLL(None)
os.chroot('.')
VERSION_3, SET_PTRACER, ANYBODY = 0x20080522, 0x59616d61, ctypes.c_long(-1)
assert libc.capset((ctypes.c_uint32 * 2)(VERSION_3, 0), (ctypes.c_uint32 * 6)()) == 0
libc.prctl(SET_PTRACER, ANYBODY)
spin()"
    );
    let mut python = Command::new("python3");
    finds_spin(
        &Sandbox::new(),
        python.args(["-c", &script]),
        unprivileged(STACKPROOF),
    );
}
