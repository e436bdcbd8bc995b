//! The agent's trail on the guest's console, for when a guest is slow or hangs.

use std::{
    fmt::Display,
    fs,
    io::{self, Write},
};

/// Prints a line, with the guest's uptime.
pub fn note(text: impl Display) {
    let uptime = fs::read_to_string("/proc/uptime").unwrap_or_default();
    let seconds = uptime.split(' ').next().unwrap_or_default();
    let line = format!("[{seconds:>8}] stackproof-agent: {text}\n");
    // A kernel may have no console.
    let _ = io::stderr().write_all(line.as_bytes());
}
