//! Why OpenTelemetry's eBPF profiler gives up on a stack. It sends the number of the error alone.

/// The numbers are those of its `errors.json`.
const REASONS: [(u64, &str); 43] = [
    (1, "it reached code that it holds to be unreachable"),
    (2, "the stack is longer than it keeps"),
    (3, "it found no frame at all"),
    (5, "it ran out of tail calls"),
    (2000, "a Python code object is unreadable"),
    (2001, "it has no record of this Python process"),
    (2002, "a Python frame is unreadable"),
    (2003, "the current frame of a `_PyCFrame` is unreadable"),
    (2004, "the pointer to Python's thread state is unreadable"),
    (2005, "Python's thread state is null"),
    (2006, "the frame of Python's thread state is unreadable"),
    (2007, "Python's `autoTSSkey` is unreadable"),
    (2008, "it found no thread pointer for Python"),
    (3000, "it has no record of this Ruby process"),
    (3001, "Ruby's stack pointer is unreadable"),
    (3002, "the size of Ruby's stack is unreadable"),
    (3003, "Ruby's control frame is unreadable"),
    (3004, "the environment of a Ruby frame is unreadable"),
    (
        3005,
        "the body of a Ruby instruction sequence is unreadable",
    ),
    (3008, "it found no thread pointer for Ruby"),
    (3009, "a Ruby instruction sequence is invalid"),
    (3010, "a Ruby method's definition is unreadable"),
    (3011, "a Ruby method's type is unreadable"),
    (3012, "a Ruby frame's special variables are unreadable"),
    (3013, "a Ruby object's flags are unreadable"),
    (
        3020,
        "a Ruby method's entry lies too many environments away",
    ),
    (3030, "Ruby's current thread is unreadable"),
    (3031, "Ruby's VM is unreadable"),
    (3032, "Ruby's object space is unreadable"),
    (3034, "it cannot go on natively after Ruby's JIT"),
    (4000, "it has no unwind table for the code"),
    (4005, "its unwind table marks the address as invalid"),
    (4007, "a return address is unreadable"),
    (4008, "the link register is needed in the middle of a stack"),
    (4012, "it knows no mapping for the address"),
    (4013, "a return address is 0"),
    (4014, "a return address is too small"),
    (4018, "the address is in a mapping that it cannot unwind"),
    (4019, "the address is in no mapping"),
    (4020, "the address is not executable"),
    (5000, "a frame pointer of V8 is bad"),
    (5001, "a JavaScript function is invalid"),
    (5002, "it has no record of this V8 process"),
];

pub(super) fn in_words(number: u64) -> String {
    match REASONS.iter().find(|(known, _)| *known == number) {
        Some((_, words)) => format!("{words} (its error {number})"),
        None => format!("its error {number}"),
    }
}
