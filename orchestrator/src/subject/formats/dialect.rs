//! What all readers share: what they are told beside the bytes, and how they say what they found.

/// The file of a frame that a format marks as machine code, and gives no source for.
pub const NATIVE_FILE: &str = "[native]";
/// The file of a frame of the kernel's.
pub const KERNEL_FILE: &str = "[kernel]";

#[derive(Clone, Copy, Debug)]
pub struct Hints<'a> {
    /// The rate that the profiler was asked for.
    pub hertz: u32,
    /// The ending of the workload's file, if it has one.
    pub ending: Option<&'a str>,
}

/// The output may well be right, in a form that no reader knows. That is no fault of the profiler.
#[derive(Debug, thiserror::Error)]
#[error("{what}\ncheck its `format`, or give it a `convert` command")]
pub struct UnknownDialect {
    pub(super) what: String,
}

impl UnknownDialect {
    pub(super) fn at_line(number: usize, line: &str) -> Self {
        Self {
            what: format!("line {number} is in a dialect that is not understood: {line:.300}"),
        }
    }
}
