//! Unwinds and splices a real process, whose interpreter is `tail_calls.c`.

use std::{
    fs,
    io::{BufRead, BufReader},
    ops::Range,
    process::{Command, Stdio},
};

use super::{Mixed, Module, Unwinder, splice};
use crate::{
    Arch, Frame, Memory, ProcessMemory,
    elf::{Binary, strip},
    extract::{EvalLoop, Extractor},
    maps::mappings,
    native::{Interpreted, Recording, Sample},
};

const SOURCE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/src/native/unwinding/tests/tail_calls.c"
);
const EVAL_LOOP: EvalLoop = EvalLoop {
    function: "_PyEval_EvalFrameDefault",
    handlers: Some("_TAIL_CALL_"),
};

/// Runs the program until it waits, and gives its one sample.
fn sampled(program: &std::path::Path) -> (Recording, Sample) {
    let mut command = Command::new(program);
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut line = String::new();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    output.read_line(&mut line).unwrap();
    let (pc, stack_pointer) = line.trim().split_once(' ').unwrap();
    let stack_pointer: u64 = stack_pointer.parse().unwrap();

    let mut recording = Recording::new(mappings(child.id()).unwrap(), vec![], [].into());
    let mut sample = Sample::new(child.id(), &[0; 34]);
    sample.pc = pc.parse().unwrap();
    sample.registers[Arch::HOST.stack_pointer()] = stack_pointer;
    sample.interpreted = Interpreted {
        frames: ["a", "b", "c"].map(Frame::named).into(),
        calls: vec![0, 2],
    };
    let memory = ProcessMemory::open(child.id()).unwrap();
    let stack = memory.bytes(stack_pointer, 512, 512).unwrap();
    recording.keep_stack(&mut sample, stack_pointer, &stack);
    assert!(child.wait().unwrap().success());
    (recording, sample)
}

fn names(frames: Vec<Mixed>) -> String {
    let names = frames.into_iter().map(|frame| match frame {
        Mixed::Interpreted(frame) => frame.function,
        Mixed::Native(frame) => frame.function,
    });
    Vec::from_iter(names).join(" ")
}

fn each_entry_takes_one_run(definition: &str) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("interpreter");
    let mut cc = Command::new("cc");
    cc.args(["-O2", "-fomit-frame-pointer", "-fPIE", "-pie", "-rdynamic"]);
    cc.args([definition, SOURCE, "-o"]).arg(&program);
    assert!(cc.status().unwrap().success());
    let bytes = fs::read(&program).unwrap();

    let stripped = strip(&bytes).unwrap();
    let binary = Binary::parse(&stripped).unwrap();
    let mut code = EVAL_LOOP.find(&mut Extractor::new(&binary));
    code.handlers.sort_by_key(|handler| handler.start);
    let module = Module::parse(bytes).unwrap();
    let by_symbols = module
        .functions()
        .filter(|it| it.0.starts_with("_TAIL_CALL_"));
    assert_eq!(code.handlers, Vec::from_iter(by_symbols.map(|it| it.1)));

    let (mut recording, sample) = sampled(&program);
    let base = recording.mappings[0].range.start;
    let moved = |part: &Range<u64>| base + part.start..base + part.end;
    recording.eval_loop = code.parts.iter().map(moved).collect();
    recording.handlers = code.handlers.iter().map(moved).collect();
    let mut unwinder = Unwinder::new(|path: &std::path::Path| fs::read(path).ok());
    unwinder.follow(&recording);
    let unwound = unwinder.unwind(&recording, &sample, |frame| frame.function == "main");

    let truth = "main a b outer_c c inner_c";
    assert_eq!(names(recording.splice(unwound.clone(), &sample)), truth);
    let by_each_frame = splice(unwound, &sample.interpreted, &recording.eval_loop);
    assert_ne!(names(by_each_frame), truth);
}

#[test]
fn a_tail_calling_loop_whose_handlers_alone_mention_the_table() {
    each_entry_takes_one_run("-UTABLE_AS_ARGUMENT");
}

#[test]
fn a_tail_calling_loop_that_passes_the_table_along() {
    each_entry_takes_one_run("-DTABLE_AS_ARGUMENT");
}
