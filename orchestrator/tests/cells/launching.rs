//! `record -- COMMAND` from the command's first moment to its last.

use crate::{collapsed::Collapsed, recording::with_script, sandbox::Sandbox};

pub const TRIALS: &[(&str, fn())] = &[
    ("samples_a_command_from_its_start_to_its_end", start_to_end),
    ("samples_brief_children_and_each_new_program", children),
    ("passes_on_signals_and_stops", signals),
];

/// Each function is to have used 0.1 s, which are 200 samples.
fn has_all_of(sandbox: &Sandbox, words: &str, functions: &[&str]) -> Collapsed {
    sandbox
        .run(&format!("record --hertz 2000 -o out {words}"))
        .exits(0);
    let profile = Collapsed::of(sandbox);
    for function in functions {
        let samples = profile.samples_in(function);
        assert!(samples >= 160, "{function}: {samples}");
    }
    profile
}

const RUBY: &str = "
def now; Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID); end
def burn; stop = now + 0.1; 1000.times { nil } while now < stop; end
def opening; burn; end
def closing; burn; exit!(0); end
opening
closing
";

fn start_to_end() {
    let sandbox = with_script(
        "def opening(): burn(0.1)
def closing(): burn(0.1); os._exit(0)
opening()
closing()
",
    );
    let profile = has_all_of(&sandbox, "-- python3 main.py", &["opening", "closing"]);
    // The interpreter imports some modules before it opens the script.
    assert!(profile.samples(|stack| stack.starts_with("_find_and_load (")) > 0);

    // The loader searches each of these folders before it finds Ruby's library.
    let folders = Vec::from_iter((0..200).map(|number| format!("absent/{number}"))).join(":");
    sandbox.write("main.rb", RUBY);
    has_all_of(
        &sandbox,
        &format!("-- env LD_LIBRARY_PATH={folders} ruby --disable-gems main.rb"),
        &["opening", "closing"],
    );
}

/// Only root holds a command's children.
fn children() {
    let sandbox = with_script(
        "def worker(): burn(0.02)
def launcher():
    burn(0.1)
    os.execvp('ruby', ['ruby', '--disable-gems', 'main.rb'])
for _ in range(5):
    if not os.fork():
        worker()
        os._exit(0)
    os.wait()
launcher()
",
    );
    sandbox.write("main.rb", RUBY);
    let functions = ["worker", "launcher", "opening", "closing"];
    has_all_of(&sandbox, "--subprocesses -- python3 main.py", &functions);
}

/// The child writes to a pipe without pause, so the pipe stays empty only while it is stopped.
fn signals() {
    let sandbox = with_script(
        "import select, signal
got = []
signal.signal(signal.SIGRTMIN, lambda *_: got.append(1))
for _ in range(20): os.kill(os.getpid(), signal.SIGRTMIN); burn(0.01)
reader, writer = os.pipe()
child = os.fork()
while not child:
    os.write(writer, b'.')
    burn(0.001)
os.kill(child, signal.SIGSTOP)
os.waitpid(child, os.WUNTRACED)
while select.select([reader], [], [], 0)[0]: os.read(reader, 1 << 16)
ran_while_stopped = bool(select.select([reader], [], [], 0.3)[0])
os.kill(child, signal.SIGCONT)
os.read(reader, 1)
os.kill(child, signal.SIGTERM)
print(len(got), ran_while_stopped, os.wait()[1], file=open('seen', 'w'))
",
    );
    sandbox
        .run("record --subprocesses -o out -- python3 main.py")
        .exits(0);
    assert_eq!(sandbox.read("seen"), "20 False 15\n");
}
