//! `record` on code that is freed soon after it has run, and whose memory other code then gets.

use crate::{
    collapsed::Collapsed,
    sandbox::{Ended, Sandbox},
    unprivileged,
};

pub const TRIALS: &[(&str, fn())] = &[
    ("names_python_that_lives_for_a_millisecond", brief_python),
    ("names_ruby_that_lives_for_a_millisecond", brief_ruby),
    ("names_the_modules_that_python_imports", imports),
    ("names_the_files_that_ruby_requires", requires),
    ("names_a_thousand_different_frames", different_frames),
    (
        "keeps_a_negative_line_and_a_file_name_that_is_not_utf8",
        odd_shapes,
    ),
    (
        "names_brief_code_without_privileges",
        brief_without_privileges,
    ),
];

/// Both programs make function after function. The one with the number N is `job_N`, is all on line
/// N + 1 of the file `source_N`, and is called by `lane_M`, where M is N modulo 3.
const BRIEF_PYTHON: &str = r#"
import itertools, time
def make(n):
    names = {}
    text = "\n" * n + f"def job_{n}(): sum(range(60_000))"
    exec(compile(text, f"source_{n}", "exec"), names)
    return names.pop(f"job_{n}")
def lane_0(n): make(n)()
def lane_1(n): make(n)()
def lane_2(n): make(n)()
for n in itertools.cycle(range(100, 200)):
    [lane_0, lane_1, lane_2][n % 3](n)
    if time.process_time() > 1.5: break
"#;

const BRIEF_RUBY: &str = r#"
def make(n)
  job = Object.new
  job.instance_eval("def job_#{n}; i = 0; i += 1 while i < 60_000; end", "source_#{n}", n + 1)
  job.method("job_#{n}")
end
def lane_0(n); make(n).call; end
def lane_1(n); make(n).call; end
def lane_2(n); make(n).call; end
(100...200).cycle do |n|
  send("lane_#{n % 3}", n)
  GC.start if n % 4 == 0
  break if Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) > 2
end
"#;

fn recorded(file: &str, program: &str, interpreter: &str) -> (Sandbox, Collapsed) {
    let sandbox = Sandbox::new();
    sandbox.write(file, program);
    let profile = record(&sandbox, &format!("{interpreter} {file}"));
    (sandbox, profile)
}

fn record(sandbox: &Sandbox, command: &str) -> Collapsed {
    let ended = sandbox.run(&format!("record --hertz 999 -o out -- {command}"));
    ended.exits(0);
    let profile = Collapsed::of(sandbox);
    profile.is_99_percent_named();
    profile
}

/// The number that follows the first `prefix` in a stack.
fn number_after(stack: &str, prefix: &str) -> Option<u32> {
    let (_, rest) = stack.split_once(prefix)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

fn has_only_true_jobs(profile: &Collapsed) {
    profile.has_no(|stack| {
        number_after(stack, ";job_").is_some_and(|n| {
            let frame = format!(";job_{n} (source_{n}:{})", n + 1);
            !stack.contains(&frame) || number_after(stack, ";lane_") != Some(n % 3)
        })
    });
    let in_jobs = profile.samples(|stack| stack.contains(";job_"));
    assert!(in_jobs > 300, "{in_jobs}");
}

fn brief_python() {
    has_only_true_jobs(&recorded("main.py", BRIEF_PYTHON, "python3").1);
}

fn brief_ruby() {
    has_only_true_jobs(&recorded("main.rb", BRIEF_RUBY, "ruby --disable-gems").1);
}

fn brief_without_privileges() {
    let sandbox = Sandbox::new();
    sandbox.write("main.py", BRIEF_PYTHON);
    let mut command = unprivileged(env!("CARGO_BIN_EXE_stackproof"));
    command.args("record --hertz 999 -o out -- python3 main.py".split(' '));
    Ended::of(command.current_dir(sandbox.path("."))).exits(0);
    let profile = Collapsed::of(&sandbox);
    profile.is_99_percent_named();
    has_only_true_jobs(&profile);
}

fn odd_shapes() {
    let ruby =
        r#"eval("def view; 5_000_000.times { nil }; end", nil, "r\xE9sum\xE9.erb".b, -7); view"#;
    let (_, profile) = recorded("main.rb", ruby, "ruby --disable-gems");
    assert!(profile.samples(|stack| stack.contains(";view (r\u{fffd}sum\u{fffd}.erb:-7)")) > 0);

    let python = r#"exec(compile("sum(range(10_000_000))", "r\udce9sum\udce9.py", "exec"))"#;
    let (_, profile) = recorded("main.py", python, "python3");
    assert!(profile.samples(|stack| stack.ends_with("(r\u{fffd}sum\u{fffd}.py:1)")) > 0);
}

/// Writes 300 files. `part_N` works on its line N + 1, and `main` loads it from its own line N + 1.
fn load_parts(ending: &str, load: impl Fn(u32) -> String, work: &str, interpreter: &str) {
    let sandbox = Sandbox::new();
    let mut main = String::new();
    for n in 0..300 {
        sandbox.write(
            &format!("part_{n}.{ending}"),
            &("\n".repeat(n as usize) + work),
        );
        main += &load(n);
    }
    sandbox.write(&format!("main.{ending}"), &main);
    let profile = record(&sandbox, &format!("{interpreter} main.{ending}"));
    profile.has_no(|stack| {
        number_after(stack, "part_").is_some_and(|n| {
            let outermost = stack.split(';').next().unwrap_or_default();
            !outermost.ends_with(&format!("main.{ending}:{})", n + 1))
        })
    });
    let in_parts = profile.samples(|stack| {
        number_after(stack, "part_")
            .is_some_and(|n| stack.contains(&format!("part_{n}.{ending}:{})", n + 1)))
    });
    assert!(in_parts > 100, "{in_parts}");
}

fn imports() {
    let import = |n| format!("import part_{n}\n");
    load_parts("py", import, "sum(range(100_000))", "python3");
}

fn requires() {
    let require = |n| format!("require './part_{n}'; GC.start\n");
    let work = "i = 0; i += 1 while i < 100_000";
    load_parts("rb", require, work, "ruby --disable-gems");
}

/// A sample has only so much room for the objects that name its frames.
fn different_frames() {
    let calls = (0..1000).map(|n| format!("def level_{n}(): level_{}()\n", n + 1));
    let program = calls.collect::<String>()
        + "def level_1000():\n    while time.process_time() < 2: pass\n\
           import sys, time\nsys.setrecursionlimit(2000)\nlevel_0()\n";
    let (_, profile) = recorded("main.py", &program, "python3");
    assert!(profile.samples_in("level_1000") > 0);
    profile
        .has_no(|stack| stack.contains("level_1000") && stack.matches(";level_").count() != 1001);
}
