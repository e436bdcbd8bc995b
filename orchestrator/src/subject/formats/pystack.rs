//! Reads the tracebacks that pystack prints. Each thread's is one sample.

use anyhow::{Result, bail};

use super::{
    budget::Budget,
    dialect::{NATIVE_FILE, UnknownDialect},
};
use crate::judge::Sample;

const HEADERS: [&str; 2] = ["Traceback for thread ", "The frame stack for thread "];
/// These start the lines that show source, variables, an interpreter's number or a warning.
const REMARKS: [&str; 4] = ["      ", "  In ", "  Not currently ", "* - "];

pub(super) fn read(text: &str) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples: Vec<Sample> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let starts = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
        if starts(&HEADERS) {
            samples.push(Sample::of_frames(Vec::new(), 1));
        } else if let (Some((function, file, line)), Some(sample)) =
            (frame(line), samples.last_mut())
        {
            sample
                .stack
                .frames
                .push(budget.frame(function, Some(file), line)?);
        } else if !starts(&REMARKS) && !line.trim().is_empty() {
            bail!(UnknownDialect::at_line(number, line));
        }
    }
    Ok(samples)
}

/// Reads `(Python) File "FILE", line N, in NAME`, or `(C) File "FILE", line N, in NAME (LIBRARY)`.
fn frame(line: &str) -> Option<(&str, &str, u64)> {
    let (kind, rest) = line.strip_prefix("    (")?.split_once(") File \"")?;
    let (file, rest) = rest.split_once("\", line ")?;
    let (number, function) = rest.split_once(", in ")?;
    match kind {
        "Python" => Some((function, file, number.parse().unwrap_or(0))),
        "C" => Some((function.rsplit_once(" (")?.0, NATIVE_FILE, 0)),
        _ => None,
    }
}
