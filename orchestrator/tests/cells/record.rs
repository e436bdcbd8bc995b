//! `record` on this host's own Python and Ruby.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Command, Stdio},
};

use serde_json::Value;

use crate::{
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("writes_each_format", writes_each_format),
    (
        "finds_ruby_by_pid_under_another_name",
        finds_ruby_by_pid_under_another_name,
    ),
    (
        "walks_in_rust_where_ebpf_is_not_allowed",
        walks_in_rust_where_ebpf_is_not_allowed,
    ),
    (
        "keeps_the_samples_of_a_process_that_ends_early",
        keeps_the_samples_of_a_process_that_ends_early,
    ),
    (
        "refuses_what_is_no_interpreter",
        refuses_what_is_no_interpreter,
    ),
];

const FALLBACK: &str = "using the walker in Rust";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "spin.py",
        "def inner():\n    while True: pass\ndef outer():\n    inner()\nouter()\n",
    );
    sandbox
}

/// The most frequent line without its count, and without the folders that some Pythons put in a file's name.
fn hottest(sandbox: &Sandbox, file: &str) -> String {
    let text = sandbox.read(file).replace(
        &format!(
            "{}/",
            sandbox
                .path(".")
                .canonicalize()
                .expect("a folder")
                .display()
        ),
        "",
    );
    let stacks = text
        .lines()
        .map(|line| line.rsplit_once(' ').expect("a count"));
    stacks
        .max_by_key(|(_, count)| count.parse::<u32>().expect("a count"))
        .expect("a stack")
        .0
        .to_owned()
}

fn writes_each_format() {
    let sandbox = sandbox();
    for format in ["collapsed", "pprof", "speedscope", "flamegraph"] {
        let ended = sandbox.run(&format!(
            "record -d 1.5 -o {format} --format {format} -- python3 spin.py"
        ));
        ended.exits(0).says("sampling cpython 3.");
        assert!(
            !rustix::process::geteuid().is_root() || !ended.text.contains(FALLBACK),
            "{}",
            ended.text
        );
    }
    assert_eq!(
        hottest(&sandbox, "collapsed"),
        "<module> (spin.py:5);outer (spin.py:4);inner (spin.py:2)"
    );
    assert!(
        sandbox
            .read("flamegraph")
            .contains("<title>&lt;module&gt; (")
    );

    let speedscope: Value = serde_json::from_str(&sandbox.read("speedscope")).expect("JSON");
    let name = |index: &Value| {
        speedscope["shared"]["frames"][index.as_u64().expect("an index") as usize]["name"].clone()
    };
    let mut stacks = speedscope["profiles"][0]["samples"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_array);
    assert!(stacks.any(|stack| stack.iter().map(name).eq(["<module>", "outer", "inner"])));

    let mut pprof = Vec::new();
    let file = std::fs::File::open(sandbox.path("pprof")).expect("a file");
    flate2::read::GzDecoder::new(file)
        .read_to_end(&mut pprof)
        .expect("gzip");
    // Field 6, the table of strings, with an entry of five bytes.
    assert!(pprof.windows(7).any(|bytes| bytes == b"\x32\x05inner"));
}

fn finds_ruby_by_pid_under_another_name() {
    let sandbox = sandbox();
    let script = "$0 = 'python'; STDOUT.sync = true; def spin; puts; nil while true; end; [1].sort_by { spin }";
    let mut ruby = Command::new("ruby")
        .args(["-e", script])
        .stdout(Stdio::piped())
        .spawn()
        .expect("ruby");
    BufReader::new(ruby.stdout.take().expect("a pipe"))
        .read_line(&mut String::new())
        .expect("a line");
    let ended = sandbox.run(&format!("record --pid {} -d 1 -o out", ruby.id()));
    let survived = ruby.try_wait().expect("our own child").is_none();
    ruby.kill()
        .and_then(|()| ruby.wait())
        .expect("our own child");
    ended.exits(0).says("sampling ruby");
    assert!(survived);
    assert_eq!(
        hottest(&sandbox, "out"),
        "<main> (-e:1);sort_by;each;block in <main> (-e:1);spin (-e:1)"
    );
}

fn walks_in_rust_where_ebpf_is_not_allowed() {
    let sandbox = sandbox();
    let mut command = unprivileged(env!("CARGO_BIN_EXE_stackproof"));
    command.args("record -d 1.5 -o out -- python3 spin.py".split(' '));
    Ended::of(command.current_dir(sandbox.path(".")))
        .exits(0)
        .says(FALLBACK);
    assert_eq!(
        hottest(&sandbox, "out"),
        "<module> (spin.py:5);outer (spin.py:4);inner (spin.py:2)"
    );
}

fn keeps_the_samples_of_a_process_that_ends_early() {
    let sandbox = sandbox();
    sandbox.write(
        "brief.py",
        "import time\nwhile time.process_time() < 2: pass\n",
    );
    sandbox
        .run("record -d 600 -o out -- python3 brief.py")
        .exits(0)
        .says("ended after");
    assert_eq!(hottest(&sandbox, "out"), "<module> (brief.py:2)");
}

fn refuses_what_is_no_interpreter() {
    let sandbox = sandbox();
    sandbox.write("out", "an earlier profile");
    sandbox
        .run("record -d 0.5 -o out -- sleep 60")
        .exits(2)
        .says("(sleep) has not loaded CPython, Ruby, PHP, Perl or LuaJIT");
    sandbox
        .run("record -o out -- true")
        .exits(2)
        .says("ended before it was seen to load");
    sandbox
        .run("record -o out --pid 4194305")
        .exits(2)
        .says("there is no process 4194305");
    sandbox
        .run("record -o absent/out -- python3 spin.py")
        .exits(2)
        .says("cannot write absent/out");
    assert_eq!(sandbox.read("out"), "an earlier profile");
}
