//! Prints lines. A reader that went away must not stop a run or change its exit code.

use std::io::{self, Write};

use crate::text::printable;

pub fn say(text: impl AsRef<str>) {
    let _ = writeln!(io::stdout(), "{}", text.as_ref());
}

/// Prints a line that is no part of a command's result.
pub fn warn(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}
