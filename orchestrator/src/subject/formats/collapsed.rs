//! The text formats, which have one stack a line and a number at its end.

use anyhow::{Context, Result, bail};
use stackproof_profiler::Frame;

use super::{
    budget::Budget,
    dialect::{Hints, KERNEL_FILE, NATIVE_FILE, UnknownDialect},
    labels,
};
use crate::judge::Sample;

/// A frame's function, file and line.
type Parts<'a> = (&'a str, Option<&'a str>, u64);

/// One line of an output.
struct Line<'a> {
    number: usize,
    text: &'a str,
    stack: &'a str,
    count: u32,
}

/// Reads `outer (file:line);inner (file:line) COUNT`, and the other dialects of [`parts_of`].
pub(super) fn read(text: &str, hints: Hints<'_>) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for line in lines(text)? {
        let mut words = words_of(line.stack).peekable();
        let mut frames = Vec::new();
        while let Some(label) = words.next_if(|word| labels::parse(word).is_some()) {
            frames.push(budget.frame(&format!("{label:.200}"), None, 0)?);
        }
        let parts: Vec<_> = words.map(parts_of).collect();
        let misread = parts
            .iter()
            .filter(|parts| is_misread(parts, hints))
            .count();
        if 2 * misread > parts.len() || is_austins(line.stack) {
            bail!(UnknownDialect::at_line(line.number, line.text));
        }
        for (function, file, number) in parts {
            frames.push(budget.frame(function, file, number)?);
        }
        samples.push(Sample::of_frames(frames, line.count.into()));
    }
    Ok(samples)
}

/// The label of a process holds its command in quotes, and that may hold a `;`.
fn words_of(mut stack: &str) -> impl Iterator<Item = &str> {
    let words = std::iter::from_fn(move || {
        let is_quoting = stack.starts_with("process ") && stack.contains(":\"");
        let end = match stack.find("\";") {
            Some(quote) if is_quoting => Some(quote + 1),
            _ => stack.find(';'),
        };
        let (word, rest) = stack.split_at(end.unwrap_or(stack.len()));
        let is_over = stack.is_empty();
        stack = rest.strip_prefix(';').unwrap_or(rest);
        (!is_over).then_some(word)
    });
    words.filter(|word| !word.is_empty())
}

fn parts_of(word: &str) -> Parts<'_> {
    if let Some(function) = word.strip_suffix("_[k]") {
        return (function, Some(KERNEL_FILE), 0);
    }
    if word == "<native>" {
        return (word, Some(NATIVE_FILE), 0);
    }
    let parts = name_then_place(word).or_else(|| place_around_name(word));
    parts.unwrap_or((word, None, 0))
}

/// Whether a file or a line has ended up in what was taken for the function's name.
fn is_misread(&(function, file, _): &Parts<'_>, hints: Hints<'_>) -> bool {
    let holds_a_file = hints.ending.is_some_and(|ending| {
        let mut after_dots = function.split('.').skip(1);
        after_dots
            .any(|rest| rest.split(|letter: char| !letter.is_alphanumeric()).next() == Some(ending))
    });
    let ending = function.rsplit_once(':');
    let holds_a_line =
        file.is_none() && ending.is_some_and(|(_, last)| last.parse::<u32>().is_ok());
    // While Ruby loads a file, it has a frame that is named after that.
    let is_a_loading_frame = file.is_some_and(|file| function.ends_with(file));
    holds_a_line || holds_a_file && !is_a_loading_frame
}

/// Austin's lines end in a time, which would be taken for a count.
fn is_austins(stack: &str) -> bool {
    let process = stack
        .split_once(";T")
        .and_then(|(first, _)| first.strip_prefix('P'));
    process.is_some_and(|pid| pid.parse::<u32>().is_ok())
}

/// Reads `Ppid;Ttid;file:outer:line;file:inner:line TIME`. Each line is one sample, and its number
/// is the time since the sample before.
pub(super) fn read_austin(text: &str) -> Result<Vec<Sample>> {
    let mut budget = Budget::default();
    let mut samples = Vec::new();
    for line in lines(text)? {
        if !is_austins(line.stack) {
            bail!(UnknownDialect::at_line(line.number, line.text));
        }
        let words = line
            .stack
            .split(';')
            .skip(2)
            .filter(|word| !word.is_empty());
        let frames = words.map(|word| {
            let (function, file, line) = place_around_name(word).unwrap_or((word, None, 0));
            budget.frame(function, file, line)
        });
        samples.push(Sample::of_frames(
            frames.collect::<Result<Vec<Frame>>>()?,
            1,
        ));
    }
    Ok(samples)
}

/// A line that starts with `#` is a comment.
fn lines(text: &str) -> Result<Vec<Line<'_>>> {
    let mut lines = Vec::new();
    for (line_number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (stack, count) = line.rsplit_once(' ').unwrap_or(("", line));
        let count = count
            .parse()
            .ok()
            .with_context(|| format!("line {line_number} does not end in a count: {line:.200}"))?;
        lines.push(Line {
            number: line_number,
            text: line,
            stack,
            count,
        });
    }
    Ok(lines)
}

/// Reads `name (file:line)` as py-spy writes it, or `name - file:line` as rbspy does. The line may
/// be missing.
fn name_then_place(word: &str) -> Option<Parts<'_>> {
    let (function, place) = match word.split_once(" - ") {
        Some((function, place)) if !word.ends_with(')') || place == "(unknown)" => {
            (function, place)
        }
        _ => {
            // In `block (2 levels) in f` and `<top (required)>` a bracket is part of the name.
            let mut brackets = word.match_indices(" (").map(|(at, _)| word.split_at(at));
            let is_in_name =
                |rest: &str| rest.contains(" levels) in ") || rest.starts_with(" (required)>");
            let (function, rest) = brackets.find(|(_, rest)| !is_in_name(rest))?;
            (function, rest.strip_prefix(" (")?.strip_suffix(')')?)
        }
    };
    if let Some((file, line)) = place.rsplit_once(':')
        && let Ok(line) = line.parse()
    {
        return Some((function, Some(file), line));
    }
    Some((function, Some(place), 0))
}

/// Reads `file:name:line`, as Austin and CPython's own sampler write it. The latter gives -1 for an
/// instruction that has no line.
fn place_around_name(word: &str) -> Option<Parts<'_>> {
    let mut parts = word.rsplitn(3, ':');
    let line: i64 = parts.next()?.parse().ok()?;
    let function = parts.next()?;
    Some((function, Some(parts.next()?), line.try_into().unwrap_or(0)))
}
