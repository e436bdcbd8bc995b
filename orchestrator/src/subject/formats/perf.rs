//! Reads what `perf script` prints: a line for each sample, and then one for each of its frames.

use std::time::Duration;

use anyhow::{Result, bail};
use stackproof_profiler::Frame;

use super::{
    budget::Budget,
    cpuprofile::ANONYMOUS,
    dialect::{KERNEL_FILE, NATIVE_FILE, UnknownDialect},
};
use crate::judge::Sample;

/// With `-X perf`, CPython names a piece of machine code for each function so: `py::name:file`.
/// A name that a library makes up may hold a colon.
const INTERPRETED: &str = "py::";
const V8_KINDS: [&str; 6] = [
    "JS",
    "Eval",
    "Script",
    "Function",
    "LazyCompile",
    "InterpretedFunction",
];
const V8_TIERS: [char; 5] = ['~', '^', '+', '*', '\''];

pub(super) fn read(text: &str) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples: Vec<Sample> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        let unknown = || UnknownDialect::at_line(number, line);
        match (line.strip_prefix('\t'), samples.last_mut()) {
            (None, _) => samples.push(header(line).ok_or_else(unknown)?),
            (Some(rest), Some(sample)) => {
                let (address, symbol) = address_and_symbol(rest).ok_or_else(unknown)?;
                sample
                    .stack
                    .frames
                    .push(frame(address, symbol, &mut budget)?);
            }
            (Some(_), None) => bail!(unknown()),
        }
    }
    for sample in &mut samples {
        sample.stack.frames.reverse();
    }
    Ok(samples)
}

/// Reads `[COMMAND] [PID/]TID [[CPU]] SECONDS: …`.
fn header(line: &str) -> Option<Sample> {
    let words: Vec<_> = line.split_whitespace().collect();
    let seconds = |word: &str| {
        let number = word
            .strip_suffix(':')
            .filter(|number| number.contains('.'))?;
        Duration::try_from_secs_f64(number.parse().ok()?).ok()
    };
    let at = words.iter().position(|word| seconds(word).is_some())?;
    let ids = words[..at].iter().rfind(|word| !word.starts_with('['))?;
    let (pid, tid) = ids
        .split_once('/')
        .map_or((None, *ids), |(pid, tid)| (Some(pid), tid));
    // A process that is ending has the id -1.
    let id = |text: &str| text.parse::<i32>().ok().map(i32::cast_unsigned);
    Some(Sample {
        count: 1,
        pid: pid.and_then(id),
        tid: Some(id(tid)?),
        time: seconds(words[at]),
        ..Sample::default()
    })
}

/// Reads `ADDRESS [SYMBOL[+0xOFFSET] [(FILE)]]`.
fn address_and_symbol(line: &str) -> Option<(u64, &str)> {
    let line = line.trim();
    let (address, mut symbol) = line.split_once(' ').unwrap_or((line, ""));
    if let Some((start, file)) = symbol.rsplit_once(" (")
        && file.ends_with(')')
    {
        symbol = start;
    }
    let symbol = symbol.rsplit_once("+0x").map_or(symbol, |(name, _)| name);
    Some((u64::from_str_radix(address, 16).ok()?, symbol))
}

fn frame(address: u64, symbol: &str, budget: &mut Budget) -> Result<Frame> {
    let of_cpython = symbol
        .strip_prefix(INTERPRETED)
        .and_then(|rest| rest.rsplit_once(':'));
    match of_cpython.or_else(|| of_v8(symbol)) {
        Some((function, file)) => budget.frame(function, Some(file), 0),
        // The kernel has the upper half of the addresses.
        None if address.cast_signed() < 0 => budget.frame("", Some(KERNEL_FILE), 0),
        None => budget.frame(&format!("{symbol:.200}"), Some(NATIVE_FILE), 0),
    }
}

/// Reads `KIND:[TIER]NAME FILE:LINE:COLUMN`, which `--perf-basic-prof` has Node write. The line is
/// where the function starts.
fn of_v8(symbol: &str) -> Option<(&str, &str)> {
    let (kind, rest) = symbol.split_once(':')?;
    if !V8_KINDS.contains(&kind) {
        return None;
    }
    let rest = rest.trim_start_matches(V8_TIERS);
    // Both the name and the path may hold spaces.
    let starts = [" /", " file:///"]
        .iter()
        .find_map(|start| rest.find(start));
    let space = starts.or(rest.rfind(' '))?;
    let (name, place) = (&rest[..space], &rest[space + 1..]);
    let file = place.rsplitn(3, ':').nth(2)?;
    Some((if name.is_empty() { ANONYMOUS } else { name }, file))
}
