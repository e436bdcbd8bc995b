//! What all readers share: what they are told beside the bytes, and how they say what they found.

use std::{ops::Range, time::Duration};

use stackproof_guest::Window;

/// The file of interpreted code that has no path on disk, as rbspy gives it.
pub const NO_FILE: &str = "unknown";
/// The file of a frame that a format marks as machine code, and gives no source for.
pub const NATIVE_FILE: &str = "[native]";
/// The file of a frame of the kernel's.
pub const KERNEL_FILE: &str = "[kernel]";

#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// The rate that the profiler was asked for.
    pub hertz: u32,
    /// The ending of the workload's file, if it has one.
    pub ending: Option<&'a str>,
    /// The turns of a whole-system profiler. A reader may leave out what lies in none of them.
    pub windows: &'a [Window],
    /// How far the time since 1970 was ahead of the windows' clock.
    pub clock_offset: Duration,
    /// Where the functions of the workloads' own C library lie in its file.
    pub bridge_functions: &'a [(String, Range<u64>)],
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
